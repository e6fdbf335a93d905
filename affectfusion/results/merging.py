"""Aggregating predictions over time: into one row, a row for each person, or a regular grid."""

import cmath
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from affectfusion.results.prediction import Prediction, label_cells, with_stated_labels
from affectfusion.results.schema import DETAILS, Merge
from affectfusion.segments.intervals import TimeRegion, clip_intervals

# The values that are to be merged, as (row's weight, value) pairs.
_Weighted = list[tuple[float, Any]]


def duration_weight(duration_s: float) -> float:
    """Return a row's weight in a mean: its duration, but at least 1 ms so that a picture counts."""
    return max(duration_s, 1e-3)


def merge_predictions(predictions: Sequence[Prediction]) -> Prediction:
    """Merge one or more predictions into one, each column by its `schema.Merge` rule.

    The result runs from the earliest start to the latest end, and has the first one's file, person,
    `error` and `final`. A value that some rows lack is merged over the rows that have it.
    """
    if len(predictions) == 1:
        return predictions[0]
    spans = [row.span for row in predictions]
    weights = [duration_weight(end_s - start_s) for start_s, end_s in spans]

    # Each of these helpers takes one mapping for each prediction, and merges them key by key.
    def gather(mappings: Iterable[Mapping[Any, Any]]) -> dict[Any, _Weighted]:
        weighted_by_key = defaultdict(list)
        for weight, mapping in zip(weights, mappings, strict=True):
            for key, value in mapping.items():
                if value is not None:
                    weighted_by_key[key].append((weight, value))
        return weighted_by_key

    def longest(mappings: Iterable[Mapping[Any, Any]]) -> dict[Any, Any]:
        return {key: _longest_lasting(weighted) for key, weighted in gather(mappings).items()}

    def mean(mappings: Iterable[Mapping[Any, Any]]) -> dict[Any, Any]:
        return {key: _weighted_mean(weighted) for key, weighted in gather(mappings).items()}

    def nested_mean(mappings: Sequence[Mapping[str, Mapping[str, float]]]) -> dict[str, Any]:
        names = dict.fromkeys(chain.from_iterable(mappings))
        return {name: mean(mapping.get(name, {}) for mapping in mappings) for name in names}

    box = mean(dict(enumerate(row.box or ())) for row in predictions)
    merged = replace(
        predictions[0],
        start=min(start_s for start_s, _ in spans),
        end=max(end_s for _, end_s in spans),
        probabilities=mean(row.probabilities for row in predictions),
        branches=nested_mean([row.branches for row in predictions]),
        experts=nested_mean([row.experts for row in predictions]),
        box=tuple(round(value) for value in box.values()) or None,
        events=tuple(dict.fromkeys(chain.from_iterable(row.events for row in predictions))),
        spoken=tuple(chain.from_iterable(row.spoken for row in predictions)),
        moves=tuple(chain.from_iterable(row.moves for row in predictions)),
        embeddings=mean(row.embeddings for row in predictions),
        ratings=mean(row.ratings for row in predictions),
        branch_ratings=nested_mean([row.branch_ratings for row in predictions]),
        carried=longest(row.carried for row in predictions),
    )
    # In a column where any row has a `stated` label, the label that lasted longest is kept.
    stated_columns = set().union(*(row.stated for row in predictions))
    labels = longest(map(label_cells, predictions)) if stated_columns else {}
    merged = with_stated_labels(merged, {column: labels[column] for column in stated_columns})
    label = merged.label
    details = gather(
        row.details if row.label == label else details_without_label(row) for row in predictions
    )
    combined = {name: _RULES[DETAILS[name].merge](weighted) for name, weighted in details.items()}
    return replace(merged, details=combined)


def details_without_label(row: Prediction) -> dict[str, Any]:
    """Return a row's details without those that depend on its label, such as `reason`."""
    return {
        name: value
        for name, value in row.details.items()
        if DETAILS[name].merge is not Merge.WITH_LABEL
    }


def merge_per_person(predictions: Iterable[Prediction]) -> list[Prediction]:
    """Merge each person's rows into one. Rows without a person are dropped if any has one."""
    by_person = defaultdict(list)
    for prediction in predictions:
        by_person[prediction.person].append(prediction)
    return [
        merge_predictions(rows)
        for person, rows in by_person.items()
        if person or len(by_person) == 1
    ]


def merge_in_span(
    file: str,
    span: TimeRegion,
    predictions: Iterable[Prediction],
    people: Collection[str | None] = (),
) -> Iterator[Prediction]:
    """Merge the predictions of one interval into a row for each person.

    Parameters
    ----------
    file
        The recording's name.
    span
        The interval. If it names a speaker, rows with a voice get that in their `speaker` column.
    predictions
        The rows within the interval.
    people
        Who gets a row, even an empty one. By default it is those in `predictions`, and if there are
        none, one row has no person.

    Yields
    ------
    Prediction
        A row that covers the whole interval.
    """
    merged_by_person = {row.person: row for row in merge_per_person(predictions)}
    for person in people or merged_by_person or [None]:
        row = merged_by_person.get(person) or Prediction(file, person)
        speaker = {"speaker": span.speaker} if span.speaker and row.voice else {}
        yield replace(row, start=span.start_s, end=span.end_s, details={**row.details, **speaker})


def resample_rows(predictions: Sequence[Prediction], step_s: float) -> list[Prediction]:
    """Resample one recording's rows to a grid of `step_s` seconds, with everyone at every step.

    The last step ends with the last row. Rows that report an error follow, unchanged.
    """
    scored_rows = [row for row in predictions if not row.error]
    end_s = max((row.end or 0.0 for row in scored_rows), default=0.0)
    if not end_s:  # It is a picture, or a file that could not be read.
        return list(predictions)
    # Without rounding, floating-point error at a boundary could reach into the next step.
    count = math.ceil(round(end_s / step_s, 6))
    steps = [TimeRegion(index * step_s, min((index + 1) * step_s, end_s)) for index in range(count)]
    parts_by_step = defaultdict(list)
    for row in scored_rows:
        first, last = (round(time_s / step_s, 6) for time_s in row.span)
        for step in steps[math.floor(first) : math.ceil(last)]:
            parts_by_step[step].append(crop_prediction(row, step))
    parts = chain.from_iterable(parts_by_step.values())
    people = dict.fromkeys(part.person for part in parts if part.person)
    rows: list[Prediction] = []
    for step in steps:
        rows += merge_in_span(scored_rows[0].file, step, parts_by_step[step], people)
    return rows + [row for row in predictions if row.error]


def crop_prediction(prediction: Prediction, span: TimeRegion) -> Prediction:
    """Crop a row to an interval that overlaps it.

    Totals such as `speech_s` shrink in proportion, and only events that begin in the interval stay.
    """
    row_start_s, row_end_s = prediction.span
    start_s, end_s = max(row_start_s, span.start_s), min(row_end_s, span.end_s)
    share = (end_s - start_s) / (row_end_s - row_start_s) if row_end_s > row_start_s else 1.0
    details = {
        name: value * share if DETAILS[name].merge is Merge.SUM else value
        for name, value in prediction.details.items()
    }
    return replace(
        prediction,
        start=start_s,
        end=end_s,
        details=details,
        events=tuple(
            event for event in prediction.events if span.start_s <= event.start < span.end_s
        ),
        spoken=clip_intervals(prediction.spoken, start_s, end_s),
    )


def _weighted_mean(weighted: _Weighted) -> Any:
    return sum(weight * value for weight, value in weighted) / sum(weight for weight, _ in weighted)


def _circular_mean(weighted: _Weighted) -> float:
    """Average angles in degrees, so that the mean of 179 and -179 is 180."""
    vectors = (cmath.rect(weight, math.radians(degrees)) for weight, degrees in weighted)
    return math.degrees(cmath.phase(sum(vectors)))


def _first(weighted: _Weighted) -> Any:
    _, value = weighted[0]
    return value


def _longest_lasting(weighted: _Weighted) -> str:
    """Return the value with the most weight in all: the weighted mode."""
    totals: dict[str, float] = defaultdict(float)
    for weight, value in weighted:
        totals[value] += weight
    return max(totals, key=lambda value: totals[value])


# The function for each rule that merges a column of `Prediction.details`.
_RULES: dict[Merge, Callable[[_Weighted], Any]] = {
    Merge.MEAN: _weighted_mean,
    Merge.DIRECTION: _circular_mean,
    Merge.SUM: lambda weighted: sum(value for _, value in weighted),
    Merge.FIRST: _first,
    Merge.LONGEST: _longest_lasting,
    Merge.WITH_LABEL: _longest_lasting,
}
