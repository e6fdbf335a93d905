"""Distances, angles and aligned shape, from frontal meshes of shape (frames, 478, 3)."""

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.face import landmarks as at


def _side(eye: list[int], brow: list[int], side: int) -> list[tuple[int, int]]:
    corner = at.MOUTH_CORNERS[side]
    return [
        (eye[2], eye[6]),
        (eye[0], eye[4]),
        (brow[0], eye[0]),
        (brow[2], eye[2]),
        (brow[4], eye[4]),
        (at.NOSE_WINGS[side], eye[4]),
        (at.CHEEKS[side], eye[6]),
        (corner, eye[0]),
        (corner, at.NOSE_WINGS[side]),
        (corner, at.CHIN),
    ]


_DISTANCES = np.array(
    [
        *_side(at.LEFT_EYE, at.LEFT_BROW, 0),
        *_side(at.RIGHT_EYE, at.RIGHT_BROW, 1),
        (at.LEFT_BROW[4], at.RIGHT_BROW[4]),
        at.NOSE_WINGS,
        at.MOUTH_CORNERS,
        (at.NOSE_BASE, at.UPPER_LIP_TOP),
        (at.UPPER_LIP_TOP, at.UPPER_LIP_INNER),
        (at.UPPER_LIP_INNER, at.LOWER_LIP_INNER),
        (at.LOWER_LIP_INNER, at.LOWER_LIP_BOTTOM),
        (at.LOWER_LIP_BOTTOM, at.CHIN),
        (at.NOSE_BASE, at.CHIN),
    ]
)
# Each angle is at the middle point.
_ANGLES = np.array(
    [
        *(brow[::2] for brow in (at.LEFT_BROW, at.RIGHT_BROW)),
        *((brow[2], brow[4], at.NOSE_BRIDGE) for brow in (at.LEFT_BROW, at.RIGHT_BROW)),
        *((eye[2], eye[end], eye[6]) for eye in (at.LEFT_EYE, at.RIGHT_EYE) for end in (0, 4)),
        *((at.UPPER_LIP_TOP, corner, at.LOWER_LIP_BOTTOM) for corner in at.MOUTH_CORNERS),
        *(
            (at.MOUTH_CORNERS[0], middle, at.MOUTH_CORNERS[1])
            for middle in (at.NOSE_BASE, at.UPPER_LIP_TOP, at.LOWER_LIP_BOTTOM, at.CHIN)
        ),
    ]
)


def distances(meshes: Array) -> Array:
    """Shape (frames, 29), in units of head size."""
    return np.linalg.norm(meshes[:, _DISTANCES[:, 0]] - meshes[:, _DISTANCES[:, 1]], axis=-1)


def angles(meshes: Array) -> Array:
    """Shape (frames, 14), in radians."""
    first, second = (meshes[:, _ANGLES[:, end]] - meshes[:, _ANGLES[:, 1]] for end in (0, 2))
    return np.arctan2(np.linalg.norm(np.cross(first, second), axis=-1), (first * second).sum(-1))


def shape(meshes: Array) -> Array:
    """The expressive points' x and y, of shape (frames, 124)."""
    return meshes[:, at.EXPRESSIVE, :2].reshape(len(meshes), -1)


def mouth_opening(meshes: Array) -> Array:
    """The gap between the lips, of shape (frames,), in units of head size."""
    return meshes[:, at.LOWER_LIP_INNER, 1] - meshes[:, at.UPPER_LIP_INNER, 1]
