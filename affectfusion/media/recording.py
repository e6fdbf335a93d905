"""Read anything that can be scored as one sequence of frames and audio, in order of time."""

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
from affectfusion.media.channels import downmix, gate_crosstalk, merge_streams
from affectfusion.media.content import OpenFile
from affectfusion.media.events import MediaEvent, Sound
from affectfusion.media.faults import DamagedMediaError, Fault
from affectfusion.media.files import MediaFile
from affectfusion.media.medium import Medium
from affectfusion.media.paths import PICTURE_SUFFIXES
from affectfusion.media.pictures import Picture, is_picture
from affectfusion.media.resampling import Chunk, split_into_blocks

# Everything that `as_medium` accepts.
Scorable = str | os.PathLike[str] | IO[bytes] | bytes | OpenFile | Medium | Image.Image | Array
# Reading goes on for this many seconds after a recording's `end_s`.
_END_MARGIN_S = 1


def as_medium(scorable: Any) -> Medium:
    """Wrap any `Scorable` in its kind of `Medium`.

    A path is taken for a picture by its suffix, and an open file by its first bytes.

    Raises
    ------
    UsageError
        If it is of no type that can be scored.
    """
    if isinstance(scorable, Medium):
        return scorable
    if isinstance(scorable, str | os.PathLike):
        path = Path(scorable)
        return Picture(path) if path.suffix.lower() in PICTURE_SUFFIXES else MediaFile(path)
    if isinstance(scorable, bytes):
        scorable = io.BytesIO(scorable)
    if hasattr(scorable, "read"):
        scorable = OpenFile(scorable)
    if isinstance(scorable, OpenFile):
        return Picture(scorable) if is_picture(scorable) else MediaFile(scorable)
    if isinstance(scorable, Image.Image) or hasattr(scorable, "__array__"):
        return Picture(scorable)
    raise UsageError(
        f"a {type(scorable).__name__} cannot be scored. Give a path, an open file, a picture or "
        "Arrays; for several paths, use score_many."
    )


@dataclass(frozen=True)
class Recording:
    """An iterable of a medium's `Frame` and `Sound` events, timed in seconds from its start.

    A damaged recording yields all that can be read, and then raises `DamagedMediaError`.

    Attributes
    ----------
    medium
        What is read.
    picture, sound
        Whether to read the video, and the audio.
    sound_path
        A file of separately recorded audio, which replaces the medium's.
    audio_stream
        The number of the audio stream to read, counted from 1, or None for the default one.
    split_channels
        Whether to yield each channel by itself, with crosstalk gated, in place of the downmix. If
        there are several audio streams and none is chosen, each stream is one channel.
    start_s, end_s
        The interval that is wanted. This only saves work: the events cover at least that interval.
    fps
        How many frames per second will be analysed. The others may be left out (see `frame_slot`).
    short_audio_blocks
        Whether audio comes in blocks as short as a microphone's.
    """

    medium: Medium | Path
    picture: bool = True
    sound: bool = True
    sound_path: Path | None = None
    audio_stream: int | None = None
    split_channels: bool = False
    start_s: float = 0.0
    end_s: float = math.inf
    fps: float | None = None
    short_audio_blocks: bool = False

    def __iter__(self) -> Iterator[MediaEvent]:
        medium = as_medium(self.medium)
        faults: list[Fault] = []
        # Each stream has its own demuxer, so a badly interleaved file needs no buffer.
        streams: list[Iterator[MediaEvent]] = []
        if self.picture:
            streams.append(medium.read_frames(self.start_s, faults, self.fps))
        if self.sound and not isinstance(medium, Picture):
            streams.append(self._read_audio(faults))
        stopped_at_s = math.inf
        for event in heapq.merge(*streams, key=lambda event: event.time_s):
            if event.time_s > self.end_s + _END_MARGIN_S:
                stopped_at_s = self.end_s
                break
            yield event
        faults_in_interval = [
            fault
            for fault in faults
            if fault.end_s > self.start_s and fault.start_s <= stopped_at_s
        ]
        if faults_in_interval:
            raise DamagedMediaError(faults_in_interval)

    def audio_streams(self) -> dict[int, int]:
        """Return `Medium.audio_streams` of the file that the audio comes from.

        If a stream was chosen, only that one is listed.

        Raises
        ------
        MediaError
            If the chosen stream does not exist.
        """
        if isinstance(as_medium(self.medium), Picture):
            return {}
        streams = self._audio_medium().audio_streams()
        if not self.audio_stream:
            return streams
        if self.audio_stream not in streams:
            numbers = ", ".join(map(str, sorted(streams))) or "none"
            raise MediaError(f"there is no sound track {self.audio_stream}. It has: {numbers}.")
        return {self.audio_stream: streams[self.audio_stream]}

    def channel_count(self) -> int:
        """Count the channels under `split_channels`: the audio streams, if there are several."""
        streams = self.audio_streams()
        return len(streams) if len(streams) > 1 else sum(streams.values())

    def _read_audio(self, faults: list[Fault]) -> Iterator[Sound]:
        read_stream = partial(self._audio_medium().read_sound, self.start_s, faults)
        # Listing the streams also checks that a chosen one exists.
        numbers = sorted(self.audio_streams()) if self.audio_stream or self.split_channels else []
        if self.split_channels and len(numbers) > 1:
            streams = [downmix(split_into_blocks(read_stream(number))) for number in numbers]
            return gate_crosstalk(merge_streams(streams))
        if self.split_channels:
            return gate_crosstalk(split_into_blocks(read_stream(self.audio_stream)))
        sounds = downmix(read_stream(self.audio_stream))
        if not self.short_audio_blocks:
            return sounds
        blocks = split_into_blocks(Chunk(sound.time_s, sound.samples) for sound in sounds)
        return (Sound(block.time_s, block.samples) for block in blocks)

    def _audio_medium(self) -> Medium:
        """Return where the audio comes from. A `sound_path` without audio raises `MediaError`."""
        if not self.sound_path:
            return as_medium(self.medium)
        audio_file = MediaFile(self.sound_path)
        try:
            if not audio_file.audio_streams():
                raise MediaError("it has no sound.")
        except MediaError as error:
            raise MediaError(f"{self.sound_path}: {error}") from error
        return audio_file


def read_sound(path: Path) -> Array:
    """Read all of a short file's audio, as mono float32 samples at `SAMPLE_RATE`.

    Gaps in its timestamps are not filled. An unreadable or damaged file raises `MediaError`.
    """
    chunks = [event.samples for event in Recording(path, picture=False) if isinstance(event, Sound)]
    return np.concatenate([np.zeros(0, np.float32), *chunks])
