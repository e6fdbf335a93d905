"""Putting several predictions into one row."""

import cmath
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from affectfusion.results.prediction import Prediction, label_cells, with_stated_labels
from affectfusion.results.schema import DETAILS, Merge
from affectfusion.segments.records import Span, clipped

_Weighted = list[tuple[float, Any]]


def weight_of(duration_s: float) -> float:
    """A picture lasts no time, and still counts."""
    return max(duration_s, 1e-3)


def merge(predictions: Sequence[Prediction]) -> Prediction:
    """One row for all, with each column by its rule."""
    if len(predictions) == 1:
        return predictions[0]
    weights = [weight_of(one.span[1] - one.span[0]) for one in predictions]

    def gathered(values: Iterable[Mapping[Any, Any]]) -> dict[Any, _Weighted]:
        found = defaultdict(list)
        for weight, mapping in zip(weights, values, strict=True):
            for key, value in mapping.items():
                if value is not None:
                    found[key].append((weight, value))
        return found

    def by(rule: Merge, values: Iterable[Mapping[Any, Any]]) -> dict[Any, Any]:
        return {key: _RULES[rule](own) for key, own in gathered(values).items()}

    def mean(values: Iterable[Mapping[Any, Any]]) -> dict[Any, Any]:
        return by(Merge.MEAN, values)

    def mean_by_name(groups: Sequence[Mapping[str, Mapping[str, float]]]) -> dict[str, Any]:
        names = dict.fromkeys(chain.from_iterable(groups))
        return {name: mean(group.get(name, {}) for group in groups) for name in names}

    box = mean(dict(enumerate(one.box or ())) for one in predictions)
    merged = replace(
        predictions[0],
        start=min(one.span[0] for one in predictions),
        end=max(one.span[1] for one in predictions),
        probabilities=mean(one.probabilities for one in predictions),
        branches=mean_by_name([row.branches for row in predictions]),
        experts=mean_by_name([row.experts for row in predictions]),
        box=tuple(round(value) for value in box.values()) or None,
        events=tuple(dict.fromkeys(event for one in predictions for event in one.events)),
        spoken=tuple(stretch for one in predictions for stretch in one.spoken),
        moves=tuple(move for one in predictions for move in one.moves),
        embeddings=mean(one.embeddings for one in predictions),
        ratings=mean(one.ratings for one in predictions),
        branch_ratings=mean_by_name([row.branch_ratings for row in predictions]),
        carried=by(Merge.LONGEST, (one.carried for one in predictions)),
    )
    # Where a table states labels that its probabilities do not tell, the longest one holds.
    stated_columns = set().union(*(row.stated for row in predictions))
    labels = by(Merge.LONGEST, map(label_cells, predictions)) if stated_columns else {}
    merged = with_stated_labels(merged, {column: labels[column] for column in stated_columns})
    label = merged.label
    details = gathered(
        {
            name: value
            for name, value in one.details.items()
            if one.label == label or DETAILS[name].merge is not Merge.WITH_LABEL
        }
        for one in predictions
    )
    combined = {name: _RULES[DETAILS[name].merge](own) for name, own in details.items()}
    return replace(merged, details=combined)


def per_person(predictions: Iterable[Prediction]) -> list[Prediction]:
    """One row for each person, or one without a person where nobody was there."""
    people = defaultdict(list)
    for prediction in predictions:
        people[prediction.person].append(prediction)
    return [merge(own) for person, own in people.items() if person or len(people) == 1]


def per_span(
    file: str, span: Span, found: Iterable[Prediction], cast: Collection[str | None] = ()
) -> Iterator[Prediction]:
    """The span's row for each of the `cast`, or else for each person `found` in it."""
    people = {one.person: one for one in per_person(found)}
    for person in cast or people or [None]:
        row = people.get(person) or Prediction(file, person)
        named = {"speaker": span.speaker} if span.speaker and row.voice else {}
        yield replace(row, start=span.start_s, end=span.end_s, details={**row.details, **named})


def per_step(predictions: Sequence[Prediction], step_s: float) -> list[Prediction]:
    """One recording's rows on a grid, with a row for everyone at every step."""
    timed = [one for one in predictions if not one.error]
    end_s = max((one.span[1] for one in timed), default=0.0)
    if not end_s:  # A picture, or a file that could not be read.
        return list(predictions)
    count = math.ceil(round(end_s / step_s, 6))
    steps = [Span(index * step_s, min((index + 1) * step_s, end_s)) for index in range(count)]
    found = defaultdict(list)
    for one in timed:
        first, last = (round(time_s / step_s, 6) for time_s in one.span)
        for step in steps[math.floor(first) : math.ceil(last)]:
            found[step].append(within(one, step))
    cast = dict.fromkeys(one.person for own in found.values() for one in own if one.person)
    rows = (row for step in steps for row in per_span(timed[0].file, step, found[step], cast))
    return [*rows, *(one for one in predictions if one.error)]


def within(prediction: Prediction, step: Span) -> Prediction:
    """The part inside a step, with its share of the sums and the events that begin in it."""
    start, end = prediction.span
    inside = max(start, step.start_s), min(end, step.end_s)
    share = (inside[1] - inside[0]) / (end - start) if end > start else 1.0
    details = {
        name: value * share if DETAILS[name].merge is Merge.SUM else value
        for name, value in prediction.details.items()
    }
    events = tuple(one for one in prediction.events if step.start_s <= one.start < step.end_s)
    part = replace(prediction, start=inside[0], end=inside[1], details=details, events=events)
    return replace(part, spoken=clipped(prediction.spoken, *inside))


def _mean(weighted: _Weighted) -> Any:
    return sum(weight * value for weight, value in weighted) / sum(weight for weight, _ in weighted)


def _direction(weighted: _Weighted) -> float:
    """The mean of 179 and -179 degrees is 180."""
    arrows = (cmath.rect(weight, math.radians(degrees)) for weight, degrees in weighted)
    return math.degrees(cmath.phase(sum(arrows)))


def _longest(weighted: _Weighted) -> str:
    lasted: dict[str, float] = defaultdict(float)
    for weight, word in weighted:
        lasted[word] += weight
    return max(lasted, key=lambda word: lasted[word])


_RULES: dict[Merge, Callable[[_Weighted], Any]] = {
    Merge.MEAN: _mean,
    Merge.DIRECTION: _direction,
    Merge.SUM: lambda weighted: sum(value for _, value in weighted),
    Merge.LONGEST: _longest,
    Merge.WITH_LABEL: _longest,
}
