"""Turned squares of a picture."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from affectfusion.arrays import Array


class Region(NamedTuple):
    """A square in pixels, turned clockwise by `angle` radians about its centre."""

    x: float
    y: float
    side: float
    angle: float = 0.0

    def matrix(self, size: int) -> Array:
        """The (2, 3) map from a cut-out of `size` pixels into the picture."""
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        linear = np.array([[cos, -sin], [sin, cos]]) * self.side / size
        return np.column_stack([linear, np.array([self.x, self.y]) - linear.sum(axis=1) * size / 2])

    def distance(self, other: "Region") -> float:
        """How far apart the centres are, in sides of the larger square."""
        return math.hypot(self.x - other.x, self.y - other.y) / max(self.side, other.side)


def cut_out(picture: Array, region: Region, size: int) -> Array:
    """The region, upright, at `size` pixels a side. Beyond the picture its edge repeats."""
    matrix = region.matrix(size)
    step = int(region.side / size)
    if step > 1:
        # Average first: sampling a large face sparsely would alias.
        reach = 0.75 * region.side
        left, top = max(int(region.x - reach), 0), max(int(region.y - reach), 0)
        part = picture[top : max(int(region.y + reach), 0), left : max(int(region.x + reach), 0)]
        height, width = part.shape[0] // step, part.shape[1] // step
        if height and width:
            part = part[: height * step, : width * step]
            picture = cv2.resize(part, (width, height), interpolation=cv2.INTER_AREA)
            matrix[:, 2] -= (left, top)
            matrix /= step
    # Our coordinates name pixels' corners, OpenCV's their centres.
    matrix[:, 2] += matrix[:, :2].sum(axis=1) / 2 - 0.5
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(
        picture, matrix, (size, size), flags=flags, borderMode=cv2.BORDER_REPLICATE
    )
