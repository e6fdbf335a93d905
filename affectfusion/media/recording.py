"""Whatever can be scored, as frames and sound in order of time."""

import heapq
import io
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import Image

from affectfusion.core.arrays import Array
from affectfusion.core.errors import MediaError, UsageError
from affectfusion.media.channels import isolate, mix, side_by_side
from affectfusion.media.content import OpenFile
from affectfusion.media.events import Event, Sound
from affectfusion.media.faults import Damaged, Fault
from affectfusion.media.files import MediaFile
from affectfusion.media.medium import Medium
from affectfusion.media.paths import PICTURES
from affectfusion.media.pictures import Picture, holds_picture
from affectfusion.media.resampling import Chunk, in_blocks

Scorable = str | os.PathLike[str] | IO[bytes] | bytes | OpenFile | Medium | Image.Image | Array


def medium_of(given: Any) -> Medium:
    """Any `Scorable` behind one interface."""
    if isinstance(given, Medium):
        return given
    if isinstance(given, str | os.PathLike):
        path = Path(given)
        return Picture(path) if path.suffix.lower() in PICTURES else MediaFile(path)
    if isinstance(given, bytes) or hasattr(given, "read"):
        given = OpenFile(io.BytesIO(given) if isinstance(given, bytes) else given)
    if isinstance(given, OpenFile):
        return Picture(given) if holds_picture(given) else MediaFile(given)
    if isinstance(given, Image.Image) or hasattr(given, "__array__"):
        return Picture(given)
    raise UsageError(
        f"a {type(given).__name__} cannot be scored. Give a path, an open file, a picture or "
        "Arrays; for several paths, use score_many."
    )


@dataclass(frozen=True)
class Recording:
    """Times count from the start. One that is damaged yields what it has, then raises
    `Damaged`. `start_s` and `end_s` only spare work: the events cover at least that stretch.
    So does `fps`: frames may be missing that would not be analysed at that rate. With `live`, sound
    comes in blocks as short as a microphone's.
    """

    medium: Medium | Path
    picture: bool = True
    sound: bool = True
    sound_path: Path | None = None
    track: int | None = None
    split: bool = False
    start_s: float = 0.0
    end_s: float = math.inf
    fps: float | None = None
    live: bool = False

    def __iter__(self) -> Iterator[Event]:
        # Each stream has its own reader, so a badly interleaved file needs no buffer.
        medium, faults = medium_of(self.medium), list[Fault]()
        streams: list[Iterator[Event]] = []
        if self.picture:
            streams.append(medium.read_frames(self.start_s, faults, self.fps))
        if self.sound and not isinstance(medium, Picture):
            streams.append(self._sounds(faults))
        until_s = math.inf
        for event in heapq.merge(*streams, key=lambda event: event.time_s):
            if event.time_s > self.end_s + 1:
                until_s = self.end_s
                break
            yield event
        if within := [f for f in faults if f.end_s > self.start_s and f.start_s <= until_s]:
            raise Damaged(within)

    def tracks(self) -> dict[int, int]:
        """As `Medium.tracks`, of wherever the sound comes from."""
        if isinstance(medium_of(self.medium), Picture):
            return {}
        tracks = self._sound_medium().tracks()
        if self.track and self.track not in tracks:
            numbers = ", ".join(map(str, sorted(tracks))) or "none"
            raise MediaError(f"there is no sound track {self.track}. It has: {numbers}.")
        return {self.track: tracks[self.track]} if self.track else tracks

    def channel_count(self) -> int:
        """What `split` gives apart: the tracks, or where there is one, its channels."""
        tracks = self.tracks()
        return len(tracks) if len(tracks) > 1 else sum(tracks.values())

    def _sounds(self, faults: list[Fault]) -> Iterator[Sound]:
        read = partial(self._sound_medium().read_sound, self.start_s, faults)
        tracks = sorted(self.tracks()) if self.track or self.split else []
        if not self.split:
            sounds = mix(read(self.track))
            blocks = in_blocks(Chunk(sound.time_s, sound.samples) for sound in sounds)
            return (Sound(block.time_s, block.samples) for block in blocks) if self.live else sounds
        if len(tracks) > 1:
            return isolate(side_by_side([mix(in_blocks(read(track))) for track in tracks]))
        return isolate(in_blocks(read(self.track)))

    def _sound_medium(self) -> Medium:
        if not self.sound_path:
            return medium_of(self.medium)
        separate = MediaFile(self.sound_path)
        try:
            if not separate.tracks():
                raise MediaError("it has no sound.")
        except MediaError as error:
            raise MediaError(f"{self.sound_path}: {error}") from error
        return separate


def read_sound(path: Path) -> Array:
    """All of a short file's sound at once."""
    chunks = [event.samples for event in Recording(path, picture=False) if isinstance(event, Sound)]
    return np.concatenate([np.zeros(0, np.float32), *chunks])
