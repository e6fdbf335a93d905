"""What the engine hands to the experts."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.face.cover import OcclusionSettings
from affectfusion.media.events import SAMPLE_RATE
from affectfusion.people.lip_motion import LipMotionSettings, lips_move
from affectfusion.people.records import Track
from affectfusion.people.tracklets import Person, SpeakerTurn, Stretches, Tracklet


class Span(NamedTuple):
    """A stretch of a recording to be segmented on its own, and who speaks in it, if known."""

    start_s: float = 0.0
    end_s: float = math.inf
    speaker: str | None = None


@dataclass(frozen=True)
class Segment:
    """One person's few seconds.

    `tracks` holds those of `FACE_TRACKS` that were asked for and seen. `speech` is the sound
    from this person's first word to their last, or None. It begins at `speech_start_s`, and the
    parts between changes of expression each have all of it. `person` is None when nobody is there.
    `company` is the other faces in view, and the `prominent` one is largest for longest.
    `last` says that no segment follows in this span, or none yet.

    `spoken` is when the words came, and `overlapped` when someone else's did too. The `tracklet`
    that it shows and the `turn` that it lies in decide at the end whose it was. The face may so far
    seem a `picture`. An `alternative` is a candidate that is not believed so far.

    `occlusion` and `lip_motion` are the engine's settings, which `uncovered` and `speaking` follow.
    """

    person: Person | None
    start_s: float
    end_s: float
    tracks: Mapping[str, Track] = field(default_factory=dict)
    speech: Array | None = None
    metadata: Mapping[str, str] = field(default_factory=dict)
    span: Span = field(default_factory=Span)
    prominent: bool = False
    last: bool = False
    company: tuple[Person, ...] = ()
    speech_start_s: float = 0.0
    spoken: Stretches = ()
    overlapped: Stretches = ()
    tracklet: Tracklet | None = None
    turn: SpeakerTurn | None = None
    picture: bool = False
    alternative: bool = False
    occlusion: OcclusionSettings = field(default_factory=OcclusionSettings)
    lip_motion: LipMotionSettings = field(default_factory=LipMotionSettings)

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s

    @property
    def speech_s(self) -> float:
        """How much of the speech lies within this segment."""
        end_s = self.speech_start_s + (0 if self.speech is None else len(self.speech) / SAMPLE_RATE)
        return max(min(end_s, self.end_s) - max(self.speech_start_s, self.start_s), 0.0)

    @property
    def spoken_s(self) -> float:
        return total_s(self.within(self.spoken))

    @property
    def overlapped_s(self) -> float:
        return total_s(self.within(self.overlapped))

    def within(self, stretches: Stretches) -> Stretches:
        """Their parts that lie in this segment."""
        return clipped(stretches, self.start_s, self.end_s)

    @property
    def speaking(self) -> bool:
        """By the voice or, since there may be no sound, by the lips."""
        return self.has("speech") or lips_move(self.tracks["mesh"], self.lip_motion)

    def has(self, need: str) -> bool:
        """Whether a track, or "speech", is there."""
        return self.speech is not None if need == "speech" else need in self.tracks

    def between(self, start_s: float, end_s: float) -> "Segment":
        """The same segment with only the frames from `start_s` up to `end_s`."""
        part = self._with_frames(lambda times_s: (times_s >= start_s) & (times_s < end_s))
        return replace(part, start_s=start_s, end_s=end_s)

    def uncovered(self, *, one_side: bool = False) -> "Segment":
        """With only the frames in which the face is large enough to read, and shows whole or at
        least with `one_side`."""
        if "hidden" not in self.tracks:
            return self
        seen_s, hidden = self.tracks["hidden"]
        sides = hidden.sum(axis=1) == 0
        shows = sides.any(axis=1) if one_side else sides.all(axis=1)
        shows &= self.tracks["box"].values[:, 3] >= self.occlusion.min_face_height_px
        if shows.all():
            return self
        kept_s = seen_s[shows & (shows.mean() >= self.occlusion.min_unoccluded_share)]
        return self._with_frames(lambda times_s: np.isin(times_s, kept_s))

    def _with_frames(self, chosen: Callable[[Array], Array]) -> "Segment":
        tracks = {}
        for name, (times_s, values) in self.tracks.items():
            if (kept := chosen(times_s)).any():
                tracks[name] = Track(times_s[kept], values[kept])
        return replace(self, tracks=tracks)


def clipped(stretches: Stretches, start_s: float, end_s: float) -> Stretches:
    cut = ((max(first_s, start_s), min(last_s, end_s)) for first_s, last_s in stretches)
    return tuple((first_s, last_s) for first_s, last_s in cut if last_s > first_s)


def total_s(stretches: Stretches) -> float:
    return sum(end_s - start_s for start_s, end_s in stretches)
