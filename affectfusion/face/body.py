"""The upper body, by MediaPipe's pose network."""

import math

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.shipped import perception_graph
from affectfusion.face.alignment import face_box
from affectfusion.face.observation import FaceObservation
from affectfusion.face.regions import Region, cut_out

# Nose, ears, shoulders, elbows and wrists, in the network's numbering.
_JOINTS = [0, 7, 8, 11, 12, 13, 14, 15, 16]
NOSE, SHOULDERS = 0, slice(3, 5)
# The middle of the hips, and a point above it on the circle that holds the whole body.
_CIRCLE = [33, 34]
_SIZE = 256


def upper_body(face: FaceObservation) -> Array | None:
    """The joints of the person with this face, as (9, 3): x and y from the middle of the
    shoulders in face heights, and 1 where the joint is seen. None without both shoulders."""
    left, top, width, height = face_box(face.points)
    # MediaPipe finds the body with a second network. A known face is as good a start.
    region = Region(left + width / 2, top + 3.5 * height, 10 * height)
    for _ in range(3):
        picture = cut_out(face.frame_rgb, region, _SIZE)[None] * np.float32(1 / 255)
        found, chance = perception_graph("body_pose.onnx").outputs(picture)
        matrix = region.matrix(_SIZE)
        pixels = found[:, :2] @ matrix[:, :2].T + matrix[:, 2]
        (x, y), (right, down) = pixels[_CIRCLE[0]], np.diff(pixels[_CIRCLE], axis=0)[0]
        region = Region(x, y, 2.5 * math.hypot(right, down), math.atan2(right, -down))
    if chance < 0.5:
        return None
    pixels, visible = pixels[_JOINTS], found[_JOINTS, 3] > 0
    # The network guesses at joints beyond the picture's edge.
    seen = visible & ((pixels >= 0) & (pixels < face.frame_rgb.shape[1::-1])).all(axis=1)
    own_face = np.linalg.norm(pixels[NOSE] - (left + width / 2, top + height / 2)) < height / 2
    if not (seen[SHOULDERS].all() and own_face):
        return None
    placed = (pixels - pixels[SHOULDERS].mean(axis=0)) / height * seen[:, None]
    return np.column_stack([placed, seen]).astype(np.float32)
