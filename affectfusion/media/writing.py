"""Writing an MP4 file from pictures, with another file's sound."""

from collections.abc import Iterator
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from typing import Any, Self

import av

from affectfusion.core.arrays import Array
from affectfusion.core.atomic import replacing
from affectfusion.media.files import audio_stream, decode, open_container
from affectfusion.media.paths import PICTURES

_CLOCK = Fraction(1, 90_000)
_RATE = 48_000
# FFmpeg 9's own choice of coder can loop for ever where sound follows digital silence.
AAC_OPTIONS = {"aac_coder": "twoloop"}


class VideoWriter:
    """Frames keep the times given. The file appears only if the `with` block succeeds."""

    def __init__(self, path: Path, sound_from: Path) -> None:
        self._path, self._sound_from = path, sound_from
        self._last_pts = -1
        self._sound_s = 0.0

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            draft = stack.enter_context(replacing(self._path))
            self._file = stack.enter_context(av.open(f"file:{draft}", "w", "mp4"))
            self._video: Any = self._file.add_stream("libx264", 30, {"preset": "veryfast"})
            self._video.codec_context.time_base = _CLOCK
            self._sounds: Iterator[tuple[float, float, Any]] = iter(())
            self._audio: Any = None
            if self._sound_from.suffix.lower() not in PICTURES:
                source = stack.enter_context(open_container(self._sound_from))
                if stream := audio_stream(source):
                    self._audio = self._file.add_stream("aac", _RATE, AAC_OPTIONS)
                    self._sounds = self._in_step(decode(source, stream, 0.0, []))
            self._stack = stack.pop_all()
        return self

    def add(self, time_s: float, rgb: Array) -> None:
        if self._last_pts < 0:  # H.264 wants even sides.
            self._video.height, self._video.width = (side + side % 2 for side in rgb.shape[:2])
        frame = av.VideoFrame.from_ndarray(rgb, "rgb24")
        self._last_pts = frame.pts = max(round(time_s / _CLOCK), self._last_pts + 1)
        frame.time_base = _CLOCK
        self._file.mux(self._video.encode(frame))
        self._copy_sound(time_s)

    def __exit__(self, *failure: Any) -> None:
        if failure[0]:
            self._stack.__exit__(*failure)
            return
        with self._stack:
            self._copy_sound(float("inf"))
            for stream in filter(None, (self._video, self._audio)):
                self._file.mux(stream.encode())

    def _copy_sound(self, until_s: float) -> None:
        while self._sound_s <= until_s and (sound := next(self._sounds, None)):
            self._sound_s, _, frame = sound
            self._file.mux(self._audio.encode(frame))

    def _in_step(
        self, sounds: Iterator[tuple[float, float, Any]]
    ) -> Iterator[tuple[float, float, Any]]:
        """The sound as stereo at one rate, stamped so that a late start or a gap stays."""
        form, resampler, position = None, av.AudioResampler(), 0
        for time_s, duration_s, frame in sounds:
            if form != (form := (frame.format.name, frame.layout.name, frame.sample_rate)):
                resampler = av.AudioResampler("fltp", "stereo", _RATE)
            frame.pts = None
            chunks = resampler.resample(frame)
            missing = round(time_s * _RATE) - position
            if missing > _RATE // 25:
                chunks.insert(0, _silence(missing))
            for chunk in chunks:
                chunk.pts, chunk.time_base = position, Fraction(1, _RATE)
                position += chunk.samples
                yield time_s, duration_s, chunk


def _silence(samples: int) -> av.AudioFrame:
    frame = av.AudioFrame("fltp", "stereo", samples)
    frame.sample_rate = _RATE
    for plane in frame.planes:
        plane.update(bytes(plane.buffer_size))
    return frame
