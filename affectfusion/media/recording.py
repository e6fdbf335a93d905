"""Whatever can be scored, as frames and sound in order of time."""

import heapq
import io
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import Image

from affectfusion.core.arrays import Array
from affectfusion.core.errors import MediaError, UsageError
from affectfusion.media.channels import isolate, mix
from affectfusion.media.content import OpenFile
from affectfusion.media.events import Event, Sound
from affectfusion.media.files import MediaFile
from affectfusion.media.medium import Medium
from affectfusion.media.paths import PICTURES
from affectfusion.media.pictures import Picture, holds_picture

Scorable = str | os.PathLike[str] | IO[bytes] | bytes | Medium | Image.Image | Array


def medium_of(given: Any) -> Medium:
    """Any `Scorable` behind one interface."""
    if isinstance(given, Medium):
        return given
    if isinstance(given, str | os.PathLike):
        path = Path(given)
        return Picture(path) if path.suffix.lower() in PICTURES else MediaFile(path)
    if isinstance(given, bytes) or hasattr(given, "read"):
        file = OpenFile(io.BytesIO(given) if isinstance(given, bytes) else given)
        return Picture(file) if holds_picture(file) else MediaFile(file)
    if isinstance(given, Image.Image) or hasattr(given, "__array__"):
        return Picture(given)
    raise UsageError(
        f"a {type(given).__name__} cannot be scored. Give a path, an open file, a picture or "
        "Arrays; for several paths, use score_many."
    )


@dataclass(frozen=True)
class Recording:
    """Times count from the start. One that breaks off yields what it has, then raises
    `MediaError`. `start_s` and `end_s` only spare work: the events cover at least that stretch.
    """

    medium: Medium | Path
    picture: bool = True
    sound: bool = True
    sound_path: Path | None = None
    channel: int | None = None
    start_s: float = 0.0
    end_s: float = math.inf

    def __iter__(self) -> Iterator[Event]:
        # Each stream has its own reader, so a badly interleaved file needs no buffer.
        medium, damage = medium_of(self.medium), list[str]()
        streams: list[Iterator[Event]] = []
        if self.picture:
            streams.append(medium.read_frames(self.start_s, damage))
        if self.sound and not isinstance(medium, Picture):
            blocks = self._sound_medium().read_sound(self.start_s, damage)
            streams.append(mix(blocks) if self.channel is None else isolate(blocks, self.channel))
        for event in heapq.merge(*streams, key=lambda event: event.time_s):
            if event.time_s > self.end_s + 1:
                return
            yield event
        if damage:
            raise MediaError(damage[0])

    def channel_count(self) -> int:
        return 0 if isinstance(self.medium, Picture) else self._sound_medium().channel_count()

    def _sound_medium(self) -> Medium:
        if not self.sound_path:
            return medium_of(self.medium)
        separate = MediaFile(self.sound_path)
        try:
            if not separate.channel_count():
                raise MediaError("it has no sound.")
        except MediaError as error:
            raise MediaError(f"{self.sound_path}: {error}") from error
        return separate


def read_sound(path: Path) -> Array:
    """All of a short file's sound at once."""
    chunks = [event.samples for event in Recording(path, picture=False) if isinstance(event, Sound)]
    return np.concatenate([np.zeros(0, np.float32), *chunks])
