"""Encode frames to an MP4 file (H.264 and AAC), muxed with another file's audio."""

import math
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
from affectfusion.media.recording import as_medium
from affectfusion.media.resampling import audio_format

# The unit of the video's PTS, in seconds.
_VIDEO_TIME_BASE = Fraction(1, 90_000)
# The sample rate of the written audio, in hertz.
_AUDIO_RATE = 48_000
_DEFAULT_X264_OPTIONS = {"preset": "veryfast"}
# With AVX-512, x264 would otherwise write other bytes each time.
_DETERMINISTIC_X264_OPTIONS = {"x264-params": "cpu-independent=1"}
# FFmpeg's codes for BT.709 colour and limited range. Without these tags, players guess differently.
_BT709 = 1
_LIMITED_RANGE = 1
# A frame whose aspect ratio differs from the video's by more than this share is letterboxed.
_ASPECT_RATIO_TOLERANCE = 0.02
# FFmpeg 9's default AAC coder can loop for ever where sound follows digital silence.
AAC_OPTIONS = {"aac_coder": "twoloop"}


class VideoWriter:
    """A context manager that writes an MP4 file with a variable frame rate.

    Parameters
    ----------
    path
        Where to write.
    sound_from
        The file whose audio is transcoded into it. If that has none, neither has the output.
    audio_stream
        The number of that file's audio stream, counted from 1, or None for the default one.
    encoding
        x264's options, or None for a file without video.
    """

    def __init__(
        self,
        path: Path,
        sound_from: Path | Medium,
        audio_stream: int | None = None,
        encoding: Mapping[str, str] | None = _DEFAULT_X264_OPTIONS,
    ) -> None:
        self._path = path
        self._audio_source = as_medium(sound_from)
        self._source_stream_number = audio_stream
        self._encoding = encoding
        self._last_pts = -1
        self._audio_written_s = 0.0

    def __enter__(self) -> Self:
        self._container = av.open(f"file:{self._path}", "w", "mp4")
        self._video: Any = None
        if self._encoding:
            options = {**self._encoding, **_DETERMINISTIC_X264_OPTIONS}
            self._video = self._container.add_stream("libx264", 30, options)
            codec = self._video.codec_context
            codec.time_base = _VIDEO_TIME_BASE
            codec.color_range = _LIMITED_RANGE
            codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
        self._audio_frames: Iterator[tuple[float, Any]] = iter(())
        self._audio: Any = None
        source = self._audio_source
        if isinstance(source, MediaFile) and source.audio_streams():
            self._audio = self._container.add_stream("aac", _AUDIO_RATE, AAC_OPTIONS)
            decoded = source.decode_audio(0.0, [], self._source_stream_number)
            self._audio_frames = _resample_for_encoder(decoded)
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        with self._container:
            if error_type:
                return
            self.write_audio(math.inf)
            for stream in (self._video, self._audio):
                if stream:
                    self._container.mux(stream.encode())  # This flushes the encoder.

    def add(self, time_s: float, rgb: Array) -> None:
        """Write a frame, and the audio up to its time.

        Parameters
        ----------
        time_s
            When the frame is shown, in seconds.
        rgb : (height, width, 3) array
            The first frame sets the video's size, and later ones are scaled to it.
        """
        codec = self._video.codec_context
        height, width = rgb.shape[:2]
        if self._last_pts < 0:  # H.264 with 4:2:0 chroma needs even sides.
            codec.height, codec.width = height + height % 2, width + width % 2
        size = codec.width, codec.height
        # The aspect ratio changes when a phone is turned while it records.
        if abs(width * codec.height / (height * codec.width) - 1) > _ASPECT_RATIO_TOLERANCE:
            rgb = np.asarray(ImageOps.pad(Image.fromarray(rgb), size))
        frame = av.VideoFrame.from_ndarray(rgb, "rgb24").reformat(
            *size, "yuv420p", dst_colorspace="ITU709", dst_color_range="MPEG"
        )
        self._last_pts = frame.pts = max(round(time_s / _VIDEO_TIME_BASE), self._last_pts + 1)
        frame.time_base = _VIDEO_TIME_BASE
        self._container.mux(self._video.encode(frame))
        self.write_audio(time_s)

    def write_audio(self, until_s: float) -> bool:
        """Write the audio up to a time in seconds, and return whether it lasts beyond that."""
        while self._audio_written_s <= until_s:
            timed_frame = next(self._audio_frames, None)
            if timed_frame is None:
                return False
            self._audio_written_s, frame = timed_frame
            self._container.mux(self._audio.encode(frame))
        return True


def _resample_for_encoder(frames: Iterator[tuple[float, Any]]) -> Iterator[tuple[float, Any]]:
    """Convert (time, frame) pairs to 48 kHz stereo, filling a late start or a gap with silence."""
    input_format = None
    resampler = av.AudioResampler()
    pts = 0
    for time_s, frame in frames:
        if audio_format(frame) != input_format:
            input_format = audio_format(frame)
            resampler = av.AudioResampler("fltp", "stereo", _AUDIO_RATE)
        frame.pts = None
        gap_samples = round(time_s * _AUDIO_RATE) - pts
        padding = _silence(gap_samples) if gap_samples > JITTER_S * _AUDIO_RATE else ()
        for output in chain(padding, resampler.resample(frame)):
            output.pts, output.time_base = pts, Fraction(1, _AUDIO_RATE)
            pts += output.samples
            yield time_s, output


def _silence(samples: int) -> Iterator[av.AudioFrame]:
    """Yield this many silent samples, in frames of at most a second."""
    for start in range(0, samples, _AUDIO_RATE):
        frame = av.AudioFrame("fltp", "stereo", min(samples - start, _AUDIO_RATE))
        frame.sample_rate = _AUDIO_RATE
        for plane in frame.planes:
            plane.update(bytes(plane.buffer_size))
        yield frame
