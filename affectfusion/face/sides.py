"""Which sides of a face can be seen. The mesh invents hidden points, so the pixels must say."""

import numpy as np

from affectfusion.arrays import Array
from affectfusion.face.alignment import head_pose
from affectfusion.face.average import AVERAGE_MESH, AVERAGE_SHADING, MIRROR
from affectfusion.face.shading import shading

_X, _Y = AVERAGE_MESH[:, 0], AVERAGE_MESH[:, 1]
# Brow, eye, cheek and the corner of the mouth, without the outline and its hair.
_LEFT = np.flatnonzero((_X > -0.8) & (_X < -0.12) & (_Y > -0.45) & (_Y < 1.25))
_TURNED_AWAY_DEGREES = 35


def visible_sides(frame_rgb: Array, points: Array) -> Array:
    """Whether the picture's left and right side of the face can be trusted. One always is.

    A side is covered when its light and dark look much less like a face's than the other's.
    """
    yaw = head_pose(points)[0]
    if abs(yaw) > _TURNED_AWAY_DEGREES:
        return np.array([yaw > 0, yaw < 0])
    grey = shading(frame_rgb, points)
    usual = AVERAGE_SHADING[_LEFT] - AVERAGE_SHADING[_LEFT].mean()
    sides = np.array([grey[_LEFT], grey[MIRROR[_LEFT]]])
    sides -= sides.mean(axis=1, keepdims=True)
    likeness = sides @ usual / np.linalg.norm(usual) / (np.linalg.norm(sides, axis=1) + 20)
    return (likeness > 0.35) | (likeness > likeness[::-1] - 0.3)
