"""Probe whether browsers can play a recording, and transcode a small copy that all of them can."""

from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Literal, NamedTuple

import av
from av.container import InputContainer
from PIL import Image

from affectfusion.core.arrays import Array
from affectfusion.core.errors import MediaError
from affectfusion.media.content import Content
from affectfusion.media.files import MediaFile, open_container
from affectfusion.media.pictures import Picture
from affectfusion.media.pixels import resize_bilinear
from affectfusion.media.recording import as_medium
from affectfusion.media.writing import VideoWriter

# The longest side of a video's copy, in pixels.
_MAX_VIDEO_SIDE = 640
# The longest side of a picture's copy, in pixels.
_MAX_PICTURE_SIDE = 1280
# A faster video is thinned to about this many frames per second.
_MAX_FPS = 30
# x264's options for a copy: quick and small, with a key frame at least every 60 frames.
_X264_OPTIONS = {"preset": "superfast", "crf": "27", "g": "60"}
# By FFmpeg's first name for a format: its media type, and the codecs that all browsers play in it.
_PLAYABLE_FORMATS = {
    "mov": ("video/mp4", {"h264", "av1", "vp9", "aac", "mp3"}),
    "matroska": ("video/webm", {"vp8", "vp9", "av1", "opus", "vorbis"}),
    "ogg": ("audio/ogg", {"opus", "vorbis"}),
    "wav": ("audio/wav", {"pcm_s16le", "pcm_s24le", "pcm_f32le", "pcm_u8"}),
    "flac": ("audio/flac", {"flac"}),
    "mp3": ("audio/mpeg", {"mp3"}),
}
# The pixel formats that all browsers play: 8 bits, with 4:2:0 chroma subsampling.
_PLAYABLE_PIXEL_FORMATS = ("yuv420p", "yuvj420p")


class Playback(NamedTuple):
    """What a web page needs to know to play a recording.

    Attributes
    ----------
    kind
        Whether it has moving pictures, only audio, or one still picture.
    size
        The upright frame's width and height, in the pixels that face boxes are given in.
    duration_s
        The duration that its header states, or 0.
    media_type
        Its MIME type, if all browsers play it as it is, and their times match those in the results.
        None if it needs a copy.
    """

    kind: Literal["video", "sound", "picture"]
    size: tuple[int, int] | None = None
    duration_s: float = 0.0
    media_type: str | None = None

    @property
    def copy_media_type(self) -> str:
        """The MIME type of the file that `write_playable_copy` writes."""
        return "image/jpeg" if self.kind == "picture" else "video/mp4"


def probe_playback(content: Content) -> Playback:
    """Probe a recording's header and first frame, or raise `MediaError` if it cannot be read."""
    medium = as_medium(content)
    size = None
    if frame := next(medium.read_frames(0.0, []), None):
        height, width = frame.rgb().shape[:2]
        size = (width, height) if width and height else None
    if isinstance(medium, Picture):
        return Playback("picture", size)
    with open_container(content) as container:
        media_type = _playable_media_type(container, has_video=size is not None)
    kind: Literal["video", "sound"] = "video" if size else "sound"
    return Playback(kind, size, medium.header_duration_s(), media_type)


def write_playable_copy(
    content: Content,
    path: Path,
    audio_path: Path | None = None,
    audio_stream: int | None = None,
    on_progress: Callable[[float], None] = lambda time_s: None,
) -> None:
    """Write a small copy that any browser plays: an MP4 file, or for a picture a JPEG file.

    Parameters
    ----------
    content
        The recording. Of a damaged one, the frames that can be read are copied.
    path
        Where to write.
    audio_path
        The separately recorded audio that was scored, if any.
    audio_stream
        The number of the audio stream that was scored, or None for the default one.
    on_progress
        Called with the seconds written so far. It may raise to stop the copy.
    """
    medium = as_medium(content)
    if not isinstance(medium, MediaFile):
        picture = Image.fromarray(next(medium.read_frames(0.0, [])).rgb())
        picture.thumbnail((_MAX_PICTURE_SIDE, _MAX_PICTURE_SIDE))
        picture.save(path, "JPEG", quality=88)
        return
    encoding = _X264_OPTIONS if probe_playback(content).kind == "video" else None
    with VideoWriter(path, audio_path or medium, audio_stream, encoding) as writer:
        last_frame_s = -1.0
        with suppress(MediaError):  # The results already say where a damaged file stopped.
            for frame in medium.read_frames(0.0, []):
                if frame.time_s - last_frame_s > 0.9 / _MAX_FPS:
                    rgb, last_frame_s = frame.rgb(), frame.time_s
                    writer.add(max(last_frame_s, 0), _shrink(rgb))
                    on_progress(last_frame_s)
        # Audio after the last frame is written a second at a time, so that progress is reported.
        for time_s in count(max(last_frame_s, 0.0)):
            if not writer.write_audio(time_s):
                break
            on_progress(time_s)


def _playable_media_type(container: InputContainer, *, has_video: bool) -> str | None:
    """Return the container's `Playback.media_type`, which is None if it needs a copy."""
    format_name, _, _ = container.format.name.partition(",")
    if format_name not in _PLAYABLE_FORMATS:
        return None
    media_type, codecs = _PLAYABLE_FORMATS[format_name]
    video_streams = container.streams.video if has_video else ()
    audio_streams = container.streams.audio
    is_playable = (
        all(
            stream.codec_context and stream.codec_context.codec.canonical_name in codecs
            for stream in (*video_streams, *audio_streams)
        )
        and all(stream.codec_context.pix_fmt in _PLAYABLE_PIXEL_FORMATS for stream in video_streams)
        and max(len(video_streams), len(audio_streams)) == 1
        # A file that a browser recorded states no duration, and a player cannot seek in it.
        and container.duration
        # Results count from the file's start time, so that must be within 0.1 s of zero.
        and abs(container.start_time or 0) < av.time_base / 10
    )
    return media_type if is_playable else None


def _shrink(rgb: Array) -> Array:
    """Scale a frame down to at most `_MAX_VIDEO_SIDE` pixels a side."""
    height, width = rgb.shape[:2]
    scale = min(_MAX_VIDEO_SIDE / max(height, width), 1)
    return resize_bilinear(rgb, max(round(width * scale), 2), max(round(height * scale), 2))
