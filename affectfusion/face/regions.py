"""Rotated square regions of interest (ROIs), and cropping them from a picture by an affine warp."""

import math
from typing import NamedTuple

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.media.pixels import downscale, warp_affine


class Region(NamedTuple):
    """A rotated square in a picture.

    Attributes
    ----------
    x, y
        The centre, in pixels from the picture's top left corner.
    side
        In pixels.
    angle
        The clockwise rotation about the centre, in radians.
    """

    x: float
    y: float
    side: float
    angle: float = 0.0

    def matrix(self, size: int) -> Array:
        """Return the (2, 3) affine map from a crop of `size` pixels a side into the picture."""
        scale = self.side / size
        cos, sin = scale * math.cos(self.angle), scale * math.sin(self.angle)
        left, top = self.x - (cos - sin) * size / 2, self.y - (sin + cos) * size / 2
        return np.array([[cos, -sin, left], [sin, cos, top]])

    def to_frame(self, points: Array, size: int) -> Array:
        """Map (n, 2) points from a crop of `size` pixels a side into the picture."""
        matrix = self.matrix(size)
        return points @ matrix[:, :2].T + matrix[:, 2]

    def distance(self, other: "Region") -> float:
        """Return the distance between two centres, in sides of the larger square."""
        return math.hypot(self.x - other.x, self.y - other.y) / max(self.side, other.side)


def crop_square(picture: Array, region: Region, size: int) -> Array:
    """Crop a region from a picture, rotated upright and resampled.

    Parameters
    ----------
    picture : (height, width, 3) array
        Bytes. A fourth channel is ignored.
    region
        It may reach beyond the picture, whose edge is then repeated.
    size
        The crop's side, in pixels.

    Returns
    -------
    (size, size, 3) array
    """
    matrix = region.matrix(size)
    reduction = int(region.side / size)
    if reduction > 1:
        # The region's bounding box is averaged down first, since sparse sampling would alias.
        half_box = region.side * (abs(math.cos(region.angle)) + abs(math.sin(region.angle))) / 2
        reach = half_box + reduction
        left, right = max(int(region.x - reach), 0), max(int(region.x + reach), 0)
        top, bottom = max(int(region.y - reach), 0), max(int(region.y + reach), 0)
        height, width = picture[top:bottom, left:right].shape[:2]
        if min(height, width) >= reduction:
            picture = downscale(picture, reduction, (left, top, left + width, top + height))
            matrix[:, 2] -= (left, top)
            matrix /= reduction
    # Integer coordinates are pixel corners in a `Region`, but pixel centres in `warp_affine`.
    matrix[:, 2] += matrix[:, :2].sum(axis=1) / 2 - 0.5
    return warp_affine(picture, matrix, size, size)
