"""Turned squares of a picture."""

import math
from typing import NamedTuple

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.media.pixels import reduced, warped


class Region(NamedTuple):
    """A square in pixels, turned clockwise by `angle` radians about its centre."""

    x: float
    y: float
    side: float
    angle: float = 0.0

    def matrix(self, size: int) -> Array:
        """The (2, 3) map from a cut-out of `size` pixels into the picture."""
        cos, sin = (self.side / size * turn(self.angle) for turn in (math.cos, math.sin))
        left, top = self.x - (cos - sin) * size / 2, self.y - (sin + cos) * size / 2
        return np.array([[cos, -sin, left], [sin, cos, top]])

    def distance(self, other: "Region") -> float:
        """How far apart the centres are, in sides of the larger square."""
        return math.hypot(self.x - other.x, self.y - other.y) / max(self.side, other.side)


def cut_out(picture: Array, region: Region, size: int) -> Array:
    """The region, upright, at `size` pixels a side. Beyond the picture its edge repeats."""
    matrix = region.matrix(size)
    step = int(region.side / size)
    if step > 1:
        # Average first: sampling a large face sparsely would alias.
        reach = region.side * (abs(math.cos(region.angle)) + abs(math.sin(region.angle))) / 2 + step
        left, top, right, bottom = (
            max(int(middle + way * reach), 0) for way in (-1, 1) for middle in region[:2]
        )
        height, width = picture[top:bottom, left:right].shape[:2]
        if min(height, width) >= step:
            picture = reduced(picture, step, (left, top, left + width, top + height))
            matrix[:, 2] -= (left, top)
            matrix /= step
    # Our coordinates name pixels' corners, and the warp's their centres.
    matrix[:, 2] += matrix[:, :2].sum(axis=1) / 2 - 0.5
    return warped(picture, matrix, size, size)
