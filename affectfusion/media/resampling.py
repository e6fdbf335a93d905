"""Resample audio to `SAMPLE_RATE`, in chunks of a fixed size, whatever the codec's frame size."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import av
import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.media.events import JITTER_S, SAMPLE_RATE

# The samples in a block, which is 20 ms, as a microphone delivers it.
BLOCK_SAMPLES = 320
# The samples in a chunk. Long ones cost less, and the VAD is much faster on many frames at once.
_CHUNK_SAMPLES = 16 * BLOCK_SAMPLES
# A channel's mean is a DC offset if it exceeds this many of the channel's standard deviations. The
# mean of speech is far smaller, so a clean recording's samples stay as they are.
_DC_OFFSET_DEVIATIONS = 0.5


class Chunk(NamedTuple):
    """A chunk of audio at `SAMPLE_RATE`, with its channels still apart.

    Attributes
    ----------
    time_s
        The time of its first sample, in seconds.
    samples : (channels, samples) or (samples,) array
    layout
        FFmpeg's name for each channel, such as "FL", where that is known.
    """

    time_s: float
    samples: Array
    layout: tuple[str, ...] = ()


def resample(frames: Iterable[tuple[float, av.AudioFrame]]) -> Iterator[Chunk]:
    """Resample decoded audio, and remove any DC offset.

    Parameters
    ----------
    frames
        Pairs of a time in seconds and a frame. They may have gaps, and change their format.

    Yields
    ------
    Chunk
        (channels, samples) of float32. A chunk is shorter only before a gap, a change or the end.
    """
    run = None
    for time_s, frame in frames:
        if run is None or not run.is_continued_by(time_s, frame):
            if run is not None:
                yield from run.flush()
            run = _ContiguousRun(time_s, frame)
        yield from run.push(frame)
    if run is not None:
        yield from run.flush()


def split_into_blocks(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    """Split chunks into blocks of at most `BLOCK_SAMPLES`."""
    for time_s, samples, layout in chunks:
        for start in range(0, samples.shape[-1], BLOCK_SAMPLES):
            block = samples[..., start : start + BLOCK_SAMPLES]
            yield Chunk(time_s + start / SAMPLE_RATE, block, layout)


def audio_format(frame: av.AudioFrame) -> tuple[str, str, int]:
    """Return a frame's sample format, channel layout and rate, which a resampler is bound to."""
    return frame.format.name, frame.layout.name, frame.sample_rate


class _ContiguousRun:
    """The resampler for audio of one format without a gap.

    A file may have several runs: recordings of video calls change their rate and layout midway.
    """

    def __init__(self, start_s: float, first: av.AudioFrame) -> None:
        self._start_s = start_s
        self._format = audio_format(first)
        self._layout = tuple(channel.name for channel in first.layout.channels)
        self._resampler = av.AudioResampler("flt", first.layout, SAMPLE_RATE, _CHUNK_SAMPLES)
        self._fifo = av.AudioFifo()
        self._input_samples = 0
        self._output_samples = 0
        self._dc_offsets = np.zeros((first.layout.nb_channels, 1), np.float32)

    def is_continued_by(self, time_s: float, frame: av.AudioFrame) -> bool:
        expected_s = self._start_s + self._input_samples / frame.sample_rate
        return audio_format(frame) == self._format and abs(time_s - expected_s) <= JITTER_S

    def push(self, frame: av.AudioFrame) -> Iterator[Chunk]:
        frame.pts = None
        self._input_samples += frame.samples
        self._fifo.write(frame)
        # Frames are gathered first, since each call of the resampler has a fixed cost.
        if self._fifo.samples >= _CHUNK_SAMPLES:
            yield from self._resample(self._fifo.read())

    def flush(self) -> Iterator[Chunk]:
        if self._fifo.samples:
            yield from self._resample(self._fifo.read())
        yield from self._resample(None)

    def _resample(self, frame: av.AudioFrame | None) -> Iterator[Chunk]:
        """Yield the chunks that a frame completes. None flushes the resampler."""
        for resampled in self._resampler.resample(frame):
            interleaved = np.nan_to_num(resampled.to_ndarray(), posinf=0, neginf=0)
            channels = self._remove_dc_offset(interleaved.reshape(resampled.samples, -1).T)
            yield Chunk(self._start_s + self._output_samples / SAMPLE_RATE, channels, self._layout)
            self._output_samples += resampled.samples

    def _remove_dc_offset(self, channels: Array) -> Array:
        """Subtract each channel's stored offset, first resetting it if the mean is far from it."""
        rows = np.ascontiguousarray(channels, np.float64)
        means, deviations = rows.mean(axis=1, keepdims=True), rows.std(axis=1, keepdims=True)
        outdated = np.abs(means - self._dc_offsets) > _DC_OFFSET_DEVIATIONS * deviations
        self._dc_offsets[outdated] = means[outdated]
        return channels - self._dc_offsets
