"""Downmix audio channels to mono, or keep them apart and gate their crosstalk."""

import heapq
import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.media.events import SAMPLE_RATE, Sound
from affectfusion.media.resampling import BLOCK_SAMPLES, Chunk

# A channel counts as crosstalk while another has this many times its power, which is 10 dB.
_CROSSTALK_POWER_RATIO = 10.0
# The time constant, in seconds, with which the gate's estimate of a channel's power decays.
_RELEASE_S = 0.25
# A channel whose correlation with the loudest one is below this has inverted polarity.
_INVERTED_CORRELATION = -0.5
# FFmpeg's name for the front centre channel. A layout that has it is mixed by `_SURROUND_GAINS`.
_CENTRE = "FC"
# Linear gains by channel. A surround mix has its dialogue in the centre, and music and effects
# around it. No channel is dropped, since a recorder may store six microphones under these names.
_SURROUND_GAINS = {"FC": 1.0, "FL": 0.5, "FR": 0.5, "LFE": 0.1}
# The linear gain of any other channel, such as those at the sides and the back.
_OTHER_GAIN = 0.3


def downmix(chunks: Iterator[Chunk]) -> Iterator[Sound]:
    """Downmix (channels, samples) chunks to mono.

    Surround sound is weighted towards its centre, and other layouts are averaged. A channel with
    inverted polarity is flipped first, or it would cancel the others.
    """
    # The inner product of each pair of channels, over all the audio so far.
    gram = np.zeros((1, 1))
    for time_s, channels, layout in chunks:
        if len(channels) == 1:
            yield Sound(time_s, channels[0])
            continue
        earlier_gram = gram if len(gram) == len(channels) else 0
        gram = channels @ channels.T + earlier_gram
        energies = gram.diagonal()
        loudest = energies.argmax()
        inverted = gram[loudest] < _INVERTED_CORRELATION * np.sqrt(energies * energies.max())
        in_phase = np.where(inverted[:, None], -channels, channels)
        if _CENTRE in layout:
            gains = [_SURROUND_GAINS.get(name, _OTHER_GAIN) for name in layout]
            yield Sound(time_s, np.array(gains, np.float32) @ in_phase)
        else:
            yield Sound(time_s, in_phase.mean(axis=0))


def gate_crosstalk(chunks: Iterator[Chunk]) -> Iterator[Sound]:
    """Yield each channel of each chunk by itself, muted while another is over 10 dB louder.

    With a microphone for each person, a channel that much quieter only picks up someone else.
    Each channel's power is followed with an instant attack and an exponential release.
    """
    powers = np.zeros(1)
    for time_s, channels, _ in chunks:
        decay = math.exp(-channels.shape[1] / SAMPLE_RATE / _RELEASE_S)
        decayed_powers = powers * decay if len(powers) == len(channels) else 0
        powers = np.maximum(decayed_powers, np.square(channels).mean(axis=1))
        is_open = powers * _CROSSTALK_POWER_RATIO >= powers.max()
        for channel, samples in enumerate(channels * is_open[:, None], 1):
            yield Sound(time_s, samples, channel)


def merge_streams(streams: Sequence[Iterator[Sound]]) -> Iterator[Chunk]:
    """Merge mono audio streams into the channels of one.

    Parameters
    ----------
    streams
        Each in blocks of at most `BLOCK_SAMPLES`.

    Yields
    ------
    Chunk
        (streams, `BLOCK_SAMPLES`) samples, silent where a stream has none. The blocks are snapped
        to a common grid, which moves each by up to half a block.
    """

    def snap_to_grid(channel: int) -> Iterator[tuple[int, int, Array]]:
        for sound in streams[channel]:
            # With 0.5, floating-point noise would round blocks that lie exactly halfway up or down.
            block_index = math.floor(sound.time_s * SAMPLE_RATE / BLOCK_SAMPLES + 0.499)
            yield block_index, channel, sound.samples

    by_block_index = itemgetter(0)
    blocks = heapq.merge(*map(snap_to_grid, range(len(streams))), key=by_block_index)
    for block_index, simultaneous in groupby(blocks, key=by_block_index):
        channels = np.zeros((len(streams), BLOCK_SAMPLES), np.float32)
        for _, channel, samples in simultaneous:
            channels[channel, : len(samples)] = samples
        yield Chunk(block_index * BLOCK_SAMPLES / SAMPLE_RATE, channels)
