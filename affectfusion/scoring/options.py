"""The options of scoring, and their validation. docs/scoring.md describes each option."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Literal, TypedDict

from affectfusion.core.errors import UsageError
from affectfusion.core.settings import SettingsSource
from affectfusion.segments.face_buffer import DEFAULT_FPS

# The column groups that the user may ask for with `extras` (`--with`), in the table's order.
# "aus" has the action units and the other descriptions of the face.
REQUESTABLE_GROUPS = ("branches", "experts", "prosody", "aus", "quality", "embeddings")
# The shortest step of a grid, in seconds.
_MIN_STEP_S = 0.1


class OptionKeywords(TypedDict, total=False):
    """The keyword arguments of `Recognizer`'s methods: the fields of `Options`, and `settings`."""

    per: Literal["segment", "file", "frame"]
    only: str | None
    fps: float
    extras: str | Collection[str]
    every: float | None
    segments: str | PathLike[str] | None
    channels: Literal["mix", "split"]
    speakers: int | None
    track: int | None
    audio: str | PathLike[str] | None
    person: int | None
    cues: str | PathLike[str] | None
    follow_faces: bool
    metadata: Mapping[str, str]
    settings: SettingsSource


@dataclass(frozen=True)
class Options:
    """The options of one scoring call, checked against each other.

    They have the command line's names, except that `extras` is `--with`.

    Attributes
    ----------
    per
        What a row stands for: a "segment", a "frame", or a person in a whole "file".
    only
        The one branch to score, such as "face" or "voice".
    fps
        How many frames to analyse per second.
    extras
        The names of the optional column groups to add, or one comma-separated string of them.
        They become a tuple in the order of `REQUESTABLE_GROUPS`. `per="frame"` and `cues` both add
        "aus".
    every
        The step of a regular grid of rows, in seconds.
    segments
        The path of a file of the user's intervals, which set the rows' times. Despite the name,
        it has nothing to do with the class `Segment`. `IntervalFile` reads it.
    channels
        "mix" to find the speakers by diarization, or "split" to take each channel for one.
    speakers
        How many people speak.
    track
        The audio stream to read, counted from 1.
    audio
        An audio file, or a folder of them, to use in place of the recordings' own audio.
    person
        The number of the face that the profile is for, counted from 1.
    cues
        A file with the decision tree that fills the `cue` column, in place of the shipped one.
    follow_faces
        Whether to repeat a segment's row for each frame with that frame's box, for drawing.
    metadata
        What the experts find in `Segment.metadata`, such as the speaker's "group".

    Raises
    ------
    UsageError
        If a value is out of range, or two options conflict.
    """

    per: str = "segment"
    only: str | None = None
    fps: float = DEFAULT_FPS
    extras: Collection[str] = ()
    every: float | None = None
    segments: Path | None = None
    channels: str = "mix"
    speakers: int | None = None
    track: int | None = None
    audio: Path | None = None
    person: int | None = None
    cues: Path | None = None
    follow_faces: bool = False
    metadata: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "extras", self._normalise_extras())
        # Paths become absolute, because a worker may start in another folder.
        for name in ("segments", "audio", "cues"):
            path = getattr(self, name)
            object.__setattr__(self, name, Path(path).absolute() if path else None)
        self._check_values()

    def _normalise_extras(self) -> tuple[str, ...]:
        """Return the column groups that are requested or implied, refusing an unknown one."""
        requested = self.extras.split(",") if isinstance(self.extras, str) else self.extras
        groups = {str(name).strip().lower() for name in requested} - {""}
        if unknown := groups - set(REQUESTABLE_GROUPS):
            choices = ", ".join(REQUESTABLE_GROUPS)
            raise UsageError(f'no extra columns called "{min(unknown)}". Choose from: {choices}.')
        if self.per == "frame" or self.cues:
            groups.add("aus")
        return tuple(name for name in REQUESTABLE_GROUPS if name in groups)

    def _check_values(self) -> None:
        if not 0 < self.fps < math.inf:
            raise UsageError("fps must be a number above 0.")
        for name in ("person", "track", "speakers"):
            if getattr(self, name) is not None and getattr(self, name) < 1:
                raise UsageError(f"{name} counts from 1.")
        if self.every is not None and not _MIN_STEP_S <= self.every < math.inf:
            raise UsageError(f"every must be {_MIN_STEP_S} seconds or more.")
        if self.every and self.segments:
            raise UsageError("every and segments both set the rows' times. Give one of them.")
        if self.every and self.per != "segment":
            raise UsageError(f"every sets the rows' times, and so does per {self.per}. Give one.")
        if self.speakers and self.channels == "split":
            raise UsageError("with split channels, each is one speaker. Leave speakers out.")
