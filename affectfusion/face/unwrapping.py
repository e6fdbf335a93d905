"""Texture unwrapping: a piecewise affine warp of a face, through its mesh, onto the average face.

The result is a shape-free patch, as in active appearance models (Cootes et al., 2001). Pose, size
and the shape of an expression are gone from it.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.shipped import PERCEPTION
from affectfusion.face.average import MIRROR_INDEX
from affectfusion.media.pixels import sample_bilinear

# This maps the logarithms of red, green and blue to the opponent channels: lightness, red against
# green, and yellow against blue.
_LOG_RGB_TO_OPPONENT = np.array([[1 / 3, 1 / 3, 1 / 3], [1, -1, 0], [0.5, 0.5, -1]], np.float32).T
# This is added to bytes before their logarithm is taken, which keeps it finite for black.
_LOG_OFFSET = np.float32(12)
# How much each opponent channel usually varies within a face.
_CHANNEL_SCALES = np.array([0.25, 0.08, 0.08], np.float32)
# The yaw, in degrees, from which only the nearer half of the face is used.
_ONE_SIDE_YAW_DEG = 20


class Layout(NamedTuple):
    """Where each pixel of an unwrapped half face lies on the left half of the mesh.

    The fields' names are also the keys of unwrapping.npz.

    Attributes
    ----------
    inside : (48, 24) bool array
        The pixels within the face's outline. `corners` and `shares` have a row for each of them.
    corners : (pixels, 3) int array
        The landmarks of the triangle that contains the pixel.
    shares : (pixels, 3) array
        The pixel's barycentric coordinates in that triangle.
    """

    inside: Array
    corners: Array
    shares: Array


@cache
def load_layout() -> Layout:
    """Load the `Layout` that tools/appearance made."""
    return Layout(**np.load(PERCEPTION / "unwrapping.npz"))


def opponent_colours(rgb: Array) -> Array:
    """Convert (..., 3) RGB bytes to log opponent colours of the same shape.

    On this scale, a change in the strength or colour of the light only adds about a constant.
    """
    return np.log(rgb + _LOG_OFFSET) @ _LOG_RGB_TO_OPPONENT


def unwrap_halves(picture: Array, points: Array) -> Array:
    """Unwrap both halves of a face, the right one mirrored.

    Parameters
    ----------
    picture : (height, width, 3) array
        RGB bytes.
    points : (478, 2) array
        The mesh in that picture's pixels.

    Returns
    -------
    (2, 3, 48, 24) array
        The left and the right half in scaled opponent colours, less each half's median, and zero
        outside the face.
    """
    inside, corners, barycentric = load_layout()
    # Shape (halves, pixels, corners, xy).
    triangles = points[np.stack([corners, MIRROR_INDEX[corners]])]
    # Integer coordinates are pixel corners in the mesh, but pixel centres in `sample_bilinear`.
    x, y = (triangles * barycentric[..., None]).sum(axis=2).T - 0.5
    # Shape (pixels, halves, channels).
    colours = opponent_colours(sample_bilinear(picture, x, y)) / _CHANNEL_SCALES
    halves = np.zeros((2, 3, *inside.shape), np.float32)
    halves[..., inside] = (colours - np.median(colours, axis=0)).transpose(1, 2, 0)
    return halves


def blend_halves(halves: Array, yaw: Array | float) -> Array:
    """Blend a face's two halves into one, weighted towards the half that faces the camera.

    Parameters
    ----------
    halves : (..., 2, 3, 48, 24) array
        From `unwrap_halves`.
    yaw : float or (...) array
        In degrees, positive to the picture's right.

    Returns
    -------
    (..., 3, 48, 24) array
    """
    left, right = halves[..., 0, :, :, :], halves[..., 1, :, :, :]
    left_weight = np.clip(0.5 + np.divide(yaw, 2 * _ONE_SIDE_YAW_DEG), 0, 1)[..., None, None, None]
    return (left_weight * left + (1 - left_weight) * right).astype(np.float32)
