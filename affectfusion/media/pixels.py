"""Resampling pictures of bytes, shaped (height, width, 3) or grey."""

import numpy as np
from PIL import Image

from affectfusion.core.arrays import Array

_BITS = 5
_STEPS = 1 << _BITS


def sampled(rgb: Array, x: Array, y: Array) -> Array:
    """The colours at these places, which count pixels' centres. Beyond the edge, it repeats."""
    return _bilinear(rgb, _fixed(x, _BITS), _fixed(y, _BITS))


def warped(rgb: Array, matrix: Array, width: int, height: int) -> Array:
    """A picture of this size, whose pixels the (2, 3) `matrix` maps into `rgb`.

    It rounds as OpenCV 4 does, on whose crops stored models learned. Any other rounding, such as
    Pillow's, moves landmarks by hundredths of a pixel.
    """
    columns, rows = np.arange(width), np.arange(height)[:, None]
    x, y = (
        _fixed(across * columns, 2 * _BITS) + (_fixed(down * rows + shift, 2 * _BITS) + _STEPS // 2)
        for across, down, shift in matrix
    )
    return _bilinear(rgb, x >> _BITS, y >> _BITS)


def reduced(picture: Array, step: int) -> Array:
    """The means of squares of `step` pixels a side. What is left over at the edges is dropped."""
    height, width = (side - side % step for side in picture.shape[:2])
    return np.asarray(Image.fromarray(picture).reduce(step, (0, 0, width, height)))


def resized(picture: Array, width: int, height: int) -> Array:
    return np.asarray(Image.fromarray(picture).resize((width, height), Image.Resampling.BILINEAR))


def grey(rgb: Array) -> Array:
    return np.asarray(Image.fromarray(rgb).convert("L"))


def _fixed(values: Array, bits: int) -> Array:
    return np.rint(values * (1 << bits)).astype(np.intp)


def _bilinear(rgb: Array, x: Array, y: Array) -> Array:
    """`x` and `y` are in `_STEPS` to a pixel."""
    height, width = rgb.shape[:2]
    pixels = rgb.reshape(-1, 3)

    def neighbours(places: Array, count: int) -> tuple[Array, Array, Array]:
        steps = places.ravel().clip(0, _STEPS * (count - 1))
        first, share = steps >> _BITS, steps & (_STEPS - 1)
        return first, first + (share > 0), share.astype(np.int16).repeat(3)

    (left, right, across), (top, bottom, down) = neighbours(x, width), neighbours(y, height)

    def along(rows: Array) -> Array:
        first, second = (
            pixels.take(rows + columns, axis=0).ravel().astype(np.int16)
            for columns in (left, right)
        )
        return first * _STEPS + (second - first) * across

    upper, lower = along(top * width).astype(np.int32), along(bottom * width)
    mixed = (upper * _STEPS + (lower - upper) * down + _STEPS**2 // 2) >> 2 * _BITS
    return mixed.astype(np.uint8).reshape(*x.shape, 3)
