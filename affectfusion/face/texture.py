"""Hand-made descriptions of aligned grey crops of shape (frames, side, side)."""

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.media.pixels import reduced

_GRID, _PATTERNS = 6, 59
_POINTS, _RADIUS = 8, 2


def thumbnails(crops: Array, side: int) -> Array:
    """Each crop at `side` pixels, which must divide its own, with an even histogram from 0 to 1."""
    small = (reduced(crop, len(crop) // side) for crop in crops)
    return np.array([_equalised(crop) for crop in small], np.float32) / 255


def lbp_histograms(crops: Array) -> Array:
    """Uniform local binary patterns over a 6x6 grid, as (frames, 2124) roots of shares."""
    side = crops.shape[1]
    band = np.arange(side) * _GRID // side
    bins = (band[:, None] * _GRID + band) * _PATTERNS + local_binary_patterns(crops)
    counts = [np.bincount(own.ravel(), None, _GRID**2 * _PATTERNS) for own in bins]
    return np.sqrt(np.array(counts) / (side / _GRID) ** 2)


def local_binary_patterns(crops: Array) -> Array:
    """Each pixel's pattern from 0 to 58, numbered as scikit-image's "nri_uniform" are."""
    padded = np.pad(crops, [(0, 0), *2 * [(_RADIUS, _RADIUS + 1)]]).astype(float)

    def shifted(pictures: Array, by: float, axis: int) -> Array:
        places = np.arange(crops.shape[1]) + round(by, 5)
        first = np.floor(places).astype(int)
        share = np.expand_dims(places - first, 2 - axis)
        before, after = (pictures.take(first + _RADIUS + step, axis) for step in (0, 1))
        return (1 - share) * before + share * after

    codes = np.zeros(crops.shape, int)
    for bit, angle in enumerate(np.arange(_POINTS) * 2 * np.pi / _POINTS):
        around = shifted(shifted(padded, _RADIUS * np.cos(angle), 2), -_RADIUS * np.sin(angle), 1)
        codes |= (around >= crops) << bit
    # A uniform pattern has a single run of ones around its circle.
    numbers = np.full(2**_POINTS, _PATTERNS - 1)
    numbers[[0, -1]] = 0, _PATTERNS - 2
    for number in range(_POINTS * (_POINTS - 1)):
        length, turn = divmod(number, _POINTS)
        numbers[sum(1 << (bit - turn) % _POINTS for bit in range(length + 1))] = number + 1
    return numbers[codes]


def _equalised(crop: Array) -> Array:
    below = np.bincount(crop.ravel()).cumsum()[crop]
    return np.rint(255 * (below - below.min()) / np.ptp(below)) if np.ptp(crop) else crop
