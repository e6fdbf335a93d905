"""A face's texture, unwrapped through its mesh onto the average face (a shape-free patch, as in
Cootes et al., 2001). Pose, size and the shape of an expression are gone from it."""

from functools import cache
from typing import NamedTuple

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.shipped import PERCEPTION
from affectfusion.face.average import MIRROR
from affectfusion.media.pixels import sampled

# From the logarithms of red, green and blue to lightness, red against green, and yellow
# against blue.
_OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [1, -1, 0], [0.5, 0.5, -1]], np.float32).T
# How much each of those three usually varies within a face.
_USUAL_RANGES = np.array([0.25, 0.08, 0.08], np.float32)
# At this yaw only the nearer half of the face is used.
_ONE_SIDE_DEGREES = 20


class Layout(NamedTuple):
    """The (48, 24) pixels of a half face that are `inside` its outline. Each of those lies between
    three `corners` of the mesh's left half, at the barycentric coordinates `shares`."""

    inside: Array
    corners: Array
    shares: Array


@cache
def layout() -> Layout:
    """Made by tools/appearance."""
    return Layout(**np.load(PERCEPTION / "unwrapping.npz"))


def opponent_colours(rgb: Array) -> Array:
    """Colours (..., 3) on a scale on which the strength and colour of the light only add."""
    return np.log(rgb + np.float32(12)) @ _OPPONENTS


def half_faces(picture: Array, points: Array) -> Array:
    """Unwrap both halves of a face, the right one mirrored.

    Parameters
    ----------
    picture : (height, width, 3) array
    points : (478, 2) array
        The mesh in that picture's pixels.

    Returns
    -------
    (2, 3, 48, 24) array
        Opponent colours, less each half's median, and zero outside the face.
    """
    inside, corners, shares = layout()
    x, y = (points[np.stack([corners, MIRROR[corners]])] * shares[..., None]).sum(axis=2).T - 0.5
    colours = opponent_colours(sampled(picture, x, y)) / _USUAL_RANGES
    halves = np.zeros((2, 3, *inside.shape), np.float32)
    halves[..., inside] = (colours - np.median(colours, axis=0)).transpose(1, 2, 0)
    return halves


def visible_half(halves: Array, yaw: Array | float) -> Array:
    """The mean of (..., 2, 3, 48, 24) halves, weighted towards the one that faces the camera."""
    left = np.clip(0.5 + np.divide(yaw, 2 * _ONE_SIDE_DEGREES), 0, 1)[..., None, None, None]
    return (left * halves[..., 0, :, :, :] + (1 - left) * halves[..., 1, :, :, :]).astype(
        np.float32
    )
