"""Video and audio files: opening the container and choosing its streams, through PyAV."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition

from affectfusion.core.errors import MediaError
from affectfusion.media.content import Content, check_readable, content_name
from affectfusion.media.decoding import decode
from affectfusion.media.display import FrameConverter
from affectfusion.media.events import Frame
from affectfusion.media.faults import Fault
from affectfusion.media.medium import Medium
from affectfusion.media.resampling import Chunk, resample

# The largest width or height of a video, in pixels.
MAX_VIDEO_SIDE = 8192
# With these demuxers, FFmpeg would render a text file as a video of a terminal.
_TEXT_FORMATS = {"tty", "bin", "idf", "adf", "xbin"}
# Without this, PyAV 18, the last for Python 3.11, would refuse a file whose title is not UTF-8.
_OPEN_KEYWORDS: dict[str, Any] = (
    {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
)


class MediaFile(Medium):
    """A video or audio file in any container that FFmpeg reads.

    Each read opens it anew, and raises `MediaError` if that fails. `read_frames` also refuses a
    video that is larger than `MAX_VIDEO_SIDE`.
    """

    content: Content

    def __init__(self, content: Content) -> None:
        self.content = content
        self.name = content_name(content)

    def read_frames(
        self, start_s: float, faults: list[Fault], fps: float | None = None
    ) -> Iterator[Frame]:
        with open_container(self.content) as container:
            stream = _default_stream(_video_streams(container), "picture", faults)
            if not stream:
                return
            codec = stream.codec_context
            if max(codec.width, codec.height) > MAX_VIDEO_SIDE:
                raise MediaError(
                    f"the video is {codec.width}x{codec.height}, over the limit of "
                    f"{MAX_VIDEO_SIDE} pixels a side. Scale it down."
                )
            convert = FrameConverter(stream)
            frames = decode(self.content, container, stream, start_s, faults, fps)
            for time_s, duration_s, frame in frames:
                to_rgb, to_rgba = partial(convert, frame), partial(convert, frame, "rgba")
                yield Frame(time_s, duration_s, to_rgb, to_rgba, frame.width * frame.height)

    def read_sound(
        self, start_s: float, faults: list[Fault], audio_stream: int | None = None
    ) -> Iterator[Chunk]:
        return resample(self.decode_audio(start_s, faults, audio_stream))

    def decode_audio(
        self, start_s: float, faults: list[Fault], audio_stream: int | None = None
    ) -> Iterator[tuple[float, av.AudioFrame]]:
        """Yield (time in seconds, frame) at the audio's stored rate, format and layout.

        Parameters
        ----------
        start_s, faults, audio_stream
            As for `Medium.read_sound`.
        """
        with open_container(self.content) as container:
            candidates = container.streams.audio
            if audio_stream:
                candidates = candidates[audio_stream - 1 : audio_stream]
            if stream := _default_stream(candidates, "sound", faults):
                for time_s, _, frame in decode(self.content, container, stream, start_s, faults):
                    yield time_s, frame

    def audio_streams(self) -> dict[int, int]:
        with open_container(self.content) as container:
            streams = dict(enumerate(container.streams.audio, 1))
            numbers = sorted(streams, key=lambda number: _stream_rank(streams[number]))
            return {
                number: streams[number].codec_context.channels
                for number in numbers
                if streams[number].codec_context
            }

    def header_area(self) -> int:
        """Return the number of pixels in a frame according to the header, or 0 without video."""
        with open_container(self.content) as container:
            stream = _default_stream(_video_streams(container), "picture", [])
            return stream.codec_context.width * stream.codec_context.height if stream else 0

    def header_duration_s(self) -> float:
        try:
            with open_container(self.content) as container:
                return (container.duration or 0) / av.time_base
        except MediaError:
            return 0.0


def open_container(content: Content) -> InputContainer:
    """Open a local video or audio file for demuxing.

    Raises
    ------
    MediaError
        If the file cannot be read, is in no known format, or has no stream that can be decoded.
    """
    check_readable(content)
    # The file may be a playlist that names other sources. The whitelist lets a file on disk open
    # only local files, and a file object, such as an upload, open nothing.
    file: Any
    if isinstance(content, Path):
        file, protocols = f"file:{content}", "file"
    else:
        file, protocols = content.open(), "none"
    try:
        container = av.open(file, "r", options={"protocol_whitelist": protocols}, **_OPEN_KEYWORDS)
    except av.FFmpegError as error:
        raise MediaError(
            f"not a video, sound or picture file, or its header is damaged ({error.strerror})."
        ) from error
    streams = [*container.streams.audio, *_video_streams(container)]
    has_decoder = any(stream.codec_context for stream in streams)
    if container.format.name in _TEXT_FORMATS or not has_decoder:
        container.close()
        raise MediaError("not a video, sound or picture file: it has no stream to decode.")
    return container


def _video_streams(container: InputContainer) -> list[av.VideoStream]:
    """Return the video streams, without cover art."""
    return [
        stream
        for stream in container.streams.video
        if not stream.disposition & Disposition.attached_pic
    ]


def _stream_rank(stream: Any) -> tuple[bool, bool]:
    """Return a sort key that puts decodable streams first, and among them those flagged default."""
    return not stream.codec_context, not stream.disposition & Disposition.default


def _default_stream(streams: Sequence[Any], kind: str, faults: list[Fault]) -> Any:
    """Return the stream that a player would choose, or None if there is none that can be decoded.

    An undecodable stream adds a fault, which calls it by `kind`: "picture" or "sound".
    """
    stream = min(streams, key=_stream_rank, default=None)
    if stream and not stream.codec_context:
        faults.append(Fault(f"the {kind} is in a form that cannot be decoded. Convert the file."))
        return None
    return stream
