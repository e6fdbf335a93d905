"""Turning one source's segments into predictions."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.branches import FUSED, VOICE, reads_picture, reads_sound
from affectfusion.descriptions.describer import Describer, Evidence
from affectfusion.model.model import Model
from affectfusion.people.tracklets import Person
from affectfusion.personal.personaliser import Personaliser
from affectfusion.results.prediction import Prediction, moves_in
from affectfusion.scoring.quality import quality
from affectfusion.scoring.task import Task
from affectfusion.segments.face_buffer import FaceBuffer
from affectfusion.segments.grid import on_grid
from affectfusion.segments.records import Segment, Span
from affectfusion.segments.segmenter import Segmenter
from affectfusion.voice.prosody import prosody

_Features = dict[str, Array | None]


class _Voice(NamedTuple):
    """The features of the experts that read only speech, and the prosody if it is to be shown."""

    features: _Features
    measures: dict[str, float]


class Scorer:
    """Holds what carries over between one source's segments: whose profile it is, and the
    movements just before each cut."""

    def __init__(self, task: Task, file: str) -> None:
        model, options = task.model, task.options
        self._settings = settings = task.settings
        self.personal = Personaliser(model, task.profile, options.person, settings)
        self._model, self._options, self._file = model, options, file
        networks = {name: network.remembering() for name, network in model.networks.items()}
        self._hurried = replace(model, networks=networks)
        self._branches = [branch.name for branch in task.branches]
        # Candidates share their pictures or their speech, so the features of an expert that reads
        # only one of the two are computed once. The other experts run on each candidate.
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
        self._frame_lasts_s = max(settings.frame_rows.frame_reach_s, 1.5 / options.fps)
        self._describer = (
            Describer(model, options.cues, settings) if "aus" in options.extras else None
        )
        self._heard: dict[Person | None, tuple[Segment, _Voice]] = {}
        self._unheard: list[Segment] = []
        self._last_heard: tuple[Array | None, _Voice] = None, _Voice({}, {})
        self._last_seen: tuple[object, dict[tuple[float, float], _Features]] = None, {}

    def segmenter(
        self,
        spans: Iterable[Span] = (Span(),),
        *,
        faces: FaceBuffer | None = None,
        speaker: str | None = None,
    ) -> Segmenter:
        """The engine, computing only the tracks that the model and the extras need. It may share
        another one's `faces`, and have one `speaker` for all its sound."""
        options = self._options
        needs = self._model.needs(self._branches)
        if self._describer:
            needs.update(self._describer.needs)
        segmenter = Segmenter(
            needs,
            self._settings,
            fps=options.fps,
            spans=spans,
            speaker=speaker,
            speakers=options.speakers,
            faces=faces,
            metadata=options.metadata,
        )
        self.personal.identities = segmenter.faces.identities
        return segmenter

    def final(self, segment: Segment) -> list[Prediction]:
        """The segment's row; or a row for each of its frames, or of its steps on a grid."""
        voice = self._hear(segment)
        if segment.tracks is not self._last_seen[0]:
            self._last_seen = segment.tracks, {}
        whole = self._predict(segment, voice, final=True)
        rows = [whole]
        if self._options.per == "frame" and segment.has("box"):
            rows = [
                self._frame(frame, voice, whole, first=not index)
                for index, frame in enumerate(self._frames(segment))
            ]
        elif self._options.every:
            rows = list(self._steps(segment, voice, whole, self._options.every))
        elif self._options.follow_faces and segment.has("box"):
            rows = [
                replace(whole, start=frame.start_s, end=frame.end_s, box=_box(frame))
                for frame in self._frames(segment)
            ]
            rows[0] = replace(rows[0], start=max(segment.start_s, rows[0].span[0] - 0.2))
        elif boxes := segment.tracks.get("box"):
            timed = zip(boxes.times_s.tolist(), boxes.values.tolist(), strict=True)
            rows = [replace(whole, moves=moves_in(timed))]
        if not segment.alternative and self.personal.profile_of(segment):
            self.personal.remember(whole)
        return rows

    def provisional(self, segment: Segment) -> Prediction:
        """The row for a segment that is still open. Its voice is read less often than its face,
        and after the first time only by `listen`, so that no row waits for it."""
        before, _ = self._heard.get(segment.person, (None, None))
        if (
            before is None
            or before.start_s != segment.start_s
            or before.has("speech") != segment.has("speech")
        ):
            self._remember_voice(segment)
        elif segment.end_s - before.end_s >= self._settings.live_updates.voice_refresh_s:
            self._unheard.append(segment)
        return self._predict(segment, self._heard[segment.person][1], final=False)

    def listen(self) -> None:
        """Read the open segments' voices that are due, in the lull after an update."""
        while self._unheard:
            self._remember_voice(self._unheard.pop())

    def _remember_voice(self, segment: Segment) -> None:
        current = {p: h for p, h in self._heard.items() if h[0].start_s == segment.start_s}
        self._heard = {**current, segment.person: (segment, self._hear(segment))}

    def _hear(self, segment: Segment) -> _Voice:
        speech = segment.speech
        if speech is None:
            return _Voice(self._model.features(segment, self._sound_experts), {})
        # The parts of a divided segment have the same speech.
        if speech is not self._last_heard[0]:
            wanted = "prosody" in self._options.extras or self._describer
            voice = _Voice(
                self._model.features(segment, self._sound_experts),
                prosody(speech) if wanted else {},
            )
            self._last_heard = speech, voice
        return self._last_heard[1]

    def _see(self, segment: Segment) -> _Features:
        """A face's candidates with and without the speech have the same features."""
        known, times = self._last_seen[1], (segment.start_s, segment.end_s)
        if times not in known:
            known[times] = self._model.features(segment, self._picture_experts)
        return known[times]

    def _predict(self, segment: Segment, voice: _Voice, *, final: bool) -> Prediction:
        prediction, evidence = self._read(segment, voice, self._model if final else self._hurried)
        prediction = replace(prediction, final=final)
        return self._describer.describe(prediction, evidence) if self._describer else prediction

    def _frames(self, segment: Segment) -> Iterator[Segment]:
        times_s = segment.tracks["box"].times_s.tolist()
        for start_s, next_s in zip(times_s, [*times_s[1:], math.inf], strict=True):
            # A frame lasts until the next one, unless the face was away in between.
            end_s = min(next_s, segment.end_s, start_s + self._frame_lasts_s)
            yield replace(segment.between(start_s, next_s), end_s=end_s)

    def _frame(
        self, frame: Segment, voice: _Voice, whole: Prediction, *, first: bool
    ) -> Prediction:
        assert self._describer
        prediction, evidence = self._read(frame, voice, self._model)
        prediction = replace(prediction, details={**whole.details, **prediction.details})
        return self._describer.describe_frame(prediction, evidence, whole, first=first)

    def _steps(
        self, segment: Segment, voice: _Voice, whole: Prediction, step_s: float
    ) -> Iterator[Prediction]:
        """The segment's finding for each step, with that step's own box and descriptions.

        A scrap of a sentence or an expression, read alone, would say something else.
        """
        faceless = None
        for index, part in enumerate(on_grid(segment, step_s, self._frame_lasts_s)):
            if part.has("box"):
                row = replace(whole, box=_box(part))
            else:
                row = faceless = faceless or self._without_face(segment, voice, whole)
            row = replace(row, start=part.start_s, end=part.end_s, events=())
            row = replace(row, details=self._measures(part, voice), spoken=part.within(part.spoken))
            if self._describer and (part.has("box") or part.has("speech")):
                profile = self.personal.profile_of(segment)
                row = self._describer.describe_step(row, part, whole, profile, first=not index)
            yield row

    def _without_face(self, segment: Segment, voice: _Voice, whole: Prediction) -> Prediction:
        """The segment's result from the experts that need no face, for steps that show none."""
        others = self._model.features(replace(segment, tracks={}), self._other_experts)
        features = {**voice.features, **others}
        present = [name for name, values in features.items() if values is not None]
        if set(present) <= set(self._model.experts_in(VOICE.name)):
            # The whole segment's row has this result already.
            experts = {name: p for name, p in whole.experts.items() if name in features}
            embeddings = self._embeddings(features)
            return replace(whole.voice_alone(), experts=experts, embeddings=embeddings)
        return replace(self._fuse(segment, voice, features)[0], box=None)

    def _measures(self, segment: Segment, voice: _Voice) -> dict[str, float]:
        extras = self._options.extras
        details = dict(voice.measures) if "prosody" in extras else {}
        found = _finite({**details, **quality(segment)} if "quality" in extras else details)
        if segment.has("speech"):
            found["overlap_s"] = float(segment.overlapped_s)
        if self.personal.profile and segment.person:
            found["profiled"] = self.personal.owns(segment)
        return found

    def _read(self, segment: Segment, voice: _Voice, model: Model) -> tuple[Prediction, Evidence]:
        if model is self._model:
            face = self._see(segment)
        else:
            face = model.features(segment, self._picture_experts)
        others = model.features(segment, self._other_experts)
        return self._fuse(segment, voice, {**face, **voice.features, **others})

    def _fuse(
        self, segment: Segment, voice: _Voice, features: _Features
    ) -> tuple[Prediction, Evidence]:
        """Classify and rate the experts' features: by all experts, and by each branch alone."""
        model = self._model
        confidences, probabilities = self.personal.read(segment, features)
        experts = zip(model.experts, map(self._named, confidences), strict=True)
        posteriors = dict(zip(model.result_names, map(self._named, probabilities), strict=True))
        profile = self.personal.profile_of(segment)
        ratings = model.rate(features, profile.baselines if profile else None)
        fused, fused_ratings = posteriors.pop(FUSED), ratings.pop(FUSED)
        prediction = Prediction(
            self._file,
            segment.person.name if segment.person else None,
            segment.start_s,
            segment.end_s,
            probabilities=fused,
            branches={name: values for name, values in posteriors.items() if values},
            experts={name: own for name, own in experts if own},
            box=_box(segment) if segment.has("box") else None,
            details=self._measures(segment, voice),
            embeddings=self._embeddings(features),
            spoken=segment.within(segment.spoken),
            ratings=fused_ratings,
            branch_ratings={name: values for name, values in ratings.items() if values},
        )
        return prediction, Evidence(segment, confidences, voice.measures, profile)

    def _embeddings(self, features: _Features) -> dict[str, Array]:
        if "embeddings" not in self._options.extras:
            return {}
        return {name: one.mean(axis=0) for name, one in features.items() if one is not None}

    def _named(self, probabilities: Array) -> dict[str, float]:
        return _finite(dict(zip(self._model.labels, probabilities, strict=True)))


def _box(segment: Segment) -> tuple[int, ...]:
    return tuple(round(float(side)) for side in np.median(segment.tracks["box"].values, axis=0))


def _finite(values: dict[str, Any]) -> dict[str, float]:
    return {name: float(value) for name, value in values.items() if math.isfinite(value)}
