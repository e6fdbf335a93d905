"""Taking position, size and head pose out of a face."""

import math

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.face.landmarks import (
    FOREHEAD,
    LEFT_EYE,
    NOSE_BASE,
    RIGHT_EYE,
    RIGID,
    RIGID_LEFT,
    RIGID_RIGHT,
    UPPER_LIP_TOP,
)
from affectfusion.face.regions import Region, cut_out
from affectfusion.media.pixels import grey

CROP_SIZE, HEAD_CROP_SIZE = 96, 80
_NEXT, _LAST = np.array([1, 2, 0]), np.array([2, 0, 1])
# NumPy would convert a list on each of the many calls.
_RIGID, _RIGID_LEFT, _RIGID_RIGHT = map(np.array, (RIGID, RIGID_LEFT, RIGID_RIGHT))
_EYE_CORNERS = [LEFT_EYE[0], LEFT_EYE[4], RIGHT_EYE[0], RIGHT_EYE[4]]


def head_axes(points: Array) -> Array:
    """The head's own right, down and back directions, as rows, from a (478, 3) mesh."""
    right = (points.take(_RIGID_RIGHT, 0) - points.take(_RIGID_LEFT, 0)).sum(axis=0)
    right /= np.sqrt(right @ right)
    down = points[NOSE_BASE] - points[FOREHEAD]
    down -= down @ right * right
    down /= np.sqrt(down @ down)
    # As np.cross gives it, in a tenth of the time.
    back = right[_NEXT] * down[_LAST] - right[_LAST] * down[_NEXT]
    return np.array([right, down, back])


def head_size(points: Array) -> float:
    """The spread of the rigid points: close to the distance between the pupils."""
    rigid = points.take(_RIGID, 0)
    centred = rigid - rigid.sum(axis=0) / len(rigid)
    return math.sqrt(np.vdot(centred, centred) / len(rigid))


def frontal_mesh(points: Array) -> Array:
    """The mesh facing the camera, centred between the eyes, in units of `head_size`."""
    centred = points - points[_EYE_CORNERS].mean(axis=0)
    return (centred @ head_axes(points).T / head_size(points)).astype(np.float32)


def head_pose(points: Array) -> Array:
    """Yaw (to the picture's right), pitch (up) and roll (clockwise), in degrees."""
    right, down, back = head_axes(points)
    roll = math.atan2(right[1], right[0])
    return np.degrees([math.asin(min(max(right[2], -1), 1)), math.atan2(-down[2], back[2]), roll])


def face_box(points: Array) -> Array:
    """Left, top, width and height in pixels."""
    xy = points[:, :2].T.copy()  # NumPy is slow to reduce along the first axis.
    low, high = xy.min(axis=1), xy.max(axis=1)
    return np.concatenate([low, high - low])


def crop_region(points: Array) -> Region:
    """The square from the brow to the chin that the aligned crop shows."""
    right = head_axes(points)[0]
    x, y, _ = 0.6 * points[_EYE_CORNERS].mean(axis=0) + 0.4 * points[UPPER_LIP_TOP]
    return Region(float(x), float(y), 2.3 * head_size(points), math.atan2(right[1], right[0]))


def head_region(points: Array) -> Region:
    """The square from the hairline to below the chin, with the ears."""
    right, size = head_axes(points)[0], head_size(points)
    angle = math.atan2(right[1], right[0])
    x, y, _ = points[RIGID].mean(axis=0).tolist()
    drop = 0.3 * size
    return Region(x - drop * math.sin(angle), y + drop * math.cos(angle), 3.3 * size, angle)


def aligned_crop(frame_rgb: Array, points: Array) -> Array:
    """The face in grey, eyes level, `CROP_SIZE` pixels a side."""
    return grey(cut_out(frame_rgb, crop_region(points), CROP_SIZE))
