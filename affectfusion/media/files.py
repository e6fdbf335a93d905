"""Video and sound files, by FFmpeg."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from affectfusion.core.arrays import Array
from affectfusion.core.errors import MediaError
from affectfusion.media.content import Content, name_of, require_bytes
from affectfusion.media.events import Frame
from affectfusion.media.medium import Medium
from affectfusion.media.resampling import resampled

MAX_VIDEO_SIDE = 8192
# FFmpeg would show a text file as a film of a terminal.
_TEXT_FORMATS = {"tty", "bin", "idf", "adf", "xbin"}
# These state no length; FFmpeg guesses one from the bit rate.
_GUESSED_LENGTH = {"mp3", "aac", "amr", "mpeg"}
# PyAV 18, the last for Python 3.11, would refuse a file whose title is not UTF-8.
_LENIENT: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__[:3] == "18." else {}


class MediaFile(Medium):
    def __init__(self, content: Content) -> None:
        self._content, self.name = content, name_of(content)

    def read_frames(self, start_s: float, damage: list[str]) -> Iterator[Frame]:
        with open_container(self._content) as container:
            if stream := video_stream(container):
                stretch = float(stream.sample_aspect_ratio or 1)
                reformatter = VideoReformatter()
                for time_s, duration_s, frame in decode(container, stream, start_s, damage):
                    yield Frame(time_s, duration_s, partial(_upright, frame, stretch, reformatter))

    def read_sound(self, start_s: float, damage: list[str]) -> Iterator[tuple[float, Array]]:
        with open_container(self._content) as container:
            if stream := audio_stream(container):
                frames = decode(container, stream, start_s, damage)
                yield from resampled((time_s, frame) for time_s, _, frame in frames)

    def channel_count(self) -> int:
        with open_container(self._content) as container:
            stream = audio_stream(container)
            return stream.channels if stream else 0

    def stated_duration_s(self) -> float:
        try:
            with open_container(self._content) as container:
                return (container.duration or 0) / av.time_base
        except MediaError:
            return 0.0


def open_container(content: Content) -> InputContainer:
    """Open a local video or sound file, or say why it is none."""
    require_bytes(content)
    # The whitelist keeps a playlist from reaching for the network, and someone's upload from
    # reaching for files.
    file, allowed = (
        (f"file:{content}", "file") if isinstance(content, Path) else (content.open(), "none")
    )
    try:
        container = av.open(file, "r", options={"protocol_whitelist": allowed}, **_LENIENT)
    except av.FFmpegError as error:
        raise MediaError(
            f"not a video, sound or picture file, or its header is damaged ({error.strerror})."
        ) from error
    if container.format.name in _TEXT_FORMATS or not (
        audio_stream(container) or video_stream(container)
    ):
        container.close()
        raise MediaError("not a video, sound or picture file: it has no stream to decode.")
    return container


def video_stream(container: InputContainer) -> av.VideoStream | None:
    """The first moving picture, which cover art is not."""
    for stream in container.streams.video:
        if stream.codec_context and not stream.disposition & av.stream.Disposition.attached_pic:
            if max(stream.width, stream.height) > MAX_VIDEO_SIDE:
                raise MediaError(
                    f"the video is {stream.width}x{stream.height}, over the limit of "
                    f"{MAX_VIDEO_SIDE} pixels a side. Scale it down."
                )
            return stream
    return None


def audio_stream(container: InputContainer) -> av.AudioStream | None:
    return next((stream for stream in container.streams.audio if stream.codec_context), None)


def decode(
    container: InputContainer, stream: Any, start_s: float, damage: list[str]
) -> Iterator[tuple[float, float, Any]]:
    """Yield (time, duration, frame). Where the file ends early, add a note to `damage`."""
    origin_s = (container.start_time or 0) / av.time_base
    stream.codec_context.thread_count = 1
    if start_s > 2:
        container.seek(int((origin_s + start_s - 2) / stream.time_base), stream=stream)
    reached_s = next_s = 0.0
    broken = False
    try:
        for packet in container.demux():
            if packet.pts is not None and not packet.is_corrupt:
                end = (packet.pts + (packet.duration or 0)) * packet.time_base
                reached_s = max(reached_s, float(end) - origin_s)
            if packet.stream is not stream:
                continue
            try:
                frames: list[Any] = packet.decode()
            except av.InvalidDataError:
                continue  # Players skip a bad packet too; time stamps keep the rest in place.
            for frame in frames:
                time_s = next_s if frame.time is None else frame.time - origin_s
                if stream.type == "audio":
                    duration_s = frame.samples / frame.sample_rate
                else:
                    duration_s = float(frame.duration * stream.time_base)
                next_s = time_s + duration_s
                yield time_s, duration_s, frame
    except av.FFmpegError:
        broken = True
    reached_s = max(reached_s, next_s)
    stated_s = (container.duration or 0) / av.time_base
    # Matroska and FLV state when they end, other formats how long they last.
    short = reached_s + max(origin_s, 0) < stated_s - 0.5
    if broken or (short and container.format.name not in _GUESSED_LENGTH):
        of = f" of {stated_s:.1f} s" if stated_s else ""
        damage.append(
            f"the file is truncated or damaged: reading stopped at {reached_s:.1f} s{of}."
        )


def _upright(frame: av.VideoFrame, stretch: float, reformatter: VideoReformatter) -> Array:
    """RGB with square pixels, turned as the file's rotation flag asks."""
    width = round(frame.width * stretch)
    rgb = reformatter.reformat(frame, width, frame.height, "rgb24", threads=1).to_ndarray()
    return np.ascontiguousarray(np.rot90(rgb, round(frame.rotation / 90)))
