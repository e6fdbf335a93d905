"""Resampling pictures of bytes, shaped (height, width, 3) or grey.

Those that sample or reduce also take a `padded` picture. That is much quicker, since a pixel is
then one number.
"""

import numpy as np
from PIL import Image

from affectfusion.core.arrays import Array

_BITS = 5
_STEPS = 1 << _BITS
_RED_AND_BLUE, _GREEN = 0xFF00FF, 0xFF00


def padded(picture: Array) -> Array:
    """With a fourth byte for each pixel, which means nothing."""
    if picture.shape[2] == 4:
        return np.ascontiguousarray(picture)
    pixels = np.frombuffer(Image.fromarray(picture).tobytes("raw", "RGBX"), np.uint8)
    return pixels.reshape(*picture.shape[:2], 4)


def sampled(rgb: Array, x: Array, y: Array) -> Array:
    """The colours at these places, which count pixels' centres. Beyond the edge, it repeats."""
    return _bilinear(rgb, _fixed(np.array([x, y]), _BITS))


def warped(rgb: Array, matrix: Array, width: int, height: int) -> Array:
    """A picture of this size, whose pixels the (2, 3) `matrix` maps into `rgb`.

    It rounds as OpenCV 4 does, on whose crops stored models learned. Any other rounding, such as
    Pillow's, moves landmarks by hundredths of a pixel.
    """
    # Both axes at once, since each call of NumPy costs as much as its work on a small picture.
    across, down, shift = matrix.T[..., None]
    along = _fixed(across * np.arange(width), 2 * _BITS)
    starts = _fixed(down * np.arange(height) + shift, 2 * _BITS) + _STEPS // 2
    places = along[:, None] + starts[..., None]
    places >>= _BITS
    return _bilinear(rgb, places)


def reduced(picture: Array, step: int, box: tuple[int, int, int, int] | None = None) -> Array:
    """The means of squares of `step` pixels a side, within the left, top, right and bottom of
    `box`. What is left over at the edges is dropped."""
    left, top, right, bottom = box or (0, 0, *picture.shape[1::-1])
    whole = left, top, right - (right - left) % step, bottom - (bottom - top) % step
    return np.asarray(_image(picture).reduce(step, whole))


def thumbnail(picture: Array, cells: int, samples: int) -> Array:
    """The colours of a grid, as (3, cells, cells). Each is a mean of `samples` squared pixels."""
    pixels = padded(picture).view(np.uint32)[..., 0]
    places = (np.arange(cells * samples).reshape(cells, samples).T + 0.5) / (cells * samples)
    rows, columns = ((places * side).astype(int) for side in pixels.shape)
    # Samples and colours come first, since NumPy is slow to reduce a short last axis.
    spots = pixels.take(rows[:, None, :, None] * pixels.shape[1] + columns[:, None])
    sums = spots.view(np.uint8).reshape(samples**2, cells, cells, 4).sum(axis=0, dtype=np.uint16)
    return np.ascontiguousarray(sums.transpose(2, 0, 1)[:3], np.float32) / samples**2


def resized(picture: Array, width: int, height: int) -> Array:
    return np.asarray(Image.fromarray(picture).resize((width, height), Image.Resampling.BILINEAR))


def grey(rgb: Array) -> Array:
    """As Pillow gives it."""
    red, green, blue = (rgb[..., channel].astype(np.uint32) for channel in range(3))
    return (19_595 * red + 38_470 * green + 7_471 * blue + 2**15 >> 16).astype(np.uint8)


def _image(picture: Array) -> Image.Image:
    if picture.shape[2:] != (4,):
        return Image.fromarray(picture)
    return Image.frombuffer("RGBX", picture.shape[1::-1], padded(picture), "raw", "RGBX", 0, 1)


def _fixed(values: Array, bits: int) -> Array:
    return np.rint(values * (1 << bits)).astype(np.int32)


def _bilinear(rgb: Array, places: Array) -> Array:
    """`places` are x and y, in `_STEPS` to a pixel. They are used up."""
    (height, width), shape = rgb.shape[:2], places.shape[1:]
    pixels, places = padded(rgb).view("<u4").ravel(), places.reshape(2, -1)
    x, y = places
    if places.min() < 0 or x.max() > _STEPS * (width - 1) or y.max() > _STEPS * (height - 1):
        places.clip(0, _STEPS * np.array([[width - 1], [height - 1]], np.int32), out=places)
    right, below = shares = (places & (_STEPS - 1)).view(np.uint32)
    left, above = _STEPS - shares
    places >>= _BITS
    y *= width
    y += x
    corner = y.astype(np.intp)

    def along(offset: int) -> tuple[Array, Array]:
        """Red and blue, which lie far enough apart to be mixed as one number, and green."""
        # A neighbour beyond the edge has no weight, so any pixel will do for it.
        first, second = (
            pixels[min(at, len(pixels) - 1) :].take(corner, mode="clip")
            for at in (offset, offset + 1)
        )
        return (
            _mixed(first & _RED_AND_BLUE, left, second & _RED_AND_BLUE, right),
            _mixed(first & _GREEN, left, second & _GREEN, right),
        )

    (upper, upper_green), (lower, lower_green) = along(0), along(width)
    planes, half = np.empty((3, len(corner)), np.uint8), _STEPS**2 // 2
    planes[0] = _mixed(upper & 0xFFFF, above, lower & 0xFFFF, below) + half >> 2 * _BITS
    planes[1] = _mixed(upper_green, above, lower_green, below) + (half << 8) >> 2 * _BITS + 8
    planes[2] = _mixed(upper >> 16, above, lower >> 16, below) + half >> 2 * _BITS
    return planes.T.reshape(*shape, 3)


def _mixed(first: Array, weight: Array, second: Array, other_weight: Array) -> Array:
    """In the memory of `first` and `second`."""
    first *= weight
    second *= other_weight
    first += second
    return first
