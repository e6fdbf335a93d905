"""What a recording's page shows, as the JSON that its scripts in `page/` read."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from operator import itemgetter
from statistics import median
from typing import Any

import numpy as np

from affectfusion.descriptions.reasons import spell_out_experts
from affectfusion.face.action_units import ACTION_UNITS, active_units
from affectfusion.face.states import FACE_STATES
from affectfusion.people.names import person_display_name, person_sort_key
from affectfusion.results.merging import duration_weight, merge_predictions
from affectfusion.results.prediction import Prediction, box_key_frames
from affectfusion.results.timeline import Timeline
from affectfusion.views.colours import label_colours
from affectfusion.views.formatting import summarise_shares

# If the rows' median length is under this many seconds, they are taken for single frames, and are
# merged into runs for display. A gap of this length ends a run.
_MAX_FRAME_S = 0.3
# Results with at most this many rows are shown as they are, however short the rows.
_MAX_ROWS_UNGROUPED = 10
# A run of frames is cut at this length, in seconds.
_MAX_RUN_S = 6.0
# The words that introduce each column that describes the face's state.
_STATE_CAPTIONS = {
    **{name: name for name in FACE_STATES},
    "lip_curve": "lips",
    "hidden_side": "hidden side:",
}


def segment_rows(timeline: Timeline) -> list[Prediction]:
    """List one recording's rows that have a person, in the order of time.

    If the results have a row for each frame, each run of frames under one label becomes one row.
    """
    rows = [row for row in timeline if row.person and not row.error]
    if len(rows) > _MAX_ROWS_UNGROUPED and 0 < median(map(_duration_s, rows)) < _MAX_FRAME_S:
        rows = []
        for person_timeline in timeline.people.values():
            rows += _merge_runs(person_timeline.predictions)
    return sorted(rows, key=lambda row: (row.span[0], person_sort_key(row.person)))


def page_contents(timeline: Timeline, rows: Sequence[Prediction], *, blind: bool) -> dict[str, Any]:
    """Describe a recording's results for its page.

    Parameters
    ----------
    timeline, rows
        One recording's results, and their `segment_rows`.
    blind
        Whether to leave out the model's predictions, for blind coding. People, times and face
        boxes stay.
    """
    labels, scales = timeline.columns.labels, timeline.columns.ratings
    return {
        "seconds": max((row.span[1] for row in timeline), default=0.0),
        "labels": list(label_colours(labels).items()),
        "branches": [branch.name for branch in timeline.columns.branches],
        "scales": [] if blind else list(timeline.limits.items()),
        "errors": [row.error for row in timeline if row.error],
        "rows": [
            _describe_presence(row) | ({} if blind else describe_prediction(row, labels, scales))
            for row in rows
        ],
        "people": describe_people(rows, blind=blind),
        "blind": blind,
    }


def describe_people(rows: Sequence[Prediction], *, blind: bool) -> list[dict[str, Any]]:
    """Describe the people in the order of their first rows, with their means unless `blind`."""
    by_person = defaultdict(list)
    for row in rows:
        by_person[row.person or ""].append(row)
    return [
        {
            "name": name,
            "title": person_display_name(name),
            **({} if blind else _summarise_person(person_rows)),
        }
        for name, person_rows in by_person.items()
    ]


def editable_fields(row: Prediction) -> dict[str, Any]:
    """Describe the fields of a row that a correction can change.

    "mark" is the row's "corrected" column, such as "relabelled", or None if it has no correction.
    """
    return {
        "person": row.person,
        "start": round(row.span[0], 3),
        "end": round(row.span[1], 3),
        "label": row.label,
        "mark": row.details.get("corrected"),
    }


def describe_prediction(
    row: Prediction, labels: Sequence[str], scales: Sequence[str]
) -> dict[str, Any]:
    """Describe a row's `editable_fields`, probabilities, ratings, explanation and events.

    The probabilities are listed in the order of `labels`, and the ratings in that of `scales`.
    """
    probabilities = [round(row.probabilities.get(label, 0), 3) for label in labels]
    return editable_fields(row) | {
        "probabilities": probabilities if row.probabilities else [],
        "branches": row.branch_labels,
        "ratings": [_round_rating(row.ratings.get(name)) for name in scales],
        "why": " ".join(_explanations(row.details)),
        "events": [(_event_in_words(kind), round(start, 2)) for kind, start, _ in row.events],
    }


def _duration_s(row: Prediction) -> float:
    start_s, end_s = row.span
    return end_s - start_s


def _merge_runs(frames: Sequence[Prediction]) -> Iterator[Prediction]:
    """Merge one person's consecutive frames that have the same label and status."""
    runs: list[list[Prediction]] = []
    for frame in sorted(frames, key=lambda frame: frame.span):
        if runs and _continues_run(runs[-1], frame):
            runs[-1].append(frame)
        else:
            runs.append([frame])
    for run in runs:
        moves = box_key_frames((frame.span[0], frame.box) for frame in run if frame.box)
        yield replace(merge_predictions(run), moves=moves)


def _continues_run(run: Sequence[Prediction], frame: Prediction) -> bool:
    first, last = run[0], run[-1]
    return (
        (frame.label, frame.status) == (first.label, first.status)
        and frame.span[0] - last.span[1] < _MAX_FRAME_S
        and frame.span[1] - first.span[0] <= _MAX_RUN_S
    )


def _describe_presence(row: Prediction) -> dict[str, Any]:
    """Describe who is in a row, when and where, without the model's label.

    "moves" has the key frames of the face's box, each as (time, x, y, width, height).
    """
    moves = row.moves or ([(row.span[0], *row.box)] if row.box else [])
    return editable_fields(row) | {
        "label": None,
        "mark": None,
        "moves": moves,
        "speaks": bool(row.voice_label),
    }


def _explanations(details: Mapping[str, Any]) -> Iterator[str]:
    """Yield sentences on a row's reason, overlapping speech, compound, cue and facial states."""
    yield spell_out_experts(details.get("reason", ""))
    if details.get("overlap_s"):
        yield f"Someone else speaks too, for {details['overlap_s']:.1f} s."
    for name in ("compound", "cue"):
        if name in details:
            yield f"{name.capitalize()}: {details[name]}."
    states = [
        f"{caption} {details[name]}" for name, caption in _STATE_CAPTIONS.items() if name in details
    ]
    if states:
        yield ", ".join(states).capitalize() + "."


def _event_in_words(kind: str) -> str:
    """Replace the action units' codes in an event's kind with their meanings."""
    return re.sub(
        r"AU\d+",
        lambda unit: ACTION_UNITS[unit[0]].meaning if unit[0] in ACTION_UNITS else "",
        kind,
    )


def _summarise_person(rows: Sequence[Prediction]) -> dict[str, Any]:
    """Average a person's rows, weighted by duration.

    This repeats `merge_predictions` for a few columns only, because a review runs it on every edit.
    """
    weights = np.array([duration_weight(_duration_s(row)) for row in rows])

    def mean(values: Sequence[Mapping[str, Any]], names: Iterable[str] = ()) -> dict[str, float]:
        """Average each name over the rows that have it. By default, take all names."""
        names = list(names or dict.fromkeys(chain.from_iterable(values)))
        table = np.array([list(map(row_values.get, names)) for row_values in values], float)
        totals = zip(
            names, weights @ np.nan_to_num(table), weights @ np.isfinite(table), strict=True
        )
        return {name: float(total / weight) for name, total, weight in totals if weight}

    shares = mean([_effective_probabilities(row) for row in rows])
    rounded_shares = {label: round(share, 3) for label, share in shares.items()}
    ratings = mean([row.ratings for row in rows])
    intensities = mean([row.details for row in rows], [f"{unit}_r" for unit in ACTION_UNITS])
    return {
        "headline": summarise_shares(shares),
        "shares": sorted(rounded_shares.items(), key=itemgetter(1), reverse=True),
        "ratings": [(name, round(value, 2)) for name, value in ratings.items()],
        "units": [f"{ACTION_UNITS[unit].meaning} ({unit})" for unit in active_units(intensities)],
        "profiled": any(row.details.get("profiled") for row in rows),
    }


def _effective_probabilities(row: Prediction) -> Mapping[str, float]:
    """Return a row's probabilities. A label that was typed into the results counts as 1."""
    if "label" in row.stated:
        return {label: float(label == row.label) for label in row.probabilities}
    return row.probabilities


def _round_rating(value: float | None) -> float | None:
    return None if value is None else round(value, 2)
