"""High dynamic range video at the usual range, in which the face networks learned.

Unless it is asked, FFmpeg leaves the PQ and HLG curves as they are, which gives a flat picture.
Its own tone mapping costs several times what decoding does, so a table does that here.
"""

from functools import cache

import numpy as np
from PIL import Image

from affectfusion.core.arrays import Array

# The transfer characteristics' numbers in ITU-T H.273.
PQ, HLG = 16, 18
# ITU-R BT.2408's diffuse white in cd/m², and the share of it above which highlights are compressed.
_WHITE, _KNEE = 203.0, 0.75
_GAMMA = 2.4


def tone_mapped(pixels: Array, transfer: int) -> Array:
    """(height, width, 3 or 4) bytes on a `PQ` or `HLG` curve, for a usual display."""
    return np.array(Image.fromarray(pixels).point(_table(transfer) * pixels.shape[2]))


@cache
def _table(transfer: int) -> list[int]:
    signal = np.linspace(0, 1, 256)
    light = (_pq_luminance if transfer == PQ else _hlg_luminance)(signal) / _WHITE
    compressed = _KNEE + (1 - _KNEE) * np.tanh((light - _KNEE) / (1 - _KNEE))
    shown = np.where(light > _KNEE, compressed, light) ** (1 / _GAMMA)
    return (255 * shown).round().astype(int).tolist()


def _pq_luminance(signal: Array) -> Array:
    """The EOTF of ITU-R BT.2100, table 4, in cd/m²."""
    m1, m2, c1, c2, c3 = 2610 / 16384, 2523 / 32, 3424 / 4096, 2413 / 128, 2392 / 128
    power = signal ** (1 / m2)
    return 10_000 * (np.maximum(power - c1, 0) / (c2 - c3 * power)) ** (1 / m1)


def _hlg_luminance(signal: Array) -> Array:
    """That of its table 5, on a display of 1,000 cd/m², for each colour by itself."""
    a, b, c = 0.17883277, 0.28466892, 0.55991073
    scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - c) / a) + b) / 12)
    return 1000 * scene**1.2
