"""A recording that is already in memory."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sized
from functools import partial
from itertools import count
from numbers import Real
from typing import Any

import av
import numpy as np
from numpy.typing import ArrayLike

from affectfusion.core.arrays import Array
from affectfusion.core.errors import UsageError
from affectfusion.media.events import Frame
from affectfusion.media.faults import Fault
from affectfusion.media.medium import Medium
from affectfusion.media.pictures import as_rgb
from affectfusion.media.resampling import Chunk, resampled

MAX_CHANNELS = 64
# Up to so many arrays of one length in a list might be channels, as those of 7.1 are.
_MOST_LISTED_CHANNELS = 8
_RATES = (4_000, 768_000)
_LONGEST_STEP_S, _LATEST_START_S = 10, 3600
# Each integer type's silence, and its full scale.
_SCALES = {"uint8": (128, 2**7), "int8": (0, 2**7), "int16": (0, 2**15), "int32": (0, 2**31)}


class Arrays(Medium):
    """Sound, frames or both, which score as their file would. Both begin at time 0.

    `audio` has shape (samples,), (samples, channels) or (channels, samples), and holds integers
    of up to 32 bits, or floats from -1 to 1. A list of arrays is chunks, one after another.
    `frames` are RGB or grey arrays, or PIL images. They come `fps` times a second, or at `times` in
    seconds. A generator of frames keeps memory flat, and serves once. `name` is the results'
    `file`.
    """

    def __init__(
        self,
        *,
        audio: ArrayLike | Iterable[ArrayLike] | None = None,
        sample_rate: int | None = None,
        frames: Iterable[Any] | None = None,
        fps: float | None = None,
        times: ArrayLike | None = None,
        name: str = "arrays",
    ) -> None:
        if audio is None and frames is None:
            raise UsageError("Arrays needs audio, frames or both.")
        self.name = str(name)
        self._audio = None if audio is None else _checked_audio(_joined(audio))
        self._rate = 0 if audio is None else _checked_rate(sample_rate)
        self._frames, self._spent = frames, False
        self._fps, self._times = fps, None if times is None else _checked_times(times)
        if frames is not None:
            self._check_frames()

    def read_frames(
        self, start_s: float, faults: list[Fault], fps: float | None = None
    ) -> Iterator[Frame]:
        if self._frames is None:
            return
        if self._spent:
            raise UsageError("these frames are a generator that has been read. Give a list.")
        self._spent = isinstance(self._frames, Iterator)
        timing = self._timing()
        for picture in self._frames:
            if not (when := next(timing, None)):
                raise UsageError("there are more frames than times.")
            # A generator may fill the same buffer again while this frame waits its turn.
            kept = picture.copy() if self._spent and isinstance(picture, np.ndarray) else picture
            yield Frame(*when, partial(as_rgb, kept))
        if self._times is not None and next(timing, None):
            raise UsageError("there are more times than frames.")

    def read_sound(
        self, start_s: float, faults: list[Fault], track: int | None = None
    ) -> Iterator[Chunk]:
        return resampled(self._seconds(self._audio)) if self._audio is not None else iter(())

    def tracks(self) -> dict[int, int]:
        return {} if self._audio is None else {1: self._audio.shape[1]}

    def stated_duration_s(self) -> float:
        if self._audio is not None:
            return len(self._audio) / self._rate
        if self._fps:
            return len(self._frames) / self._fps if isinstance(self._frames, Sized) else 0.0
        return max(self._times or [0.0])

    def _seconds(self, audio: Array) -> Iterator[tuple[float, av.AudioFrame]]:
        silence, scale = _SCALES.get(audio.dtype.name, (0, 1))
        form, dtype = ("dbl", "float64") if audio.itemsize > 4 else ("flt", "float32")
        layout = f"{audio.shape[1]} channels"
        for start in range(0, len(audio), self._rate):
            samples = (audio[start : start + self._rate].astype(dtype) - silence) / scale
            frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), form, layout)
            frame.sample_rate = self._rate
            yield start / self._rate, frame

    def _timing(self) -> Iterator[tuple[float, float]]:
        """Each frame's time and duration. The last lasts as long as the one before it."""
        if self._fps:
            return ((index / self._fps, 1 / self._fps) for index in count())
        steps = np.diff(self._times or []).tolist()
        return zip(self._times or [], [*steps, *(steps[-1:] or [0.0])], strict=False)

    def _check_frames(self) -> None:
        frames, fps, times = self._frames, self._fps, self._times
        if (fps is None) == (times is None):
            raise UsageError("frames need either fps, or times in seconds.")
        if times is None and not (isinstance(fps, Real) and 1 / _LONGEST_STEP_S <= fps < math.inf):
            raise UsageError(f"fps must be {1 / _LONGEST_STEP_S} or more, not {fps!r}.")
        self._fps = fps and float(fps)
        shape = getattr(frames, "shape", ())
        if not isinstance(frames, Iterable) or len(shape) == 2 or shape[2:] in ((3,), (4,)):
            raise UsageError("frames takes several pictures. One is scored as it is: score(rgb).")
        if times is not None and isinstance(frames, Sized) and len(frames) != len(times):
            raise UsageError(f"there are {len(frames)} frames, but {len(times)} times.")


def _checked_rate(rate: Any) -> int:
    if not (isinstance(rate, Real) and _RATES[0] <= float(rate) <= _RATES[1]):
        raise UsageError(f"audio needs its sample_rate in hertz, such as 48000, not {rate!r}.")
    return round(float(rate))


def _joined(audio: Any) -> Array:
    """Chunks as one array. Anything else, such as a list of samples, as NumPy reads it."""
    chunks = list(audio) if isinstance(audio, Iterator | deque) else audio
    if not (isinstance(chunks, list | tuple) and chunks and np.size(chunks[0]) > MAX_CHANNELS):
        return np.asarray(chunks)
    first, *_ = chunks = [np.asarray(chunk) for chunk in chunks]
    alike = {chunk.shape for chunk in chunks} == {(len(first),)}
    if alike and 1 < len(chunks) <= _MOST_LISTED_CHANNELS:
        raise UsageError(
            f"a list of {len(chunks)} arrays of one length may be channels or chunks. Give "
            "np.stack(audio) for channels, or np.concatenate(audio) for chunks."
        )
    if len({chunk.dtype.kind == "f" or chunk.dtype for chunk in chunks}) > 1:
        raise UsageError("the chunks of audio are of several types, with different full scales.")
    try:
        return np.concatenate(chunks, axis=int(np.argmax(first.shape)))
    except ValueError as error:
        raise UsageError("the chunks of audio differ in their number of channels.") from error


def _checked_audio(audio: Array) -> Array:
    """As (samples, channels)."""
    given = audio.shape
    audio = audio.reshape(-1, 1) if sum(side > 1 for side in given) <= 1 else audio.squeeze()
    if audio.ndim != 2 or min(audio.shape) > MAX_CHANNELS:
        raise UsageError(
            f"audio of shape {given} is neither (samples,) nor samples of up to {MAX_CHANNELS} "
            "channels."
        )
    if audio.dtype.kind != "f" and audio.dtype.name not in _SCALES:
        raise UsageError(
            f"audio of type {audio.dtype} has no known full scale. Give int16, int32, uint8, or "
            "floats from -1 to 1."
        )
    peak = max(float(audio.max(initial=0)), -float(audio.min(initial=0)))
    if audio.dtype.kind == "f" and 16 < peak < math.inf:
        raise UsageError(
            f"audio as floats runs from -1 to 1, and this reaches {peak:g}. If it was int16, "
            "divide by 32768."
        )
    if (
        audio.dtype.name == "int32"
        and peak <= 2**23
        and (audio[:: len(audio) // 999 + 1] % 2).any()
    ):
        raise UsageError(
            "this int32 audio is all but silent, as 16 or 24 bits are in a wider type. Give it as "
            "floats from -1 to 1."
        )
    return audio.T if audio.shape[1] > len(audio) > 0 else audio


def _checked_times(times: ArrayLike) -> list[float]:
    seconds = np.asarray(times)
    usable = seconds.ndim == 1 and seconds.dtype.kind in "uif" and np.isfinite(seconds).all()
    if not usable or (seconds < 0).any() or (seconds[1:] <= seconds[:-1]).any():
        raise UsageError("times must be a list of rising numbers of seconds, from 0 or later.")
    if len(seconds) > 1 and np.median(np.diff(seconds)) > _LONGEST_STEP_S:
        raise UsageError(f"times are over {_LONGEST_STEP_S} apart. Are they milliseconds?")
    if len(seconds) and seconds[0] > _LATEST_START_S:
        raise UsageError("times count from the recording's start, not the clock's. Subtract that.")
    return seconds.astype(float).tolist()
