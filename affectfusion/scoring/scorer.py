"""Turning one source's segments into predictions."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from affectfusion.arrays import Array
from affectfusion.descriptions.describer import Describer, Evidence
from affectfusion.fusion.personal import Personaliser
from affectfusion.fusion.profile import Profile
from affectfusion.model import Model
from affectfusion.prediction import Prediction
from affectfusion.scoring.options import Options
from affectfusion.scoring.quality import quality
from affectfusion.segments.records import Segment, Span
from affectfusion.segments.segmenter import Segmenter
from affectfusion.voice.prosody import prosody

_VOICE_REFRESH_S = 0.6


class _Voice(NamedTuple):
    """The voice experts' features, and the prosody where it is to be shown."""

    features: dict[str, Array | None]
    measures: dict[str, float]


class Scorer:
    """Holds what carries over between one source's segments: whose profile it is, and the
    movements just before each cut."""

    def __init__(self, model: Model, options: Options, file: str, profile: Profile | None) -> None:
        self.personal = Personaliser(model, profile, options.person)
        self._model, self._options, self._file = model, options, file
        cues = Path(options.cues) if options.cues else None
        self._describer = Describer(model, cues) if "aus" in options.extras else None
        self._heard: dict[str | None, tuple[Segment, _Voice]] = {}

    def segmenter(self, spans: Iterable[Span] = (Span(),)) -> Segmenter:
        """The engine, computing only the tracks that the model and the extras need."""
        options = self._options
        needs = self._model.needs(options.modalities)
        if "quality" in options.extras:
            needs.add("pose")
        if self._describer:
            needs.update(self._describer.needs)
        return Segmenter(needs, fps=options.fps, spans=spans, metadata=options.metadata)

    def final(self, segment: Segment) -> list[Prediction]:
        """The segment's row, or with `per="frame"`, a row for each of its frames."""
        voice = self._hear(segment)
        whole = self._predict(segment, voice, final=True)
        rows = [whole]
        if self._options.per == "frame" and segment.has("box"):
            rows = [
                self._frame(frame, voice, whole, first=not index)
                for index, frame in enumerate(self._frames(segment))
            ]
        elif self._options.follow_faces and segment.has("box"):
            rows = [
                replace(whole, start=frame.start_s, end=frame.end_s, box=_box(frame))
                for frame in self._frames(segment)
            ]
            rows[0] = replace(rows[0], start=max(segment.start_s, rows[0].span[0] - 0.2))
        if self.personal.profile_of(segment):
            self.personal.remember(whole)
        return rows

    def provisional(self, segment: Segment) -> Prediction:
        """The row for a segment that is still open. Its voice is read less often than its face."""
        before, voice = self._heard.get(segment.person, (None, _Voice({}, {})))
        if (
            before is None
            or before.start_s != segment.start_s
            or before.has("speech") != segment.has("speech")
            or segment.end_s - before.end_s >= _VOICE_REFRESH_S
        ):
            voice = self._hear(segment)
            current = {p: h for p, h in self._heard.items() if h[0].start_s == segment.start_s}
            self._heard = {**current, segment.person: (segment, voice)}
        return self._predict(segment, voice, final=False)

    def _hear(self, segment: Segment) -> _Voice:
        wanted = "prosody" in self._options.extras or self._describer
        measures = prosody(segment.speech) if wanted and segment.speech is not None else {}
        return _Voice(self._model.features(segment, "voice"), measures)

    def _predict(self, segment: Segment, voice: _Voice, *, final: bool) -> Prediction:
        prediction, evidence = self._read(segment, voice)
        prediction = replace(prediction, final=final)
        return self._describer.describe(prediction, evidence) if self._describer else prediction

    def _frames(self, segment: Segment) -> Iterator[Segment]:
        times_s = segment.tracks["box"].times_s.tolist()
        for start_s, next_s in zip(times_s, [*times_s[1:], math.inf], strict=True):
            # A frame lasts until the next one, unless the face was away in between.
            end_s = min(next_s, segment.end_s, start_s + max(0.5, 1.5 / self._options.fps))
            yield replace(segment.between(start_s, next_s), end_s=end_s)

    def _frame(
        self, frame: Segment, voice: _Voice, whole: Prediction, *, first: bool
    ) -> Prediction:
        assert self._describer
        prediction, evidence = self._read(frame, voice)
        prediction = replace(prediction, details={**whole.details, **prediction.details})
        return self._describer.describe_frame(prediction, evidence, whole, first=first)

    def _read(self, segment: Segment, voice: _Voice) -> tuple[Prediction, Evidence]:
        model, extras = self._model, self._options.extras
        features = {**model.features(segment, "face"), **voice.features}
        confidences, fused = self.personal.read(segment, features)
        experts = zip(model.members, map(self._named, confidences), strict=True)
        details = dict(voice.measures) if "prosody" in extras else {}
        if "quality" in extras:
            details.update(quality(segment))
        prediction = Prediction(
            self._file,
            segment.person,
            segment.start_s,
            segment.end_s,
            probabilities=self._named(fused[0]),
            face=self._named(fused[1]),
            voice=self._named(fused[2]),
            experts={name: own for name, own in experts if own},
            box=_box(segment) if segment.has("box") else None,
            details=_finite(details),
        )
        profile = self.personal.profile_of(segment)
        return prediction, Evidence(segment, confidences, voice.measures, profile)

    def _named(self, probabilities: Array) -> dict[str, float]:
        return _finite(dict(zip(self._model.labels, probabilities, strict=True)))


def _box(segment: Segment) -> tuple[int, ...]:
    return tuple(round(float(side)) for side in np.median(segment.tracks["box"].values, axis=0))


def _finite(values: dict[str, Any]) -> dict[str, float]:
    return {name: float(value) for name, value in values.items() if math.isfinite(value)}
