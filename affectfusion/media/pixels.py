"""Image resampling without OpenCV: bilinear sampling, affine warps and downscaling.

Pictures are arrays of bytes. The functions that sample or downscale also take RGBX, as `to_rgbx`
gives it. That is much faster than RGB, since a pixel is then one 32-bit number.
"""

import numpy as np
from PIL import Image

from affectfusion.core.arrays import Array

# Coordinates are fixed-point numbers with this many fractional bits, as in OpenCV (INTER_BITS).
_FRACTION_BITS = 5
# The number of fixed-point steps in one pixel.
_SUBPIXELS = 1 << _FRACTION_BITS
# Bit masks for an RGBX pixel that is read as a little-endian 32-bit number.
_RED_BLUE_MASK = 0xFF00FF
_GREEN_MASK = 0xFF00


def to_rgbx(picture: Array) -> Array:
    """Return an RGB or RGBX picture as contiguous RGBX, whose fourth byte means nothing."""
    if picture.shape[2] == 4:
        return np.ascontiguousarray(picture)
    pixels = np.frombuffer(Image.fromarray(picture).tobytes("raw", "RGBX"), np.uint8)
    return pixels.reshape(*picture.shape[:2], 4)


def sample_bilinear(rgb: Array, x: Array, y: Array) -> Array:
    """Sample a picture at any points, by bilinear interpolation.

    Parameters
    ----------
    rgb : (height, width, 3 or 4) array
        The picture. Its border is replicated outwards.
    x, y : arrays of one shape
        In pixels, with whole numbers at the pixels' centres.

    Returns
    -------
    (*x.shape, 3) array
    """
    return _bilinear(rgb, _to_fixed_point(np.array([x, y]), _FRACTION_BITS))


def warp_affine(rgb: Array, matrix: Array, width: int, height: int) -> Array:
    """Warp a picture by an affine transform, with bilinear interpolation.

    It rounds as OpenCV 4's warpAffine does, because the stored models were trained on crops from
    that. Any other rounding, such as Pillow's, moves landmarks by hundredths of a pixel.

    Parameters
    ----------
    rgb : (rows, columns, 3 or 4) array
        The picture. Its border is replicated outwards.
    matrix : (2, 3) array
        The inverse map, from an output pixel's (x, y, 1) to its (x, y) in `rgb`.
    width, height
        The output's size in pixels.

    Returns
    -------
    (height, width, 3) array
    """
    # x and y share one array, since on a small picture each NumPy call's overhead matters.
    column_step, row_step, origin = matrix.T[..., None]
    column_offsets = _to_fixed_point(column_step * np.arange(width), 2 * _FRACTION_BITS)
    row_starts = _to_fixed_point(row_step * np.arange(height) + origin, 2 * _FRACTION_BITS)
    row_starts += _SUBPIXELS // 2  # With this, the shift below rounds to the nearest step.
    coordinates = column_offsets[:, None] + row_starts[..., None]
    coordinates >>= _FRACTION_BITS
    return _bilinear(rgb, coordinates)


def downscale(picture: Array, factor: int, box: tuple[int, int, int, int] | None = None) -> Array:
    """Downscale a picture by a whole factor, with a box filter.

    Parameters
    ----------
    picture : (height, width) or (height, width, 3 or 4) array
    factor
        Each output pixel is the mean of a square with this side. What is left over at the right and
        the bottom is dropped.
    box
        The left, top, right and bottom of the region to use, in pixels. The default is everything.
    """
    height, width = picture.shape[:2]
    left, top, right, bottom = box or (0, 0, width, height)
    right -= (right - left) % factor
    bottom -= (bottom - top) % factor
    return np.asarray(_to_image(picture).reduce(factor, (left, top, right, bottom)))


def thumbnail(picture: Array, cells: int, samples: int) -> Array:
    """Estimate the mean colour in each cell of a grid, from a few of its pixels.

    Parameters
    ----------
    picture : (height, width, 3 or 4) array
    cells
        The number of cells along each side of the picture.
    samples
        The number of pixels that are read along each side of a cell, at most 16.

    Returns
    -------
    (3, cells, cells) array
        float32, from 0 to 255.
    """
    pixels = to_rgbx(picture).view(np.uint32)[..., 0]
    height, width = pixels.shape
    fractions = (np.arange(cells * samples).reshape(cells, samples).T + 0.5) / (cells * samples)
    rows = (fractions * height).astype(int)
    columns = (fractions * width).astype(int)
    # Samples and colours are the first axes, since NumPy is slow to reduce a short last axis.
    points = pixels.take(rows[:, None, :, None] * width + columns[:, None])
    sums = points.view(np.uint8).reshape(samples**2, cells, cells, 4).sum(axis=0, dtype=np.uint16)
    return np.ascontiguousarray(sums.transpose(2, 0, 1)[:3], np.float32) / samples**2


def resize_bilinear(picture: Array, width: int, height: int) -> Array:
    """Resize a picture with Pillow's bilinear filter, which antialiases when it shrinks.

    Parameters
    ----------
    picture : (rows, columns) or (rows, columns, 3) array
    width, height
        The output's size in pixels.
    """
    return np.asarray(Image.fromarray(picture).resize((width, height), Image.Resampling.BILINEAR))


def to_grey(rgb: Array) -> Array:
    """Convert (..., 3) RGB bytes to luma by ITU-R BT.601, rounded exactly as Pillow does."""
    red, green, blue = (rgb[..., channel].astype(np.uint32) for channel in range(3))
    return ((19_595 * red + 38_470 * green + 7_471 * blue + 2**15) >> 16).astype(np.uint8)


def _to_image(picture: Array) -> Image.Image:
    if picture.shape[2:] != (4,):
        return Image.fromarray(picture)
    height, width = picture.shape[:2]
    return Image.frombuffer("RGBX", (width, height), to_rgbx(picture), "raw", "RGBX", 0, 1)


def _to_fixed_point(values: Array, fraction_bits: int) -> Array:
    return np.rint(values * (1 << fraction_bits)).astype(np.int32)


def _bilinear(rgb: Array, coordinates: Array) -> Array:
    """Interpolate at (2, ...) fixed-point x and y. For speed, `coordinates` is overwritten."""
    height, width = rgb.shape[:2]
    output_shape = coordinates.shape[1:]
    pixels = to_rgbx(rgb).view("<u4").ravel()
    coordinates = coordinates.reshape(2, -1)
    x, y = coordinates  # These are views, so they follow each change to `coordinates`.
    max_x, max_y = _SUBPIXELS * (width - 1), _SUBPIXELS * (height - 1)
    if coordinates.min() < 0 or x.max() > max_x or y.max() > max_y:
        coordinates.clip(0, np.array([[max_x], [max_y]], np.int32), out=coordinates)
    fractions = (coordinates & (_SUBPIXELS - 1)).view(np.uint32)
    right_weight, lower_weight = fractions
    left_weight, upper_weight = _SUBPIXELS - fractions
    coordinates >>= _FRACTION_BITS
    # The flat index, y * width + x, is computed in place.
    y *= width
    y += x
    upper_left_index = y.astype(np.intp)

    def neighbours(offset: int) -> Array:
        # These are the pixels `offset` after each upper left one. A neighbour beyond the edge has
        # no weight, so any pixel will do for it.
        return pixels[min(offset, len(pixels) - 1) :].take(upper_left_index, mode="clip")

    def blend_horizontally(offset: int) -> tuple[Array, Array]:
        # Red and blue lie 16 bits apart, which leaves room to blend both as one number.
        left, right = neighbours(offset), neighbours(offset + 1)
        return (
            _blend(left & _RED_BLUE_MASK, left_weight, right & _RED_BLUE_MASK, right_weight),
            _blend(left & _GREEN_MASK, left_weight, right & _GREEN_MASK, right_weight),
        )

    def blend_vertically(upper: Array, lower: Array, shift: int) -> Array:
        # Both blends have scaled the values up, and `shift` more bits lie below the channel.
        shift += 2 * _FRACTION_BITS
        half = 1 << (shift - 1)
        return (_blend(upper, upper_weight, lower, lower_weight) + half) >> shift

    upper_red_blue, upper_green = blend_horizontally(0)
    lower_red_blue, lower_green = blend_horizontally(width)
    planes = np.empty((3, len(upper_left_index)), np.uint8)
    planes[0] = blend_vertically(upper_red_blue & 0xFFFF, lower_red_blue & 0xFFFF, shift=0)
    planes[1] = blend_vertically(upper_green, lower_green, shift=8)
    planes[2] = blend_vertically(upper_red_blue >> 16, lower_red_blue >> 16, shift=0)
    return planes.T.reshape(*output_shape, 3)


def _blend(first: Array, first_weight: Array, second: Array, second_weight: Array) -> Array:
    """Return the weighted sum, overwriting `first` and `second` to save allocations."""
    first *= first_weight
    second *= second_weight
    first += second
    return first
