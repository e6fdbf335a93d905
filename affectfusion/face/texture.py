"""Hand-crafted texture features of face crops: local binary patterns (LBP), and small thumbnails.

Every public function takes `crops`, a (frames, side, side) array of grey bytes from `aligned_crop`.

References
----------
Ojala, Pietikäinen and Mäenpää (2002), "Multiresolution gray-scale and rotation invariant texture
classification with local binary patterns".
"""

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.media.pixels import downscale

# The cells along each side of the grid of histograms.
_GRID_CELLS = 6
# A pixel is compared with this many neighbours, on a circle of this radius in pixels.
_NEIGHBOURS = 8
_RADIUS = 2
# The bins of a histogram: 58 uniform patterns, and one for all others.
_PATTERNS = 59
# The axes of a stack of crops.
_ROWS = 1
_COLUMNS = 2


def equalised_thumbnails(crops: Array, side: int) -> Array:
    """Shrink the crops to `side` pixels, which must divide their own, and equalise each histogram.

    Returns
    -------
    (frames, side, side) array
        From 0 to 1.
    """
    small = (downscale(crop, len(crop) // side) for crop in crops)
    return np.array([_equalise_histogram(crop) for crop in small], np.float32) / 255


def lbp_histograms(crops: Array) -> Array:
    """Count the uniform local binary patterns in each cell of a 6 by 6 grid.

    Returns
    -------
    (frames, 2124) array
        36 histograms of 59 bins. Each value is the square root of a share of the cell's pixels.
    """
    side = crops.shape[1]
    cell_along_side = np.arange(side) * _GRID_CELLS // side
    cell_of_pixel = cell_along_side[:, None] * _GRID_CELLS + cell_along_side
    bins = cell_of_pixel * _PATTERNS + local_binary_patterns(crops)
    counts = [np.bincount(frame.ravel(), minlength=_GRID_CELLS**2 * _PATTERNS) for frame in bins]
    return np.sqrt(np.array(counts) / (side / _GRID_CELLS) ** 2)


def local_binary_patterns(crops: Array) -> Array:
    """Label each pixel with its pattern, from 0 to 58, as scikit-image's "nri_uniform" does."""
    side = crops.shape[1]
    # Interpolation reads one pixel beyond the radius, to the right and below.
    border = (_RADIUS, _RADIUS + 1)
    bordered = np.pad(crops, [(0, 0), border, border]).astype(float)
    codes = np.zeros(crops.shape, int)
    for bit, angle in enumerate(np.arange(_NEIGHBOURS) * 2 * np.pi / _NEIGHBOURS):
        neighbours = _shift(bordered, _RADIUS * np.cos(angle), _COLUMNS, side)
        neighbours = _shift(neighbours, -_RADIUS * np.sin(angle), _ROWS, side)
        codes |= (neighbours >= crops) << bit
    return _uniform_labels()[codes]


def _shift(bordered: Array, offset_px: float, axis: int, side: int) -> Array:
    """Interpolate linearly at an offset from each pixel along one axis, and drop its border."""
    positions = np.arange(side) + round(offset_px, 5)
    floors = np.floor(positions).astype(int)
    fractions = np.expand_dims(positions - floors, _COLUMNS - axis)
    before = bordered.take(floors + _RADIUS, axis)
    after = bordered.take(floors + _RADIUS + 1, axis)
    return (1 - fractions) * before + fractions * after


def _uniform_labels() -> Array:
    """Build the (256,) table from an 8-bit code to its label.

    A pattern is uniform if its ones form a single run around the circle. No ones is label 0, the
    runs follow by length and rotation, all ones is 57, and every other pattern is 58.
    """
    labels = np.full(2**_NEIGHBOURS, _PATTERNS - 1)
    labels[0] = 0
    labels[-1] = _PATTERNS - 2
    for length in range(1, _NEIGHBOURS):
        for rotation in range(_NEIGHBOURS):
            code = sum(1 << ((bit - rotation) % _NEIGHBOURS) for bit in range(length))
            labels[code] = 1 + (length - 1) * _NEIGHBOURS + rotation
    return labels


def _equalise_histogram(crop: Array) -> Array:
    """Spread a crop's grey levels evenly over 0 to 255. A flat crop is returned as it is."""
    if not np.ptp(crop):
        return crop
    ranks = np.bincount(crop.ravel()).cumsum()[crop]
    return np.rint(255 * (ranks - ranks.min()) / np.ptp(ranks))
