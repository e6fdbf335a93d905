"""Whether a browser can play a recording, and a small copy that any can."""

from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Literal, NamedTuple

import av
from PIL import Image

from affectfusion.core.errors import MediaError
from affectfusion.media.content import Content
from affectfusion.media.files import MediaFile, open_container
from affectfusion.media.pictures import Picture
from affectfusion.media.pixels import resized
from affectfusion.media.recording import medium_of
from affectfusion.media.writing import VideoWriter

_SIDE, _PICTURE_SIDE, _FPS = 640, 1280, 30
_ENCODING = {"preset": "superfast", "crf": "27", "g": "60"}
# By FFmpeg's first name for a format: its media type, and the codecs that all browsers play in it.
_PLAYABLE = {
    "mov": ("video/mp4", {"h264", "av1", "vp9", "aac", "mp3"}),
    "matroska": ("video/webm", {"vp8", "vp9", "av1", "opus", "vorbis"}),
    "ogg": ("audio/ogg", {"opus", "vorbis"}),
    "wav": ("audio/wav", {"pcm_s16le", "pcm_s24le", "pcm_f32le", "pcm_u8"}),
    "flac": ("audio/flac", {"flac"}),
    "mp3": ("audio/mpeg", {"mp3"}),
}


class Playback(NamedTuple):
    """`size` is the upright picture's, in which faces' boxes are given. A recording that plays as
    it is, with the times that results have, has a `media_type`."""

    kind: Literal["video", "sound", "picture"]
    size: tuple[int, int] | None = None
    seconds: float = 0.0
    media_type: str | None = None

    @property
    def copy_type(self) -> str:
        return "image/jpeg" if self.kind == "picture" else "video/mp4"


def playback_of(content: Content) -> Playback:
    medium = medium_of(content)
    frame = next(medium.read_frames(0.0, []), None)
    size = (pixels.shape[1], pixels.shape[0]) if frame and (pixels := frame.rgb()).size else None
    if isinstance(medium, Picture):
        return Playback("picture", size)
    with open_container(content) as container:
        media_type, codecs = _PLAYABLE.get(container.format.name.partition(",")[0], (None, ()))
        pictures = container.streams.video if size else ()
        plays = (
            all(
                one.codec_context and one.codec_context.codec.canonical_name in codecs
                for one in (*pictures, *container.streams.audio)
            )
            and all(one.codec_context.pix_fmt in ("yuv420p", "yuvj420p") for one in pictures)
            and max(len(pictures), len(container.streams.audio)) == 1
            # What a browser itself records states no length, and cannot be sought in.
            and container.duration
            and abs(container.start_time or 0) < av.time_base / 10
        )
    kind: Literal["video", "sound"] = "video" if size else "sound"
    return Playback(kind, size, medium.stated_duration_s(), media_type if plays else None)


def write_copy(
    content: Content,
    path: Path,
    sound: Path | None = None,
    track: int | None = None,
    reached: Callable[[float], None] = lambda time_s: None,
) -> None:
    """An MP4 file with the `sound` and `track` that were scored, or of a picture a JPEG file."""
    medium = medium_of(content)
    if not isinstance(medium, MediaFile):
        picture = Image.fromarray(next(medium.read_frames(0.0, [])).rgb())
        picture.thumbnail((_PICTURE_SIDE, _PICTURE_SIDE))
        picture.save(path, "JPEG", quality=88)
        return
    filmed = playback_of(content).kind == "video"
    with VideoWriter(path, sound or medium, track, _ENCODING if filmed else None) as writer:
        shown_s = -1.0
        with suppress(MediaError):  # The results already say where a damaged file stopped.
            for frame in medium.read_frames(0.0, []):
                if frame.time_s - shown_s > 0.9 / _FPS:
                    rgb, shown_s = frame.rgb(), frame.time_s
                    scale = min(_SIDE / max(rgb.shape), 1)
                    width, height = (max(round(side * scale), 2) for side in rgb.shape[1::-1])
                    writer.add(max(shown_s, 0), resized(rgb, width, height))
                    reached(shown_s)
        for time_s in count(max(shown_s, 0.0)):
            if not writer.add_sound(time_s):
                break
            reached(time_s)
