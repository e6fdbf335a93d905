"""Writing an MP4 file from pictures, with another file's sound."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any, Self

import av
import numpy as np
from PIL import Image, ImageOps

from affectfusion.core.arrays import Array
from affectfusion.media.events import JITTER_S
from affectfusion.media.files import MediaFile
from affectfusion.media.medium import Medium
from affectfusion.media.recording import medium_of

_CLOCK = Fraction(1, 90_000)
_RATE = 48_000
_ENCODING = {"preset": "veryfast"}
# With AVX-512, x264 would otherwise write other bytes each time.
_REPEATABLE = {"x264-params": "cpu-independent=1"}
# FFmpeg's numbers for the colours that players expect. Untagged, each guesses differently.
_BT709 = _LIMITED = 1
# FFmpeg 9's own choice of coder can loop for ever where sound follows digital silence.
AAC_OPTIONS = {"aac_coder": "twoloop"}


class VideoWriter:
    """Frames keep the times given, and the sound is that of `sound_from`'s `track`. Without an
    `encoding`, which is options for x264, there is no picture."""

    def __init__(
        self,
        path: Path,
        sound_from: Path | Medium,
        track: int | None = None,
        encoding: Mapping[str, str] | None = _ENCODING,
    ) -> None:
        self._path, self._sound_from, self._track = path, medium_of(sound_from), track
        self._encoding = encoding
        self._last_pts = -1
        self._sound_s = 0.0

    def __enter__(self) -> Self:
        self._file = av.open(f"file:{self._path}", "w", "mp4")
        self._video: Any = None
        if self._encoding:
            self._video = self._file.add_stream("libx264", 30, {**self._encoding, **_REPEATABLE})
            codec = self._video.codec_context
            codec.time_base, codec.color_range = _CLOCK, _LIMITED
            codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
        self._sounds: Iterator[tuple[float, Any]] = iter(())
        self._audio: Any = None
        if isinstance(self._sound_from, MediaFile) and self._sound_from.tracks():
            self._audio = self._file.add_stream("aac", _RATE, AAC_OPTIONS)
            self._sounds = _in_step(self._sound_from.sound_frames(0.0, [], self._track))
        return self

    def add(self, time_s: float, rgb: Array) -> None:
        codec = self._video.codec_context
        if self._last_pts < 0:  # H.264 wants even sides.
            codec.height, codec.width = (side + side % 2 for side in rgb.shape[:2])
        size = codec.width, codec.height
        if abs(rgb.shape[1] * size[1] / (rgb.shape[0] * size[0]) - 1) > 0.02:  # A phone was turned.
            rgb = np.asarray(ImageOps.pad(Image.fromarray(rgb), size))
        frame = av.VideoFrame.from_ndarray(rgb, "rgb24").reformat(
            *size, "yuv420p", dst_colorspace="ITU709", dst_color_range="MPEG"
        )
        self._last_pts = frame.pts = max(round(time_s / _CLOCK), self._last_pts + 1)
        frame.time_base = _CLOCK
        self._file.mux(self._video.encode(frame))
        self.add_sound(time_s)

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        with self._file:
            if not failure:
                self.add_sound(float("inf"))
                for stream in filter(None, (self._video, self._audio)):
                    self._file.mux(stream.encode())

    def add_sound(self, until_s: float) -> bool:
        """Whether any is left after that."""
        while self._sound_s <= until_s and (sound := next(self._sounds, None)):
            self._sound_s, frame = sound
            self._file.mux(self._audio.encode(frame))
        return self._sound_s > until_s


def _in_step(sounds: Iterator[tuple[float, Any]]) -> Iterator[tuple[float, Any]]:
    """The sound as stereo at one rate, stamped so that a late start or a gap stays."""
    form, resampler, position = None, av.AudioResampler(), 0
    for time_s, frame in sounds:
        if form != (form := (frame.format.name, frame.layout.name, frame.sample_rate)):
            resampler = av.AudioResampler("fltp", "stereo", _RATE)
        frame.pts = None
        missing = round(time_s * _RATE) - position
        gap = range(missing if missing > JITTER_S * _RATE else 0, 0, -_RATE)
        for chunk in chain((_silence(min(left, _RATE)) for left in gap), resampler.resample(frame)):
            chunk.pts, chunk.time_base = position, Fraction(1, _RATE)
            position += chunk.samples
            yield time_s, chunk


def _silence(samples: int) -> av.AudioFrame:
    frame = av.AudioFrame("fltp", "stereo", samples)
    frame.sample_rate = _RATE
    for plane in frame.planes:
        plane.update(bytes(plane.buffer_size))
    return frame
