"""Results as a table of corrections has them. The results on disk stay as they are."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from affectfusion.core.errors import UsageError
from affectfusion.core.notices import counted, notify
from affectfusion.media.paths import names_among
from affectfusion.results.anchoring import resolve
from affectfusion.results.corrections import Correction, times_of
from affectfusion.results.prediction import Prediction
from affectfusion.results.schema import DETAILS, Merge
from affectfusion.results.timeline import Timeline

ByFile = Mapping[str, Sequence[Correction]]


def by_file(corrections: Iterable[Correction], files: Collection[str]) -> ByFile:
    """By the results' name for their recording. Those of any other are under ""."""
    given, found = list(corrections), defaultdict(list)
    names = names_among({one.path for one in given}, files)
    for one in given:
        found[names.get(one.path, "")].append(one)
    return dict(found)


def fitted(timeline: Timeline, corrections: ByFile) -> ByFile:
    """Those that fit these results, under their names for people. A message names the others."""
    fitting = {}
    for file, recording in timeline.files.items():
        if given := corrections.get(file):
            fitting[file], unfit = resolve(given, recording.predictions, timeline.about)
            unfit += _idle(recording.predictions, fitting[file])
            _name_unfit(file, unfit)
    return fitting


def corrected(timeline: Timeline, corrections: ByFile) -> Timeline:
    """`corrections` have been `fitted`."""
    rows = []
    for file, own in timeline.files.items():
        rows += corrected_rows(own.predictions, corrections.get(file, ()), timeline.columns.labels)
    extras = tuple(dict.fromkeys((*timeline.columns.extras, "corrected")))
    return Timeline(rows, replace(timeline.columns, extras=extras), timeline.about)


def corrected_rows(
    rows: Sequence[Prediction], corrections: Sequence[Correction], labels: Sequence[str]
) -> list[Prediction]:
    """One recording's rows, each in its place."""
    names = {one.person: one.called for one in corrections if not one.scored and one.called}
    found = [replace(r, person=names[r.person]) if r.person in names else r for r in rows]
    for index, one in reached(rows, corrections).items():
        if one.label and one.label not in labels:
            raise UsageError(f'the correction "{one.label}" is none of {", ".join(labels)}.')
        found[index] = _changed(found[index], one, labels) if one.says_something else found[index]
    return found


def reached(rows: Sequence[Prediction], corrections: Sequence[Correction]) -> dict[int, Correction]:
    """The correction of each row that has one, by its index.

    Where the results have no row with a correction's times, as when they were scored again for each
    frame, it goes to that person's rows that lie mostly within it.
    """
    exact, by_time = _reach(rows, corrections)
    spread = {
        index: replace(one, scored=times_of(rows[index]), span=times_of(rows[index]))
        for one, indices in by_time
        for index in indices
    }
    return spread | exact


def _reach(
    rows: Sequence[Prediction], corrections: Sequence[Correction]
) -> tuple[dict[int, Correction], list[tuple[Correction, list[int]]]]:
    exact: dict[int, Correction] = {}
    by_time = []
    if timed := [(one, one.scored, one.span) for one in corrections if one.scored and one.span]:
        places = {(row.person, times_of(row)): index for index, row in enumerate(rows)}
        starts, ends = np.array([row.span for row in rows]).T
        people = np.array([row.person or "" for row in rows])
        for one, scored, (start_s, end_s) in timed:
            if (one.person, scored) in places:
                exact[places[one.person, scored]] = one
                continue
            mostly = np.minimum(ends, end_s) - np.maximum(starts, start_s) > (ends - starts) / 2
            by_time.append((one, np.flatnonzero(mostly & (people == one.person)).tolist()))
    return exact, by_time


def _idle(rows: Sequence[Prediction], corrections: Sequence[Correction]) -> list[Correction]:
    return [one for one, indices in _reach(rows, corrections)[1] if not indices]


def _name_unfit(file: str, unfit: Sequence[Correction]) -> None:
    def described(correction: Correction) -> str:
        if correction.scored:
            return "person {} from {:g} to {:g} s".format(correction.person, *correction.scored)
        return f'person {correction.person} as "{correction.called}"'

    if unfit:
        notify(
            f"{file}: no row fits {counted(len(unfit), 'correction')}: "
            f"{'; '.join(map(described, unfit))}. Was it scored anew? What does not fit stays in "
            "the table, and is not applied."
        )


def _changed(row: Prediction, one: Correction, labels: Sequence[str]) -> Prediction:
    """A new label is certain, so that means follow it. What face and voice alone said stays."""
    start, end = one.span or row.span
    row, mark = replace(row, person=one.called or row.person, start=start, end=end), "moved"
    if one.unusable:
        row = Prediction(row.file, row.person, start, end, box=row.box, carried=row.carried)
        mark = "unusable"
    elif one.label and one.label == row.label:
        mark = "confirmed"
    elif one.label:
        chances = {label: float(label == one.label) for label in labels}
        kept = {n: v for n, v in row.details.items() if DETAILS[n].merge is not Merge.WITH_LABEL}
        stated = {name: label for name, label in row.stated.items() if name != "label"}
        row, mark = replace(row, probabilities=chances, details=kept, stated=stated), "relabelled"
    return replace(row, details={**row.details, "corrected": mark})
