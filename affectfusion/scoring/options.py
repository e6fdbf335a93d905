"""What can be asked of scoring. docs/scoring.md describes each option."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from affectfusion.descriptions.cues import CueTree
from affectfusion.errors import UsageError
from affectfusion.scoring.intervals import Intervals
from affectfusion.segments.segmenter import DEFAULT_FPS

EXTRAS = ("branches", "experts", "prosody", "aus", "quality")
_SHORTEST_STEP_S = 0.1
_CHOICES = {
    "per": ("segment", "file", "frame"),
    "only": (None, "face", "voice"),
    "channels": ("mix", "split"),
}


@dataclass(frozen=True)
class Options:
    """The command line's options by the same names; `extras` is `--with`."""

    per: str = "segment"
    only: str | None = None
    fps: float = DEFAULT_FPS
    extras: Collection[str] = ()
    every: float | None = None
    segments: str | Path | None = None
    channels: str = "mix"
    audio: str | Path | None = None
    person: int | None = None
    cues: str | Path | None = None
    # For drawing: a row for each frame with that frame's box, but its segment's result.
    follow_faces: bool = False
    metadata: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                words = ", ".join(choice for choice in choices if choice)
                raise UsageError(f'{name} cannot be "{getattr(self, name)}". Choose from: {words}.')
        asked = self.extras.split(",") if isinstance(self.extras, str) else self.extras
        extras = {name.strip().lower() for name in asked} - {""}
        for name in extras - set(EXTRAS):
            raise UsageError(f'no extra columns called "{name}". Choose from: {", ".join(EXTRAS)}.')
        if self.per == "frame" or self.cues:
            extras.add("aus")
        object.__setattr__(self, "extras", tuple(name for name in EXTRAS if name in extras))
        if not 0 < self.fps < math.inf:
            raise UsageError("fps must be a number above 0.")
        if self.every is not None and not _SHORTEST_STEP_S <= self.every < math.inf:
            raise UsageError(f"every must be {_SHORTEST_STEP_S} seconds or more.")
        if self.every and self.segments:
            raise UsageError("every and segments both set the rows' times. Give one of them.")
        if self.every and self.per != "segment":
            raise UsageError(f"every sets the rows' times, and so does per {self.per}. Give one.")
        if self.only == "face" and (self.audio or self.channels == "split"):
            raise UsageError(
                "audio and split channels are for the voice, which only face leaves out."
            )

    def check_files(self, recordings: Collection[Path]) -> None:
        """Refuse, before any scoring, side files that cannot serve these recordings."""
        if self.segments:
            Intervals(Path(self.segments))
        if self.cues:
            CueTree.read(Path(self.cues))
        if self.audio and not Path(self.audio).exists():
            raise UsageError(f"{self.audio}: no such file or folder.")
        if self.audio and Path(self.audio).is_file() and len(recordings) > 1:
            raise UsageError("one sound file fits one recording. For several, give audio a folder.")

    @property
    def modalities(self) -> tuple[str, ...]:
        return (self.only,) if self.only else ("face", "voice")
