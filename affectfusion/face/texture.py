"""Hand-made descriptions of aligned grey crops of shape (frames, side, side)."""

import cv2
import numpy as np

from affectfusion.arrays import Array

_GRID, _PATTERNS = 6, 59


def thumbnails(crops: Array, side: int) -> Array:
    """Each crop at `side` pixels with an even histogram, from 0 to 1."""
    small = (cv2.resize(crop, (side, side), interpolation=cv2.INTER_AREA) for crop in crops)
    return np.array([cv2.equalizeHist(crop) for crop in small], np.float32) / 255


def lbp_histograms(crops: Array) -> Array:
    """Uniform local binary patterns over a 6x6 grid, as (frames, 2124) roots of shares."""
    from skimage.feature import local_binary_pattern

    side = crops.shape[1]
    band = np.arange(side) * _GRID // side
    first_bin = (band[:, None] * _GRID + band) * _PATTERNS
    codes = (local_binary_pattern(crop, 8, 2, "nri_uniform").astype(int) for crop in crops)
    counts = [np.bincount((first_bin + own).ravel(), None, _GRID**2 * _PATTERNS) for own in codes]
    return np.sqrt(np.array(counts) / (side / _GRID) ** 2)
