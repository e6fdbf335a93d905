"""Any sound as chunks of one size at `SAMPLE_RATE`, however it was cut up before."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import av
import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.media.events import JITTER_S, SAMPLE_RATE

BLOCK = 320
# Long ones cost less, and the speech detector is much quicker at several ticks in a row.
_CHUNK = 16 * BLOCK
# A channel's mean is a DC offset if it is this many of the channel's deviations. That of speech
# is far smaller, so a clean recording's samples stay as they are.
_OFFSET_DEVIATIONS = 0.5


class Chunk(NamedTuple):
    """Samples of shape (channels, n), or (n,), and FFmpeg's names for the channels."""

    time_s: float
    samples: Array
    layout: tuple[str, ...] = ()


def resampled(frames: Iterable[tuple[float, av.AudioFrame]]) -> Iterator[Chunk]:
    """From timed frames to chunks without a DC offset."""
    run = None
    for time_s, frame in frames:
        if not (run and run.continues(time_s, frame)):
            yield from run.push(None) if run else ()
            run = _Run(time_s, frame)
        yield from run.push(frame)
    yield from run.push(None) if run else ()


def in_blocks(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    """The same, in pieces as short as a microphone's."""
    for time_s, samples, layout in chunks:
        for start in range(0, samples.shape[-1], BLOCK):
            yield Chunk(time_s + start / SAMPLE_RATE, samples[..., start : start + BLOCK], layout)


class _Run:
    """Sound without a gap, and of one form. Call recordings change rate and layout midway."""

    def __init__(self, start_s: float, first: av.AudioFrame) -> None:
        self._form, self._start_s = _form(first), start_s
        self._resampler = av.AudioResampler("flt", first.layout, SAMPLE_RATE, _CHUNK)
        self._waiting = av.AudioFifo()
        self._taken = self._given = 0
        self._layout = tuple(channel.name for channel in first.layout.channels)
        self._offsets = np.zeros((first.layout.nb_channels, 1), np.float32)

    def continues(self, time_s: float, frame: av.AudioFrame) -> bool:
        expected_s = self._start_s + self._taken / frame.sample_rate
        return _form(frame) == self._form and abs(time_s - expected_s) <= JITTER_S

    def push(self, frame: av.AudioFrame | None) -> Iterator[Chunk]:
        """None ends the run."""
        if frame:
            frame.pts = None
            self._taken += frame.samples
            self._waiting.write(frame)
            if self._waiting.samples < _CHUNK:  # Each call of the resampler costs.
                return
        parts = [self._waiting.read()] if self._waiting.samples else []
        for block in chain(*map(self._resampler.resample, parts if frame else [*parts, None])):
            samples = np.nan_to_num(block.to_ndarray(), posinf=0, neginf=0)
            planes = self._centred(samples.reshape(block.samples, -1).T)
            yield Chunk(self._start_s + self._given / SAMPLE_RATE, planes, self._layout)
            self._given += block.samples

    def _centred(self, planes: Array) -> Array:
        """Each channel less its offset, which changes only where it is plainly wrong."""
        rows = np.ascontiguousarray(planes, np.float64)
        means, deviations = rows.mean(axis=1, keepdims=True), rows.std(axis=1, keepdims=True)
        wrong = np.abs(means - self._offsets) > _OFFSET_DEVIATIONS * deviations
        self._offsets[wrong] = means[wrong]
        return planes - self._offsets


def _form(frame: av.AudioFrame) -> tuple[str, str, int]:
    return frame.format.name, frame.layout.name, frame.sample_rate
