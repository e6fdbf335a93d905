"""The upper body, by MediaPipe's pose model."""

import threading
from functools import cache
from typing import Any

import numpy as np

from affectfusion.arrays import Array
from affectfusion.face.alignment import face_box
from affectfusion.face.native_log import silenced
from affectfusion.face.regions import Region, cut_out

# Nose, ears, shoulders, elbows and wrists, in the pose model's numbering.
_JOINTS = [0, 7, 8, 11, 12, 13, 14, 15, 16]
NOSE, SHOULDERS = 0, slice(3, 5)
_SIZE = 256
_LOCK = threading.Lock()


@cache
def _model() -> Any:
    from mediapipe.python.solutions.pose import Pose

    # Only complexity 1 is inside the wheel. Still-picture mode keeps no state between people.
    return Pose(static_image_mode=True, model_complexity=1)


def upper_body(frame_rgb: Array, points: Array) -> Array | None:
    """The joints of the person with this face, as (9, 3): x and y from the middle of the
    shoulders in face heights, and 1 where the joint is seen. None without both shoulders."""
    left, top, width, height = face_box(points)
    region = Region(left + width / 2, top + 1.5 * height, 5 * height)
    with _LOCK, silenced():
        found = _model().process(cut_out(frame_rgb, region, _SIZE)).pose_landmarks
    if found is None:
        return None
    joints = np.array([(one.x, one.y, one.visibility) for one in found.landmark])[_JOINTS]
    matrix = region.matrix(1)
    pixels = joints[:, :2] @ matrix[:, :2].T + matrix[:, 2]
    # The model guesses at joints beyond the picture's edge.
    seen = (joints[:, 2] > 0.5) & ((pixels >= 0) & (pixels < frame_rgb.shape[1::-1])).all(axis=1)
    own_face = np.linalg.norm(pixels[NOSE] - (left + width / 2, top + height / 2)) < height / 2
    if not (seen[SHOULDERS].all() and own_face):
        return None
    placed = (pixels - pixels[SHOULDERS].mean(axis=0)) / height * seen[:, None]
    return np.column_stack([placed, seen]).astype(np.float32)
