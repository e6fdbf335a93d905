"""Upper-body pose estimation, by MediaPipe's pose network (BlazePose; Bazarevsky et al., 2020)."""

import math

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.shipped import perception_graph
from affectfusion.face.alignment import face_box
from affectfusion.face.observation import FaceObservation
from affectfusion.face.regions import Region, crop_square

# The nose, ears, shoulders, elbows and wrists, in the network's numbering.
_JOINTS = [0, 7, 8, 11, 12, 13, 14, 15, 16]
# Rows of the result of `upper_body_pose`.
NOSE = 0
SHOULDERS = slice(3, 5)
# The network's two alignment keypoints: the middle of the hips, and the point above it on the
# circle that holds the whole body.
_HIP_CENTRE = 33
_CIRCLE_TOP = 34
# The column of a keypoint that holds the logit of its being visible.
_VISIBILITY = 3
# The side of the network's input, in pixels.
_INPUT_SIZE = 256
# How often the network runs, each time on the region that its last keypoints suggest.
_PASSES = 3


def upper_body_pose(face: FaceObservation) -> Array | None:
    """Locate the nose, ears, shoulders, elbows and wrists of the person with this face.

    Returns
    -------
    (9, 3) array or None
        A visible joint's row is (x, y, 1), in face heights from the middle of the shoulders. Other
        rows are zero. None unless both shoulders are visible and the body's nose is on this face.
    """
    left, top, width, height = face_box(face.points)
    # MediaPipe gets its first region from a body detector. A guess below the face works as well.
    region = Region(left + width / 2, top + 3.5 * height, 10 * height)
    for _ in range(_PASSES):
        crop = crop_square(face.frame_rgb, region, _INPUT_SIZE)[None] * np.float32(1 / 255)
        keypoints, presence = perception_graph("body_pose.onnx").outputs(crop)
        pixels = region.to_frame(keypoints[:, :2], _INPUT_SIZE)
        x, y = pixels[_HIP_CENTRE]
        dx, dy = pixels[_CIRCLE_TOP] - pixels[_HIP_CENTRE]
        region = Region(x, y, 2.5 * math.hypot(dx, dy), math.atan2(dx, -dy))
    if presence < 0.5:
        return None

    joints = pixels[_JOINTS]
    frame_height, frame_width = face.frame_rgb.shape[:2]
    # The network also guesses at joints beyond the picture's edge, which are not trusted.
    in_frame = ((joints >= 0) & (joints < (frame_width, frame_height))).all(axis=1)
    visible = (keypoints[_JOINTS, _VISIBILITY] > 0) & in_frame
    face_centre = (left + width / 2, top + height / 2)
    is_same_person = np.linalg.norm(joints[NOSE] - face_centre) < height / 2
    if not (visible[SHOULDERS].all() and is_same_person):
        return None
    normalised = (joints - joints[SHOULDERS].mean(axis=0)) / height * visible[:, None]
    return np.column_stack([normalised, visible]).astype(np.float32)
