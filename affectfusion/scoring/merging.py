"""Putting several predictions into one row."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from affectfusion.prediction import Prediction
from affectfusion.segments.records import Span

# These count or add up; all other numbers are averaged.
_TOTALS = {"speech_s", "face_frames"}


def weight_of(duration_s: float) -> float:
    """A picture lasts no time, and still counts."""
    return max(duration_s, 1e-3)


def merge(predictions: Sequence[Prediction]) -> Prediction:
    """The mean, weighted by duration. Of words, those that lasted longest."""
    if len(predictions) == 1:
        return predictions[0]
    weights = [weight_of(one.span[1] - one.span[0]) for one in predictions]

    def mean(values: Iterable[Mapping[Any, Any]]) -> dict[Any, Any]:
        found = defaultdict(list)
        for weight, mapping in zip(weights, values, strict=True):
            for key, value in mapping.items():
                if value is not None:
                    found[key].append((weight, value))
        return {key: _combined(key, weighted) for key, weighted in found.items()}

    names = dict.fromkeys(name for one in predictions for name in one.experts)
    box = mean(dict(enumerate(one.box or ())) for one in predictions)
    merged = replace(
        predictions[0],
        start=min(one.span[0] for one in predictions),
        end=max(one.span[1] for one in predictions),
        probabilities=mean(one.probabilities for one in predictions),
        face=mean(one.face for one in predictions),
        voice=mean(one.voice for one in predictions),
        experts={name: mean(one.experts.get(name, {}) for one in predictions) for name in names},
        box=tuple(round(value) for value in box.values()) or None,
        events=tuple(event for one in predictions for event in one.events),
    )
    details = mean(one.details for one in predictions)
    # Words about the label must come from a part that had the merged label.
    agreeing = mean(one.details if one.label == merged.label else {} for one in predictions)
    details.update({key: agreeing.get(key) for key in ("reason", "compound") if key in details})
    return replace(merged, details=details)


def per_person(predictions: Iterable[Prediction]) -> list[Prediction]:
    """One row for each person, or one without a person where nobody was there."""
    people = defaultdict(list)
    for prediction in predictions:
        people[prediction.person].append(prediction)
    return [merge(own) for person, own in people.items() if person or len(people) == 1]


def per_span(
    file: str, spans: Iterable[Span], found: Mapping[Span, list[Prediction]], *, everyone: bool
) -> list[Prediction]:
    """One row for each span and person in it, or with `everyone`, each person in the file."""
    cast = dict.fromkeys(one.person for own in found.values() for one in own if one.person)
    rows = []
    for span in spans:
        people = {one.person: one for one in per_person(found.get(span, []))}
        for person in (cast if everyone else people) or [None]:
            row = people.get(person) or Prediction(file, person)
            details = {**row.details, "speaker": span.speaker} if row.voice else row.details
            rows.append(replace(row, start=span.start_s, end=span.end_s, details=details))
    return rows


def _combined(key: Any, weighted: list[tuple[float, Any]]) -> Any:
    if isinstance(weighted[0][1], str):
        lasted: dict[str, float] = defaultdict(float)
        for weight, word in weighted:
            lasted[word] += weight
        return max(lasted, key=lambda word: lasted[word])
    if key in _TOTALS:
        return sum(value for _, value in weighted)
    return sum(weight * value for weight, value in weighted) / sum(weight for weight, _ in weighted)
