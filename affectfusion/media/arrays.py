"""A recording that is already in memory, as arrays of audio samples and video frames."""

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
from affectfusion.media.resampling import Chunk, resample

# The most channels that audio may have. A longer axis is assumed to be time.
MAX_CHANNELS = 64
# A list of up to this many arrays of one length might be channels, as 7.1 has eight.
_MAX_AMBIGUOUS_ARRAYS = 8
# The range of plausible sample rates, in hertz.
_MIN_SAMPLE_RATE = 4_000
_MAX_SAMPLE_RATE = 768_000
# Frames that are further apart than this, in seconds, were probably timed in milliseconds.
_MAX_FRAME_STEP_S = 10
# A first frame that is later than this, in seconds, was probably timed by the wall clock.
_MAX_START_S = 3600
# Float samples that peak above this are probably integers that were never scaled.
_MAX_FLOAT_PEAK = 16
# For each integer sample type: the value of silence, and the full scale.
_INTEGER_SCALES = {
    "uint8": (128, 2**7),
    "int8": (0, 2**7),
    "int16": (0, 2**15),
    "int32": (0, 2**31),
}


class Arrays(Medium):
    """Audio, frames or both, which give the same results as a file of them would.

    Both begin at time 0, unless `times` starts later.

    Parameters
    ----------
    audio : (samples,), (samples, channels) or (channels, samples) array
        uint8, int8, int16, int32, or floats from -1 to 1. A list of arrays is read as consecutive
        chunks.
    sample_rate
        The audio's rate, in hertz.
    frames
        RGB or grey arrays, or PIL images. A generator keeps memory flat, and can be read once.
    fps
        Frames per second. Frames need either this or `times`.
    times : (frames,) array
        Each frame's time in seconds, rising.
    name
        What the results have in their `file` column.

    Raises
    ------
    UsageError
        If the arrays would probably be misread, such as floats on the scale of int16. Each frame,
        and the length of a generator, is checked only when the frames are read.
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
        self._audio = None if audio is None else _check_audio(_concatenate_chunks(audio))
        self._sample_rate = 0 if audio is None else _check_sample_rate(sample_rate)
        self._frames = frames
        self._generator_consumed = False
        self._fps = fps
        self._times_s = None if times is None else _check_times(times)
        if frames is not None:
            self._check_frames()

    def read_frames(
        self, start_s: float, faults: list[Fault], fps: float | None = None
    ) -> Iterator[Frame]:
        if self._frames is None:
            return
        if self._generator_consumed:
            raise UsageError("these frames are a generator that has been read. Give a list.")
        is_generator = isinstance(self._frames, Iterator)
        self._generator_consumed = is_generator
        timings = self._frame_timings()
        for picture in self._frames:
            timing = next(timings, None)
            if timing is None:
                raise UsageError("there are more frames than times.")
            if is_generator and isinstance(picture, np.ndarray):
                # A generator may fill the same buffer again before this frame is converted.
                picture = picture.copy()
            time_s, duration_s = timing
            yield Frame(time_s, duration_s, partial(as_rgb, picture))
        if self._times_s is not None and next(timings, None):
            raise UsageError("there are more times than frames.")

    def read_sound(
        self, start_s: float, faults: list[Fault], audio_stream: int | None = None
    ) -> Iterator[Chunk]:
        return iter(()) if self._audio is None else resample(self._audio_frames(self._audio))

    def audio_streams(self) -> dict[int, int]:
        return {} if self._audio is None else {1: self._audio.shape[1]}

    def header_duration_s(self) -> float:
        if self._audio is not None:
            return len(self._audio) / self._sample_rate
        if self._fps:
            return len(self._frames) / self._fps if isinstance(self._frames, Sized) else 0.0
        return max(self._times_s or [0.0])

    def _audio_frames(self, audio: Array) -> Iterator[tuple[float, av.AudioFrame]]:
        """Yield (time, frame) for each second of audio, as a decoder would."""
        silence, full_scale = _INTEGER_SCALES.get(audio.dtype.name, (0, 1))
        sample_format, dtype = ("dbl", "float64") if audio.itemsize > 4 else ("flt", "float32")
        layout = f"{audio.shape[1]} channels"
        rate = self._sample_rate
        for start in range(0, len(audio), rate):
            samples = (audio[start : start + rate].astype(dtype) - silence) / full_scale
            frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), sample_format, layout)
            frame.sample_rate = rate
            yield start / rate, frame

    def _frame_timings(self) -> Iterator[tuple[float, float]]:
        """Return each frame's time and duration. The last lasts as long as the one before it."""
        if self._fps:
            return ((index / self._fps, 1 / self._fps) for index in count())
        times_s = self._times_s or []
        durations_s = np.diff(times_s).tolist()
        durations_s.append(durations_s[-1] if durations_s else 0.0)
        return zip(times_s, durations_s, strict=False)

    def _check_frames(self) -> None:
        """Validate the frames against their timing, and convert `_fps` to a float."""
        frames, fps, times_s = self._frames, self._fps, self._times_s
        if (fps is None) == (times_s is None):
            raise UsageError("frames need either fps, or times in seconds.")
        if fps is not None:
            min_fps = 1 / _MAX_FRAME_STEP_S
            if not (isinstance(fps, Real) and min_fps <= fps < math.inf):
                raise UsageError(f"fps must be {min_fps} or more, not {fps!r}.")
            self._fps = float(fps)
        shape = getattr(frames, "shape", ())
        is_single_picture = len(shape) == 2 or shape[2:] in ((3,), (4,))
        if not isinstance(frames, Iterable) or is_single_picture:
            raise UsageError("frames takes several pictures. One is scored as it is: score(rgb).")
        if times_s is not None and isinstance(frames, Sized) and len(frames) != len(times_s):
            raise UsageError(f"there are {len(frames)} frames, but {len(times_s)} times.")


def _check_sample_rate(rate: Any) -> int:
    if not (isinstance(rate, Real) and _MIN_SAMPLE_RATE <= float(rate) <= _MAX_SAMPLE_RATE):
        raise UsageError(f"audio needs its sample_rate in hertz, such as 48000, not {rate!r}.")
    return round(float(rate))


def _concatenate_chunks(audio: Any) -> Array:
    """Join chunks into one array. Anything else, such as a list of samples, is left to NumPy."""
    if isinstance(audio, Iterator | deque):
        audio = list(audio)
    is_chunked = isinstance(audio, list | tuple) and audio and np.size(audio[0]) > MAX_CHANNELS
    if not is_chunked:
        return np.asarray(audio)
    chunks = [np.asarray(chunk) for chunk in audio]
    first = chunks[0]
    might_be_channels = all(chunk.shape == (len(first),) for chunk in chunks)
    if might_be_channels and 1 < len(chunks) <= _MAX_AMBIGUOUS_ARRAYS:
        raise UsageError(
            f"a list of {len(chunks)} arrays of one length may be channels or chunks. Give "
            "np.stack(audio) for channels, or np.concatenate(audio) for chunks."
        )
    # Floats of any width share one full scale, and each integer type has another.
    sample_types = {"float" if chunk.dtype.kind == "f" else str(chunk.dtype) for chunk in chunks}
    if len(sample_types) > 1:
        raise UsageError("the chunks of audio are of several types, with different full scales.")
    time_axis = int(np.argmax(first.shape))
    try:
        return np.concatenate(chunks, axis=time_axis)
    except ValueError as error:
        raise UsageError("the chunks of audio differ in their number of channels.") from error


def _check_audio(audio: Array) -> Array:
    """Validate the audio's shape, type and level, and return it as (samples, channels)."""
    input_shape = audio.shape
    is_mono = sum(length > 1 for length in input_shape) <= 1
    audio = audio.reshape(-1, 1) if is_mono else audio.squeeze()
    if audio.ndim != 2 or min(audio.shape) > MAX_CHANNELS:
        raise UsageError(
            f"audio of shape {input_shape} is neither (samples,) nor samples of up to "
            f"{MAX_CHANNELS} channels."
        )
    if audio.dtype.kind != "f" and audio.dtype.name not in _INTEGER_SCALES:
        raise UsageError(
            f"audio of type {audio.dtype} has no known full scale. Give int16, int32, uint8, or "
            "floats from -1 to 1."
        )
    peak = max(float(audio.max(initial=0)), -float(audio.min(initial=0)))
    if audio.dtype.kind == "f" and _MAX_FLOAT_PEAK < peak < math.inf:
        raise UsageError(
            f"audio as floats runs from -1 to 1, and this reaches {peak:g}. If it was int16, "
            "divide by 32768."
        )
    if audio.dtype.name == "int32" and peak <= 2**23:
        # Quiet audio that was properly shifted up to 32 bits has no odd values.
        excerpt = audio[:: len(audio) // 999 + 1]
        if (excerpt % 2).any():
            raise UsageError(
                "this int32 audio is all but silent, as 16 or 24 bits are in a wider type. Give "
                "it as floats from -1 to 1."
            )
    channels_first = audio.shape[1] > len(audio) > 0
    return audio.T if channels_first else audio


def _check_times(times: ArrayLike) -> list[float]:
    times_s = np.asarray(times)
    is_numeric = times_s.ndim == 1 and times_s.dtype.kind in "uif" and np.isfinite(times_s).all()
    if not is_numeric or (times_s < 0).any() or (times_s[1:] <= times_s[:-1]).any():
        raise UsageError("times must be a list of rising numbers of seconds, from 0 or later.")
    if len(times_s) > 1 and np.median(np.diff(times_s)) > _MAX_FRAME_STEP_S:
        raise UsageError(f"times are over {_MAX_FRAME_STEP_S} apart. Are they milliseconds?")
    if len(times_s) and times_s[0] > _MAX_START_S:
        raise UsageError("times count from the recording's start, not the clock's. Subtract that.")
    return times_s.astype(float).tolist()
