"""What a recording's page shows, as data for its scripts."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from statistics import median
from typing import Any

import numpy as np

from affectfusion.descriptions.reasons import plainly
from affectfusion.face.action_units import UNITS, active_units
from affectfusion.face.states import STATES
from affectfusion.people.names import in_words, name_order
from affectfusion.results.merging import merge, weight_of
from affectfusion.results.prediction import Prediction, moves_in
from affectfusion.results.timeline import Timeline
from affectfusion.views.colours import colours
from affectfusion.views.wording import headline

# Rows that are usually this short are frames, which nobody can check one by one.
_FRAME_S, _LONGEST_RUN_S, _FEW = 0.3, 6.0, 10
_LOOKS = {**{name: name for name in STATES}, "lip_curve": "lips", "hidden_side": "hidden side:"}


def segments_of(timeline: Timeline) -> list[Prediction]:
    """One recording's people's rows, with each run of frames under one label as one row."""
    rows = [one for one in timeline if one.person and not one.error]
    if len(rows) > _FEW and 0 < median(one.span[1] - one.span[0] for one in rows) < _FRAME_S:
        rows = [row for own in timeline.people.values() for row in _runs(own.predictions)]
    return sorted(rows, key=lambda one: (one.span[0], name_order(one.person)))


def contents(timeline: Timeline, rows: Sequence[Prediction], *, blind: bool) -> dict[str, Any]:
    """With `blind`, it holds nothing that the model found but who was there, and when."""
    labels = timeline.columns.labels
    return {
        "seconds": max((one.span[1] for one in timeline), default=0.0),
        "labels": list(colours(labels).items()),
        "branches": [branch.name for branch in timeline.columns.branches],
        "scales": [] if blind else list(timeline.limits.items()),
        "errors": [one.error for one in timeline if one.error],
        "rows": [_placed(one) | ({} if blind else _findings(one, timeline)) for one in rows],
        "people": people(rows, blind=blind),
        "blind": blind,
    }


def people(rows: Sequence[Prediction], *, blind: bool) -> list[dict[str, Any]]:
    found = defaultdict(list)
    for one in rows:
        found[one.person or ""].append(one)
    return [
        {"name": name, "title": in_words(name), **({} if blind else _summary(own))}
        for name, own in found.items()
    ]


def verdict(row: Prediction) -> dict[str, Any]:
    """What a correction can change."""
    return {
        "person": row.person,
        "start": round(row.span[0], 3),
        "end": round(row.span[1], 3),
        "label": row.label,
        "mark": row.details.get("corrected"),
    }


def _runs(rows: Sequence[Prediction]) -> Iterator[Prediction]:
    runs: list[list[Prediction]] = []
    for row in sorted(rows, key=lambda one: one.span):
        run = runs[-1] if runs else []
        if not (
            run
            and (row.label, row.status) == (run[0].label, run[0].status)
            and row.span[0] - run[-1].span[1] < _FRAME_S
            and row.span[1] - run[0].span[0] <= _LONGEST_RUN_S
        ):
            runs.append(run := [])
        run.append(row)
    for run in runs:
        yield replace(merge(run), moves=moves_in((one.span[0], one.box) for one in run if one.box))


def _placed(row: Prediction) -> dict[str, Any]:
    moves = row.moves or ([(row.span[0], *row.box)] if row.box else [])
    return verdict(row) | {
        "label": None,
        "mark": None,
        "moves": moves,
        "heard": bool(row.voice_label),
    }


def _findings(row: Prediction, timeline: Timeline) -> dict[str, Any]:
    chances = row.probabilities
    return verdict(row) | {
        "chances": [round(chances.get(one, 0), 3) for one in timeline.columns.labels if chances],
        "branches": row.branch_labels,
        "ratings": [_rounded(row.ratings.get(name)) for name in timeline.columns.ratings],
        "why": " ".join(_sentences(row.details)),
        "events": [(_event(kind), round(start, 2)) for kind, start, _ in row.events],
    }


def _sentences(details: Mapping[str, Any]) -> Iterator[str]:
    yield plainly(details.get("reason", ""))
    if details.get("overlap_s"):
        yield f"Someone else speaks too, for {details['overlap_s']:.1f} s."
    yield from (f"{n.capitalize()}: {details[n]}." for n in ("compound", "cue") if n in details)
    if looks := [f"{words} {details[name]}" for name, words in _LOOKS.items() if name in details]:
        yield ", ".join(looks).capitalize() + "."


def _event(kind: str) -> str:
    return re.sub(r"AU\d+", lambda unit: UNITS[unit[0]].meaning if unit[0] in UNITS else "", kind)


def _summary(rows: Sequence[Prediction]) -> dict[str, Any]:
    """`merge` gives the same means, but takes too long to run after every key."""

    weights = np.array([weight_of(row.span[1] - row.span[0]) for row in rows])

    def mean(values: Sequence[Mapping[str, Any]], names: Iterable[str] = ()) -> dict[str, float]:
        names = list(names or dict.fromkeys(chain.from_iterable(values)))
        table = np.array([[*map(own.get, names)] for own in values], float)
        totals = zip(
            names, weights @ np.nan_to_num(table), weights @ np.isfinite(table), strict=True
        )
        return {name: float(total / weight) for name, total, weight in totals if weight}

    shares, ratings = mean([*map(_chances, rows)]), mean([row.ratings for row in rows])
    units = mean([row.details for row in rows], [f"{unit}_r" for unit in UNITS])
    return {
        "headline": headline(shares),
        "shares": sorted(((n, round(p, 3)) for n, p in shares.items()), key=lambda one: -one[1]),
        "ratings": [(name, round(value, 2)) for name, value in ratings.items()],
        "units": [f"{UNITS[unit].meaning} ({unit})" for unit in active_units(units)],
        "profiled": any(row.details.get("profiled") for row in rows),
    }


def _chances(row: Prediction) -> Mapping[str, float]:
    """A label that someone typed into the results is certain."""
    if "label" in row.stated:
        return {label: float(label == row.label) for label in row.probabilities}
    return row.probabilities


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 2)
