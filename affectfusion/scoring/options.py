"""What can be asked of scoring. docs/scoring.md describes each option."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Literal, TypedDict

from affectfusion.core.errors import UsageError
from affectfusion.core.settings import SettingsSource
from affectfusion.segments.face_buffer import DEFAULT_FPS

EXTRAS = ("branches", "experts", "prosody", "aus", "quality", "embeddings")
_SHORTEST_STEP_S = 0.1


class Keywords(TypedDict, total=False):
    """The command line's options by the same names; `extras` is `--with`."""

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
    """The `Keywords` other than `settings`, with their defaults, checked against each other."""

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
    # For drawing: a row for each frame with that frame's box, but its segment's result.
    follow_faces: bool = False
    metadata: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        asked = self.extras.split(",") if isinstance(self.extras, str) else self.extras
        extras = {str(name).strip().lower() for name in asked} - {""}
        for name in extras - set(EXTRAS):
            raise UsageError(f'no extra columns called "{name}". Choose from: {", ".join(EXTRAS)}.')
        if self.per == "frame" or self.cues:
            extras.add("aus")
        object.__setattr__(self, "extras", tuple(name for name in EXTRAS if name in extras))
        for name in ("segments", "audio", "cues"):  # A worker may start in another folder.
            path = getattr(self, name)
            object.__setattr__(self, name, Path(path).absolute() if path else None)
        if not 0 < self.fps < math.inf:
            raise UsageError("fps must be a number above 0.")
        for name in ("person", "track", "speakers"):
            if getattr(self, name) is not None and getattr(self, name) < 1:
                raise UsageError(f"{name} counts from 1.")
        if self.every is not None and not _SHORTEST_STEP_S <= self.every < math.inf:
            raise UsageError(f"every must be {_SHORTEST_STEP_S} seconds or more.")
        if self.every and self.segments:
            raise UsageError("every and segments both set the rows' times. Give one of them.")
        if self.every and self.per != "segment":
            raise UsageError(f"every sets the rows' times, and so does per {self.per}. Give one.")
        if self.speakers and self.channels == "split":
            raise UsageError("with split channels, each is one speaker. Leave speakers out.")
