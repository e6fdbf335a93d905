"""One microphone out of several that share a file."""

import math
from collections.abc import Iterator

import numpy as np

from affectfusion.arrays import Array
from affectfusion.media.events import SAMPLE_RATE, Sound

_BLEED_POWER_RATIO = 10.0
_RELEASE_S = 0.25


def isolate(chunks: Iterator[tuple[float, Array]], channel: int) -> Iterator[Sound]:
    """One channel of (time, (channels, n)) chunks, muted while it only overhears another.

    It overhears when some other channel is 10 dB louder.
    """
    power = np.zeros(1)
    for time_s, planes in chunks:
        decay = math.exp(-planes.shape[1] / SAMPLE_RATE / _RELEASE_S)
        held = power * decay if len(power) == len(planes) else 0
        power = np.maximum(held, np.square(planes).mean(axis=1))
        if channel < len(planes) and power[channel] * _BLEED_POWER_RATIO >= power.max():
            yield Sound(time_s, planes[channel])
        else:
            yield Sound(time_s, np.zeros_like(planes[0]))
