"""Run the experts and the fusion on one source's candidates, to make predictions."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.branches import FUSED, VOICE, reads_picture, reads_sound
from affectfusion.descriptions.describer import Describer, Evidence
from affectfusion.people.tracklets import Person
from affectfusion.personal.personaliser import Personaliser
from affectfusion.results.prediction import Prediction, box_key_frames
from affectfusion.scoring.quality import measure_quality
from affectfusion.scoring.task import Task
from affectfusion.segments.candidate import Candidate
from affectfusion.segments.face_buffer import FaceBuffer
from affectfusion.segments.grid import split_on_grid
from affectfusion.segments.intervals import TimeRegion
from affectfusion.segments.segment import Segment
from affectfusion.segments.segmenter import Segmenter
from affectfusion.voice.prosody import prosody

# With `follow_faces`, a segment's first row may start this many seconds before its first frame.
_FIRST_BOX_LEAD_S = 0.2

# Each expert's (steps, features) array by the expert's name, or None where it abstains.
_Features = dict[str, Array | None]


class _VoiceAnalysis(NamedTuple):
    """The features of the experts that read only speech, and the prosody if any column needs it."""

    features: _Features
    prosody: dict[str, float]


class Scorer:
    """Scores the candidates of one source, which must come in order of time.

    It keeps state between candidates: who owns the profile, the facial movements just before each
    window's end, and cached features. The `Describer`, which adds action units, gestures and
    reasons to a row, runs only if the column group "aus" is asked for.

    Parameters
    ----------
    task
        The model, options, profile and settings.
    file
        The source's name in the rows.

    Attributes
    ----------
    personaliser
        Applies the profile, if there is one, to its owner's candidates.
    """

    def __init__(self, task: Task, file: str) -> None:
        model, options, settings = task.model, task.options, task.settings
        self._model, self._options, self._settings, self._file = model, options, settings, file
        self.personaliser = Personaliser(model, task.profile, options.person, settings)
        self._describer = (
            Describer(model, options.cues, settings) if "aus" in options.extras else None
        )
        # An open segment is scored again as it grows, so its networks cache their recent crops.
        networks = {name: network.with_cache() for name, network in model.networks.items()}
        self._provisional_model = replace(model, networks=networks)
        # The longest time for which one frame represents a face: at least 1.5 frame intervals.
        self._frame_reach_s = max(settings.frame_rows.frame_reach_s, 1.5 / options.fps)

        # Candidates share their pictures or their speech, so the features of an expert that reads
        # only one of the two are computed once. The other experts run on each candidate.
        self._branches = [branch.name for branch in task.branches]
        self._picture_experts: list[str] = []
        self._sound_experts: list[str] = []
        self._other_experts: list[str] = []
        for name in chain.from_iterable(map(model.experts_in, self._branches)):
            needs = model.experts[name].expert.needs
            if not reads_sound(needs):
                self._picture_experts.append(name)
            elif not reads_picture(needs):
                self._sound_experts.append(name)
            else:
                self._other_experts.append(name)
        # A cache is valid while a segment's `speech`, or its `tracks`, is the same object as the
        # one stored here. The face's features are cached by the segment's (start, end).
        self._cached_speech: Array | None = None
        self._cached_voice = _VoiceAnalysis({}, {})
        self._cached_series: object = None
        self._cached_face_features: dict[tuple[float, float], _Features] = {}

        # For provisional rows: each speaker's open segment when its voice was last analysed, with
        # that analysis; and the candidates whose analysis is out of date.
        self._open_voices: dict[Person | None, tuple[Segment, _VoiceAnalysis]] = {}
        self._stale_voices: list[Candidate] = []

    def make_segmenter(
        self,
        regions: Iterable[TimeRegion] = (TimeRegion(),),
        *,
        faces: FaceBuffer | None = None,
        speaker: str | None = None,
    ) -> Segmenter:
        """Make the segmenter whose candidates this scorer is to get.

        It computes only the feature series that the model and the requested columns need. The
        parameters are those of `Segmenter`.
        """
        options = self._options
        needs = self._model.needs(self._branches)
        if self._describer:
            needs.update(self._describer.needs)
        segmenter = Segmenter(
            needs,
            self._settings,
            fps=options.fps,
            regions=regions,
            speaker=speaker,
            speaker_count=options.speakers,
            faces=faces,
            metadata=options.metadata,
        )
        self.personaliser.identities = segmenter.faces.identities
        return segmenter

    def score_final(self, candidate: Candidate) -> list[Prediction]:
        """Score a candidate of a finished window.

        If it is the profile's owner's, and online identity assignment prefers it, the result also
        goes into the owner's history, which can be a prior for later results.

        Returns
        -------
        list of Prediction
            One row; or, as the options ask, one for each frame or for each step of the grid.
        """
        segment, options = candidate.segment, self._options
        voice = self._analyse_voice(segment)
        if segment.tracks is not self._cached_series:
            self._cached_series, self._cached_face_features = segment.tracks, {}
        segment_row = self._segment_row(candidate, voice, final=True)

        if options.per == "frame" and segment.has("box"):
            rows = list(self._frame_rows(candidate, voice, segment_row))
        elif options.every:
            rows = list(self._grid_rows(candidate, voice, segment_row, options.every))
        elif options.follow_faces and segment.has("box"):
            rows = self._rows_following_face(segment, segment_row)
        elif segment.has("box"):
            times_s, boxes = segment.tracks["box"]
            timed_boxes = zip(times_s.tolist(), boxes.tolist(), strict=True)
            rows = [replace(segment_row, moves=box_key_frames(timed_boxes))]
        else:
            rows = [segment_row]

        if not candidate.is_alternative and self.personaliser.profile_of(candidate):
            self.personaliser.add_to_history(segment_row)
        return rows

    def score_provisional(self, candidate: Candidate) -> Prediction:
        """Score a candidate of a window that is still open.

        The face is analysed on every call, but the slower voice experts run at once only for a new
        segment, or one that gained or lost its speech. Otherwise their last result is used, and if
        that is older than `voice_refresh_s`, the candidate is queued for `refresh_voices`.
        """
        segment = candidate.segment
        analysed_segment, _ = self._open_voices.get(candidate.person, (None, None))
        if (
            analysed_segment is None
            or analysed_segment.start_s != segment.start_s
            or analysed_segment.has("speech") != segment.has("speech")
        ):
            self._update_open_voice(candidate)
        elif segment.end_s - analysed_segment.end_s >= self._settings.live_updates.voice_refresh_s:
            self._stale_voices.append(candidate)
        _, voice = self._open_voices[candidate.person]
        return self._segment_row(candidate, voice, final=False)

    def refresh_voices(self) -> None:
        """Analyse the voices that `score_provisional` queued. Call it between two updates."""
        while self._stale_voices:
            self._update_open_voice(self._stale_voices.pop())

    def _update_open_voice(self, candidate: Candidate) -> None:
        """Analyse an open candidate's voice, and forget segments that start at another time."""
        self._open_voices = {
            person: (segment, voice)
            for person, (segment, voice) in self._open_voices.items()
            if segment.start_s == candidate.start_s
        }
        voice = self._analyse_voice(candidate.segment)
        self._open_voices[candidate.person] = candidate.segment, voice

    def _analyse_voice(self, segment: Segment) -> _VoiceAnalysis:
        """Run the experts that read only speech, once for all the candidates of a turn."""
        speech = segment.speech
        if speech is None:
            return _VoiceAnalysis(self._model.features(segment, self._sound_experts), {})
        if speech is not self._cached_speech:
            measures = {}
            if "prosody" in self._options.extras:
                measures = prosody(speech)
            elif self._describer:  # The describer needs no formants, which take most of the time.
                measures = prosody(speech, formants=None)
            features = self._model.features(segment, self._sound_experts)
            self._cached_voice = _VoiceAnalysis(features, measures)
            self._cached_speech = speech
        return self._cached_voice

    def _face_features(self, segment: Segment, *, final: bool) -> _Features:
        """Run the picture's experts. A face's final candidates of equal times share one result."""
        if not final:
            return self._provisional_model.features(segment, self._picture_experts)
        cache, interval = self._cached_face_features, (segment.start_s, segment.end_s)
        if interval not in cache:
            cache[interval] = self._model.features(segment, self._picture_experts)
        return cache[interval]

    def _segment_row(
        self, candidate: Candidate, voice: _VoiceAnalysis, *, final: bool
    ) -> Prediction:
        """Make the row for a whole candidate, with its descriptions."""
        row, evidence = self._predict(candidate, voice, final=final)
        row = replace(row, final=final)
        return self._describer.describe(row, evidence) if self._describer else row

    def _predict(
        self, candidate: Candidate, voice: _VoiceAnalysis, *, final: bool
    ) -> tuple[Prediction, Evidence]:
        """Gather every expert's features, and fuse them."""
        model = self._model if final else self._provisional_model
        face_features = self._face_features(candidate.segment, final=final)
        other_features = model.features(candidate.segment, self._other_experts)
        return self._row_from_features(
            candidate, voice, {**face_features, **voice.features, **other_features}
        )

    def _row_from_features(
        self, candidate: Candidate, voice: _VoiceAnalysis, features: _Features
    ) -> tuple[Prediction, Evidence]:
        """Make a row from the features: probabilities and ratings, fused and for each branch.

        The `Evidence` is what the describer needs to explain that row.
        """
        model, segment = self._model, candidate.segment
        confidences, probabilities = self.personaliser.predict(candidate, features)
        experts = zip(model.experts, map(self._by_label, confidences), strict=True)
        posteriors = dict(zip(model.result_names, map(self._by_label, probabilities), strict=True))
        profile = self.personaliser.profile_of(candidate)
        ratings = model.rate(features, profile.baselines if profile else None)
        fused, fused_ratings = posteriors.pop(FUSED), ratings.pop(FUSED)
        row = Prediction(
            self._file,
            candidate.person.name if candidate.person else None,
            segment.start_s,
            segment.end_s,
            probabilities=fused,
            branches={name: values for name, values in posteriors.items() if values},
            experts={name: values for name, values in experts if values},
            box=_median_box(segment) if segment.has("box") else None,
            details=self._details(candidate, voice),
            embeddings=self._embeddings(features),
            spoken=candidate.speech_within_segment,
            ratings=fused_ratings,
            branch_ratings={name: values for name, values in ratings.items() if values},
        )
        return row, Evidence(candidate, confidences, voice.prosody, profile)

    def _frame_rows(
        self, candidate: Candidate, voice: _VoiceAnalysis, segment_row: Prediction
    ) -> Iterator[Prediction]:
        """Score each frame on its own, together with the whole segment's voice."""
        assert self._describer, "per frame implies the column group 'aus'"
        for index, frame in enumerate(self._split_into_frames(candidate.segment)):
            row, evidence = self._predict(replace(candidate, segment=frame), voice, final=True)
            row = replace(row, details={**segment_row.details, **row.details})
            yield self._describer.describe_frame(row, evidence, segment_row, first=index == 0)

    def _rows_following_face(self, segment: Segment, segment_row: Prediction) -> list[Prediction]:
        """Repeat the segment's row for each frame, with that frame's times and box."""
        rows = [
            replace(segment_row, start=frame.start_s, end=frame.end_s, box=_median_box(frame))
            for frame in self._split_into_frames(segment)
        ]
        first_frame_s, _ = rows[0].span
        rows[0] = replace(rows[0], start=max(segment.start_s, first_frame_s - _FIRST_BOX_LEAD_S))
        return rows

    def _split_into_frames(self, segment: Segment) -> Iterator[Segment]:
        times_s = segment.tracks["box"].times_s.tolist()
        for start_s, next_s in zip(times_s, [*times_s[1:], math.inf], strict=True):
            # A frame lasts until the next one, unless the face was away in between.
            end_s = min(next_s, segment.end_s, start_s + self._frame_reach_s)
            yield replace(segment.between(start_s, next_s), end_s=end_s)

    def _grid_rows(
        self, candidate: Candidate, voice: _VoiceAnalysis, segment_row: Prediction, step_s: float
    ) -> Iterator[Prediction]:
        """Repeat the segment's result for each step, with that step's box and descriptions.

        Steps are not classified on their own, because a fragment of a sentence or of an expression
        would be misclassified. A step without a face gets the result of `_row_without_face`.
        """
        faceless_row = None
        for index, step in enumerate(split_on_grid(candidate.segment, step_s, self._frame_reach_s)):
            if step.has("box"):
                row = replace(segment_row, box=_median_box(step))
            else:
                faceless_row = faceless_row or self._row_without_face(candidate, voice, segment_row)
                row = faceless_row
            part = replace(candidate, segment=step)
            row = replace(
                row,
                start=step.start_s,
                end=step.end_s,
                events=(),
                details=self._details(part, voice),
                spoken=part.speech_within_segment,
            )
            if self._describer and (step.has("box") or step.has("speech")):
                profile = self.personaliser.profile_of(candidate)
                row = self._describer.describe_step(
                    row, step, segment_row, profile, first=index == 0
                )
            yield row

    def _row_without_face(
        self, candidate: Candidate, voice: _VoiceAnalysis, segment_row: Prediction
    ) -> Prediction:
        """Return the segment's result without its face, for the steps in which that is absent."""
        faceless_segment = replace(candidate.segment, tracks={})
        features = {**voice.features, **self._model.features(faceless_segment, self._other_experts)}
        present_experts = {name for name, values in features.items() if values is not None}
        if present_experts <= set(self._model.experts_in(VOICE.name)):
            # Only voice experts remain, so the result is the segment's voice branch.
            experts = {
                name: values for name, values in segment_row.experts.items() if name in features
            }
            embeddings = self._embeddings(features)
            return replace(segment_row.voice_alone(), experts=experts, embeddings=embeddings)
        row, _ = self._row_from_features(candidate, voice, features)
        return replace(row, box=None)

    def _details(self, candidate: Candidate, voice: _VoiceAnalysis) -> dict[str, float]:
        """Compute a row's optional columns, except those that the describer adds."""
        measures: dict[str, float] = {}
        if "prosody" in self._options.extras:
            measures.update(voice.prosody)
        if "quality" in self._options.extras:
            measures.update(measure_quality(candidate.segment))
        details = _finite_only(measures)
        if candidate.segment.has("speech"):
            details["overlap_s"] = float(candidate.overlap_s)
        if self.personaliser.profile and candidate.person:
            details["profiled"] = self.personaliser.owns(candidate)
        return details

    def _embeddings(self, features: _Features) -> dict[str, Array]:
        """Average each expert's features over time, if the options ask for them."""
        if "embeddings" not in self._options.extras:
            return {}
        return {name: steps.mean(axis=0) for name, steps in features.items() if steps is not None}

    def _by_label(self, probabilities: Array) -> dict[str, float]:
        return _finite_only(dict(zip(self._model.labels, probabilities, strict=True)))


def _median_box(segment: Segment) -> tuple[int, ...]:
    """Return the face's median (x, y, width, height), in whole pixels."""
    return tuple(round(float(value)) for value in np.median(segment.tracks["box"].values, axis=0))


def _finite_only(values: dict[str, Any]) -> dict[str, float]:
    return {name: float(value) for name, value in values.items() if math.isfinite(value)}
