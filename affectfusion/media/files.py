"""Recordings on disk as sources."""

import heapq
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from affectfusion.arrays import Array
from affectfusion.errors import MediaError
from affectfusion.media.channels import isolate, mix
from affectfusion.media.events import SAMPLE_RATE, Event, Frame, Sound
from affectfusion.media.paths import PICTURES
from affectfusion.media.pictures import read_picture

MAX_VIDEO_SIDE = 8192
# FFmpeg would show a text file as a film of a terminal.
_TEXT_FORMATS = {"tty", "bin", "idf", "adf", "xbin"}
# These state no length; FFmpeg guesses one from the bit rate.
_GUESSED_LENGTH = {"mp3", "aac", "amr", "mpeg"}


@dataclass(frozen=True)
class Recording:
    """A video, sound file or picture, iterated as frames and sound in order of time.

    Times count from the start of the file. A file that breaks off yields what it has,
    then raises `MediaError`. `start_s` and `end_s` only spare work: the events cover
    at least that stretch.
    """

    path: Path
    picture: bool = True
    sound: bool = True
    sound_path: Path | None = None
    channel: int | None = None
    start_s: float = 0.0
    end_s: float = math.inf

    def __iter__(self) -> Iterator[Event]:
        if self.path.suffix.lower() in PICTURES:
            _require_content(self.path)
            rgb = read_picture(self.path)
            yield Frame(0.0, 0.0, lambda: rgb)
            return
        # Each stream has its own reader, so a badly interleaved file needs no buffer.
        damage: list[str] = []
        streams: list[Iterator[Event]] = []
        if self.picture:
            streams.append(self._frames(damage))
        if self.sound:
            streams.append(self._sounds(damage))
        for event in heapq.merge(*streams, key=lambda event: event.time_s):
            if event.time_s > self.end_s + 1:
                return
            yield event
        if damage:
            raise MediaError(damage[0])

    def _frames(self, damage: list[str]) -> Iterator[Frame]:
        with open_container(self.path) as container:
            stream = video_stream(container)
            if stream is None:
                return
            stretch = float(stream.sample_aspect_ratio or 1)
            reformatter = VideoReformatter()
            for time_s, duration_s, frame in decode(container, stream, self.start_s, damage):
                yield Frame(time_s, duration_s, partial(_upright, frame, stretch, reformatter))

    def _sounds(self, damage: list[str]) -> Iterator[Sound]:
        with self._sound_container() as container:
            stream = audio_stream(container)
            if stream is None and self.sound_path:
                raise MediaError(f"{self.sound_path} has no sound.")
            if stream is None:
                return
            chunks = _resample(decode(container, stream, self.start_s, damage))
            yield from mix(chunks) if self.channel is None else isolate(chunks, self.channel)

    def _sound_container(self) -> InputContainer:
        if not self.sound_path:
            return open_container(self.path)
        try:
            return open_container(self.sound_path)
        except MediaError as error:
            raise MediaError(f"{self.sound_path}: {error}") from error


def read_sound(path: Path) -> Array:
    """All of a short file's sound at once."""
    chunks = [event.samples for event in Recording(path, picture=False) if isinstance(event, Sound)]
    return np.concatenate([np.zeros(0, np.float32), *chunks])


def open_container(path: Path) -> InputContainer:
    """Open a local video or sound file, or say why it is none."""
    _require_content(path)
    try:
        # The whitelist keeps a playlist from reaching for the network.
        container = av.open(
            f"file:{path}", options={"protocol_whitelist": "file"}, metadata_errors="replace"
        )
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


def channel_count(path: Path) -> int:
    """How many sound channels a file has; 0 without sound."""
    with open_container(path) as container:
        stream = audio_stream(container)
        return stream.channels if stream else 0


def stated_duration_s(path: Path) -> float:
    """The length that the header gives; 0 where it gives none or cannot be read."""
    if path.suffix.lower() in PICTURES:
        return 0.0
    try:
        with open_container(path) as container:
            return (container.duration or 0) / av.time_base
    except MediaError:
        return 0.0


def _require_content(path: Path) -> None:
    try:
        if path.is_dir():
            raise MediaError("the folder holds no video, sound or picture files.")
        with path.open("rb") as file:
            if not file.read(1):
                raise MediaError("the file is empty.")
    except FileNotFoundError as error:
        raise MediaError("no such file or folder.") from error
    except OSError as error:
        raise MediaError(f"the file cannot be opened: {error.strerror}.") from error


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


def _resample(frames: Iterator[tuple[float, float, Any]]) -> Iterator[tuple[float, Array]]:
    """Yield (time, samples of shape (channels, n)) at `SAMPLE_RATE`."""
    form, resampler = None, av.AudioResampler()
    for time_s, _, frame in frames:
        # Call recordings change rate and layout midway, which one resampler refuses.
        if form != (form := (frame.format.name, frame.layout.name, frame.sample_rate)):
            resampler = av.AudioResampler("flt", frame.layout, SAMPLE_RATE)
        frame.pts = None
        for chunk in resampler.resample(frame):
            samples = np.nan_to_num(chunk.to_ndarray(), posinf=0, neginf=0)
            yield time_s, samples.reshape(chunk.samples, -1).T


def _upright(frame: av.VideoFrame, stretch: float, reformatter: VideoReformatter) -> Array:
    """RGB with square pixels, turned as the file's rotation flag asks."""
    width = round(frame.width * stretch)
    rgb = reformatter.reformat(frame, width, frame.height, "rgb24", threads=1).to_ndarray()
    return np.ascontiguousarray(np.rot90(rgb, round(frame.rotation / 90)))
