"""From a file's channels to one sound."""

import heapq
import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.media.events import SAMPLE_RATE, Sound
from affectfusion.media.resampling import BLOCK, Chunk

_BLEED_POWER_RATIO = 10.0
_RELEASE_S = 0.25
# A surround mix has its dialogue in the centre, and music and effects around it. No channel is
# dropped, since a recorder may store six microphones under these names.
_CENTRE, _SURROUND_GAINS, _BEHIND = "FC", {"FC": 1.0, "FL": 0.5, "FR": 0.5, "LFE": 0.1}, 0.3


def mix(chunks: Iterator[Chunk]) -> Iterator[Sound]:
    """The mean, or a downmix of surround sound. A channel wired the wrong way round is turned
    over, or it would cancel."""
    products = np.zeros((1, 1))
    for time_s, planes, layout in chunks:
        if len(planes) == 1:
            yield Sound(time_s, planes[0])
            continue
        products = planes @ planes.T + (products if len(products) == len(planes) else 0)
        powers = products.diagonal()
        opposed = products[powers.argmax()] < -0.5 * np.sqrt(powers * powers.max())
        aligned = np.where(opposed[:, None], -planes, planes)
        if _CENTRE in layout:
            gains = np.array([_SURROUND_GAINS.get(name, _BEHIND) for name in layout], np.float32)
            yield Sound(time_s, gains @ aligned)
        else:
            yield Sound(time_s, aligned.mean(axis=0))


def isolate(chunks: Iterator[Chunk]) -> Iterator[Sound]:
    """Each channel by itself, muted while it only overhears another.

    It overhears when some other channel is 10 dB louder.
    """
    power = np.zeros(1)
    for time_s, planes, _ in chunks:
        decay = math.exp(-planes.shape[1] / SAMPLE_RATE / _RELEASE_S)
        held = power * decay if len(power) == len(planes) else 0
        power = np.maximum(held, np.square(planes).mean(axis=1))
        own = planes * (power * _BLEED_POWER_RATIO >= power.max())[:, None]
        yield from (Sound(time_s, samples, channel) for channel, samples in enumerate(own, 1))


def side_by_side(tracks: Sequence[Iterator[Sound]]) -> Iterator[Chunk]:
    """Several tracks as the channels of one. Each moves by less than a block."""

    def placed(row: int) -> Iterator[tuple[int, int, Array]]:
        for sound in tracks[row]:
            yield math.floor(sound.time_s * SAMPLE_RATE / BLOCK + 0.499), row, sound.samples

    blocks = heapq.merge(*map(placed, range(len(tracks))), key=itemgetter(0))
    for place, together in groupby(blocks, key=itemgetter(0)):
        planes = np.zeros((len(tracks), BLOCK), np.float32)
        for _, row, samples in together:
            planes[row, : len(samples)] = samples
        yield Chunk(place * BLOCK / SAMPLE_RATE, planes)
