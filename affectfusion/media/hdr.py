"""Tone mapping from high dynamic range (HDR) to the standard range that the face networks learned.

Unless it is asked, FFmpeg leaves the PQ and HLG curves as they are, which gives a flat picture.
Its own tone mapping costs several times what decoding does, so a lookup table does that here.
"""

from functools import cache

import numpy as np
from PIL import Image

from affectfusion.core.arrays import Array

# ITU-T H.273's codes for the transfer characteristics: perceptual quantiser and hybrid log-gamma.
PQ = 16
HLG = 18
# The luminance of diffuse white in cd/m², from ITU-R BT.2408.
_REFERENCE_WHITE = 203.0
# The share of that white above which highlights are compressed.
_KNEE = 0.75
# The gamma of a display of standard dynamic range.
_GAMMA = 2.4


def tone_map(pixels: Array, transfer: int) -> Array:
    """Map HDR pixels to the standard range, each colour channel by itself.

    Parameters
    ----------
    pixels : (height, width, 3 or 4) array
        Bytes, encoded with the transfer characteristic.
    transfer
        `PQ` or `HLG`.

    Returns
    -------
    array
        Gamma-encoded bytes of the same shape.
    """
    table_per_channel = _lookup_table(transfer) * pixels.shape[2]
    return np.array(Image.fromarray(pixels).point(table_per_channel))


@cache
def _lookup_table(transfer: int) -> list[int]:
    signal = np.linspace(0, 1, 256)
    eotf = _pq_eotf if transfer == PQ else _hlg_eotf
    linear = eotf(signal) / _REFERENCE_WHITE
    compressed = _KNEE + (1 - _KNEE) * np.tanh((linear - _KNEE) / (1 - _KNEE))
    encoded = np.where(linear > _KNEE, compressed, linear) ** (1 / _GAMMA)
    return (255 * encoded).round().astype(int).tolist()


def _pq_eotf(signal: Array) -> Array:
    """Convert a PQ signal from 0 to 1 to cd/m², by ITU-R BT.2100, table 4."""
    m1, m2, c1, c2, c3 = 2610 / 16384, 2523 / 32, 3424 / 4096, 2413 / 128, 2392 / 128
    power = signal ** (1 / m2)
    return 10_000 * (np.maximum(power - c1, 0) / (c2 - c3 * power)) ** (1 / m1)


def _hlg_eotf(signal: Array) -> Array:
    """Convert an HLG signal to cd/m² on a display of 1,000 cd/m², by ITU-R BT.2100, table 5."""
    a, b, c = 0.17883277, 0.28466892, 0.55991073
    scene_light = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - c) / a) + b) / 12)
    return 1000 * scene_light**1.2
