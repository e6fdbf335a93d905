"""Adding the descriptions to predictions."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from affectfusion.core.arrays import Array
from affectfusion.core.settings import Sections
from affectfusion.descriptions import movements
from affectfusion.descriptions.compounds import CompoundSettings, compound
from affectfusion.descriptions.cues import WRITTEN_TREE, CueSettings, CueTree, cue_features
from affectfusion.descriptions.events import EventSettings, find_events
from affectfusion.descriptions.movements import Movements
from affectfusion.descriptions.reasons import ReasonSettings, reason
from affectfusion.face.states import face_states
from affectfusion.model.model import Model
from affectfusion.people.tracklets import Person
from affectfusion.personal.profile import Profile
from affectfusion.results.prediction import Gesture, Prediction
from affectfusion.segments.candidate import Candidate
from affectfusion.segments.records import Segment


@dataclass(frozen=True)
class DescriptionSettings(Sections):
    """The settings of every description."""

    events: EventSettings = field(default_factory=EventSettings)
    cues: CueSettings = field(default_factory=CueSettings)
    compounds: CompoundSettings = field(default_factory=CompoundSettings)
    reasons: ReasonSettings = field(default_factory=ReasonSettings)


@dataclass(frozen=True)
class Evidence:
    """What a prediction was made from. `voice` is the speech's prosody, empty without speech."""

    candidate: Candidate
    confidences: Array
    voice: Mapping[str, float]
    profile: Profile | None


class Describer:
    """Describes one source's predictions, in order."""

    needs = movements.NEEDS

    def __init__(self, model: Model, cues: Path | None, settings: DescriptionSettings) -> None:
        self._model, self._settings = model, settings
        self._tree = CueTree.read(cues or WRITTEN_TREE)
        self._before: dict[Person | None, tuple[Movements, list[Gesture]]] = {}

    def describe(self, prediction: Prediction, evidence: Evidence) -> Prediction:
        """A segment's prediction with its means, events and cue."""
        candidate, settings = evidence.candidate, self._settings
        segment = candidate.segment
        face = _face(segment, evidence.profile)
        if face:
            earlier, told = self._before.get(candidate.person, (face, []))
            speaking = segment.speaking
            extended = face.after(earlier, settings.events.event_lookback_s)
            found = find_events(extended, settings.events, speaking=speaking)
            events = [event for event in found if _belongs(event, candidate, told, settings.events)]
            if prediction.final and not candidate.is_alternative:
                self._before[candidate.person] = face, events
            cue = self._tree(
                cue_features(face, events, segment.duration_s, settings.cues, speaking=speaking)
            )
            prediction = replace(
                prediction, details={**prediction.details, "cue": cue}, events=tuple(events)
            )
        return self._in_words(prediction, face, evidence)

    def describe_frame(
        self, prediction: Prediction, evidence: Evidence, whole: Prediction, *, first: bool
    ) -> Prediction:
        """One frame's prediction, with those of its segment's events that are under way."""
        start_s, end_s = prediction.span
        # The first frame also carries what the segment before left to this one.
        events = tuple(e for e in whole.events if _overlap(e, 0 if first else start_s, end_s))
        face = _face(evidence.candidate.segment, evidence.profile)
        return self._in_words(replace(prediction, events=events), face, evidence)

    def describe_step(
        self,
        row: Prediction,
        part: Segment,
        whole: Prediction,
        profile: Profile | None,
        *,
        first: bool,
    ) -> Prediction:
        """A step of a grid: its own face, the events that begin in it, and its segment's words."""
        words = ("cue", "compound", "reason") if part.has("box") else ()
        details = {**row.details, **{key: whole.details.get(key) for key in words}}
        if face := _face(part, profile):
            details.update(_face_details(face, whole.events))
        start_s = -math.inf if first else part.start_s
        events = tuple(event for event in whole.events if start_s <= event.start < part.end_s)
        return replace(row, details=details, events=events)

    def _in_words(
        self, prediction: Prediction, face: Movements | None, evidence: Evidence
    ) -> Prediction:
        details: dict[str, Any] = dict(prediction.details)
        if face:
            details.update(_face_details(face, prediction.events))
        if prediction.label:
            usual = evidence.profile.neutral_voice if evidence.profile else {}
            details["compound"] = compound(prediction.probabilities, self._settings.compounds) or ""
            details["reason"] = reason(
                self._model,
                prediction.label,
                evidence.confidences,
                details,
                evidence.voice,
                usual,
                self._settings.reasons,
                calibrated=bool(evidence.profile and evidence.profile.neutral_face is not None),
            )
        return replace(prediction, details=details)


def _face(segment: Segment, profile: Profile | None) -> Movements | None:
    return Movements.of(segment, profile.neutral_face if profile else None)


def _face_details(face: Movements, events: Sequence[Gesture]) -> dict[str, Any]:
    means, (left, right) = face.means(), face.sides.mean(axis=0)
    blinks = [event for event in events if event.kind == "blink"]
    blinking = [any(b.start <= time_s < b.end for b in blinks) for time_s in face.times_s]
    return {
        **means,
        **face_states(means),
        "blink": sum(blinking) / len(blinking),
        "hidden_side": "left" if left < 0.5 else "right" if right < 0.5 else "",
    }


def _belongs(
    event: Gesture, candidate: Candidate, told: list[Gesture], settings: EventSettings
) -> bool:
    """A head movement that may go on past the cut is left to the next segment."""
    handover_s = settings.event_handover_s
    swinging = event.kind in ("nod", "shake")
    unfinished = swinging and not candidate.is_last and event.end > candidate.end_s - handover_s
    repeated = any(old.kind == event.kind and _overlap(event, old.start, old.end) for old in told)
    return event.end > candidate.start_s - handover_s and not unfinished and not repeated


def _overlap(event: Gesture, start_s: float, end_s: float) -> bool:
    return event.start < end_s and event.end > start_s
