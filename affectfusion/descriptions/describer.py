"""Adding action units, events, cues, compound expressions and reasons to predictions."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from affectfusion.core.arrays import Array
from affectfusion.core.settings import Sections
from affectfusion.descriptions import movements
from affectfusion.descriptions.compounds import CompoundSettings, name_compound
from affectfusion.descriptions.cues import DEFAULT_TREE_PATH, CueSettings, CueTree, cue_features
from affectfusion.descriptions.events import EventSettings, find_events
from affectfusion.descriptions.movements import FaceMovements
from affectfusion.descriptions.reasons import ReasonSettings, explain_label
from affectfusion.face.states import face_states
from affectfusion.model.model import Model
from affectfusion.people.tracklets import Person
from affectfusion.personal.profile import Profile
from affectfusion.results.prediction import Gesture, Prediction
from affectfusion.segments.candidate import Candidate
from affectfusion.segments.segment import Segment


@dataclass(frozen=True)
class DescriptionSettings(Sections):
    """The settings of every description."""

    events: EventSettings = field(default_factory=EventSettings)
    cues: CueSettings = field(default_factory=CueSettings)
    compounds: CompoundSettings = field(default_factory=CompoundSettings)
    reasons: ReasonSettings = field(default_factory=ReasonSettings)


@dataclass(frozen=True)
class Evidence:
    """What a prediction was made from.

    Attributes
    ----------
    candidate
        The segment or single frame that was scored, and whose it is.
    confidences : (experts, labels) array
        The experts' confidences.
    prosody
        The speech's prosodic measures, or empty without speech.
    profile
        The profile that was applied, if any.
    """

    candidate: Candidate
    confidences: Array
    prosody: Mapping[str, float]
    profile: Profile | None


class Describer:
    """Adds the descriptions to one source's predictions, which must come in order of time.

    It keeps each person's previous segment, so that an event across a boundary is reported once.

    Parameters
    ----------
    model
        The model that made the predictions.
    cues
        The file of a cue tree, or None for the default tree.
    settings
        The thresholds of every description.

    Attributes
    ----------
    needs
        The feature series that the segments must have.
    """

    needs = movements.NEEDS

    def __init__(self, model: Model, cues: Path | None, settings: DescriptionSettings) -> None:
        self._model = model
        self._settings = settings
        self._cue_tree = CueTree.read(cues or DEFAULT_TREE_PATH)
        self._previous_segments: dict[Person | None, tuple[FaceMovements, list[Gesture]]] = {}

    def describe(self, prediction: Prediction, evidence: Evidence) -> Prediction:
        """Describe a whole segment.

        Parameters
        ----------
        prediction
            The segment's row. If it is final, and online identity assignment chose its candidate,
            its face movements and events are kept for the person's next segment.
        evidence
            What the row was made from.

        Returns
        -------
        Prediction
            A copy. If the face can be measured, it gets `events`, and its `details` get the mean
            action units, head pose and gaze, the face's states and the "cue". If the row has a
            label, `details` also get the "compound" and the "reason".
        """
        candidate = evidence.candidate
        segment = candidate.segment
        face = FaceMovements.from_segment(segment, evidence.profile)
        if face:
            speaking = segment.speaking
            events = self._find_new_events(candidate, face, speaking=speaking)
            if prediction.final and not candidate.is_alternative:
                self._previous_segments[candidate.person] = face, events
            features = cue_features(
                face, events, segment.duration_s, self._settings.cues, speaking=speaking
            )
            details = {**prediction.details, "cue": self._cue_tree(features)}
            prediction = replace(prediction, details=details, events=tuple(events))
        return self._add_details(prediction, face, evidence)

    def describe_frame(
        self, prediction: Prediction, evidence: Evidence, segment_row: Prediction, *, first: bool
    ) -> Prediction:
        """Describe a single frame, for `--per frame`.

        Parameters
        ----------
        prediction, evidence
            The frame's row, and what it was made from.
        segment_row
            The row of its segment, from `describe`.
        first
            Whether it is the segment's first frame. That one also gets the segment's events that
            ended before it, which the previous segment had deferred.

        Returns
        -------
        Prediction
            A copy with the frame's measures, compound and reason, and the events under way in it.
        """
        start_s, end_s = prediction.span
        if first:
            start_s = 0
        events = tuple(event for event in segment_row.events if _overlaps(event, start_s, end_s))
        face = FaceMovements.from_segment(evidence.candidate.segment, evidence.profile)
        return self._add_details(replace(prediction, events=events), face, evidence)

    def describe_step(
        self,
        prediction: Prediction,
        step: Segment,
        segment_row: Prediction,
        profile: Profile | None,
        *,
        first: bool,
    ) -> Prediction:
        """Describe one step of a regular time grid, for `--every`.

        Parameters
        ----------
        prediction
            The step's row.
        step
            The part of the segment that lies in the step.
        segment_row
            The row of the whole segment, from `describe`.
        profile
            The person's profile, if any, for their neutral baseline.
        first
            Whether it is the segment's first step. That one also gets the events that began before
            the segment.

        Returns
        -------
        Prediction
            A copy with the step's face measures, and the events that begin in it. If it has a
            face, it also gets the segment's cue, compound and reason.
        """
        details = dict(prediction.details)
        if step.has("box"):
            for column in ("cue", "compound", "reason"):
                details[column] = segment_row.details.get(column)
        if face := FaceMovements.from_segment(step, profile):
            details.update(_face_details(face, segment_row.events))
        start_s = -math.inf if first else step.start_s
        events = tuple(event for event in segment_row.events if start_s <= event.start < step.end_s)
        return replace(prediction, details=details, events=events)

    def _find_new_events(
        self, candidate: Candidate, face: FaceMovements, *, speaking: bool
    ) -> list[Gesture]:
        """Detect the events that this segment reports, searching the previous one's end as well."""
        settings = self._settings.events
        previous = self._previous_segments.get(candidate.person)
        reported: list[Gesture] = []
        if previous:
            previous_face, reported = previous
            face = face.with_lookback(previous_face, settings.event_lookback_s)
        events = find_events(face, settings, speaking=speaking)
        return [event for event in events if _should_report(event, candidate, reported, settings)]

    def _add_details(
        self, prediction: Prediction, face: FaceMovements | None, evidence: Evidence
    ) -> Prediction:
        """Add the face's measures, the compound expression and the reason, where each applies."""
        details: dict[str, Any] = dict(prediction.details)
        if face:
            details.update(_face_details(face, prediction.events))
        if prediction.label:
            profile = evidence.profile
            compound = name_compound(prediction.probabilities, self._settings.compounds)
            details["compound"] = compound or ""
            details["reason"] = explain_label(
                self._model,
                prediction.label,
                evidence.confidences,
                details,
                evidence.prosody,
                profile.neutral_voice if profile else {},
                self._settings.reasons,
                speaking=evidence.candidate.segment.speaking,
            )
        return replace(prediction, details=details)


def _face_details(face: FaceMovements, events: Sequence[Gesture]) -> dict[str, Any]:
    """Collect the face's columns. "blink" is the share of the frames that lie in a blink."""
    means = face.means()
    blinks = [event for event in events if event.kind == "blink"]
    in_blink = [
        any(blink.start <= time_s < blink.end for blink in blinks) for time_s in face.times_s
    ]
    return {
        **means,
        **face_states(means),
        "blink": sum(in_blink) / len(in_blink),
        "hidden_side": _hidden_side(face),
    }


def _hidden_side(face: FaceMovements) -> str:
    """Name the half of the face that is occluded or turned away in over half the frames.

    "left" is on the picture's left, and is also returned if both are. It is "" if neither is.
    """
    left_visible_share, right_visible_share = face.sides.mean(axis=0)
    if left_visible_share < 0.5:
        return "left"
    if right_visible_share < 0.5:
        return "right"
    return ""


def _should_report(
    event: Gesture, candidate: Candidate, reported: list[Gesture], settings: EventSettings
) -> bool:
    """Tell whether an event belongs in this segment's row, and not the previous or the next.

    A nod or shake that ends near the segment's end may continue, so it is deferred to the next
    segment. `reported` has the previous segment's events, which are not reported again.
    """
    handover_s = settings.event_handover_s
    is_recent = event.end > candidate.start_s - handover_s
    may_continue = (
        event.kind in ("nod", "shake")
        and not candidate.is_last
        and event.end > candidate.end_s - handover_s
    )
    is_duplicate = any(
        earlier.kind == event.kind and _overlaps(event, earlier.start, earlier.end)
        for earlier in reported
    )
    return is_recent and not may_continue and not is_duplicate


def _overlaps(event: Gesture, start_s: float, end_s: float) -> bool:
    return event.start < end_s and event.end > start_s
