"""Video and sound files, by FFmpeg."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition

from affectfusion.core.errors import MediaError
from affectfusion.media.content import Content, name_of, require_bytes
from affectfusion.media.decoding import decode
from affectfusion.media.display import Display
from affectfusion.media.events import Frame
from affectfusion.media.faults import Fault
from affectfusion.media.medium import Medium
from affectfusion.media.resampling import Chunk, resampled

MAX_VIDEO_SIDE = 8192
# FFmpeg would show a text file as a film of a terminal.
_TEXT_FORMATS = {"tty", "bin", "idf", "adf", "xbin"}
# PyAV 18, the last for Python 3.11, would refuse a file whose title is not UTF-8.
_LENIENT: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__[:3] == "18." else {}


class MediaFile(Medium):
    content: Content

    def __init__(self, content: Content) -> None:
        self.content, self.name = content, name_of(content)

    def read_frames(
        self, start_s: float, faults: list[Fault], fps: float | None = None
    ) -> Iterator[Frame]:
        with open_container(self.content) as container:
            if stream := _usual(_pictures(container), "picture", faults):
                codec = stream.codec_context
                if max(codec.width, codec.height) > MAX_VIDEO_SIDE:
                    raise MediaError(
                        f"the video is {codec.width}x{codec.height}, over the limit of "
                        f"{MAX_VIDEO_SIDE} pixels a side. Scale it down."
                    )
                display = Display(stream)
                frames = decode(self.content, container, stream, start_s, faults, fps)
                for time_s, duration_s, frame in frames:
                    rgb, padded = partial(display, frame), partial(display, frame, "rgba")
                    yield Frame(time_s, duration_s, rgb, padded, frame.width * frame.height)

    def read_sound(
        self, start_s: float, faults: list[Fault], track: int | None = None
    ) -> Iterator[Chunk]:
        return resampled(self.sound_frames(start_s, faults, track))

    def sound_frames(
        self, start_s: float, faults: list[Fault], track: int | None = None
    ) -> Iterator[tuple[float, av.AudioFrame]]:
        """The sound as it is stored."""
        with open_container(self.content) as container:
            streams = container.streams.audio[slice(track - 1, track) if track else slice(None)]
            if stream := _usual(streams, "sound", faults):
                for time_s, _, frame in decode(self.content, container, stream, start_s, faults):
                    yield time_s, frame

    def tracks(self) -> dict[int, int]:
        with open_container(self.content) as container:
            numbered = sorted(enumerate(container.streams.audio, 1), key=lambda one: _rank(one[1]))
            return {n: one.codec_context.channels for n, one in numbered if one.codec_context}

    def stated_area(self) -> int:
        """The picture's pixels; 0 where there is none."""
        with open_container(self.content) as container:
            stream = _usual(_pictures(container), "picture", [])
            return stream.codec_context.width * stream.codec_context.height if stream else 0

    def stated_duration_s(self) -> float:
        try:
            with open_container(self.content) as container:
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
    streams = [*container.streams.audio, *_pictures(container)]
    if container.format.name in _TEXT_FORMATS or not any(one.codec_context for one in streams):
        container.close()
        raise MediaError("not a video, sound or picture file: it has no stream to decode.")
    return container


def _pictures(container: InputContainer) -> list[av.VideoStream]:
    """The moving ones, which cover art is not."""
    return [
        one for one in container.streams.video if not one.disposition & Disposition.attached_pic
    ]


def _rank(stream: Any) -> tuple[bool, bool]:
    return not stream.codec_context, not stream.disposition & Disposition.default


def _usual(streams: Sequence[Any], kind: str, faults: list[Fault]) -> Any:
    """The one that a player takes: the first that is flagged default, or else the first."""
    stream = min(streams, key=_rank, default=None)
    if stream and not stream.codec_context:
        faults.append(Fault(f"the {kind} is in a form that cannot be decoded. Convert the file."))
        return None
    return stream
