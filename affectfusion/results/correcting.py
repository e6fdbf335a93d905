"""Results as a table of corrections has them. The results on disk stay as they are."""

from collections.abc import Sequence
from dataclasses import replace

from affectfusion.core.errors import UsageError
from affectfusion.core.notices import counted, notify
from affectfusion.results.anchoring import resolve
from affectfusion.results.corrections import Correction
from affectfusion.results.overlaps import one_at_a_time
from affectfusion.results.prediction import Prediction
from affectfusion.results.reach import ByFile, described, reached, reaches
from affectfusion.results.renaming import Renaming
from affectfusion.results.schema import DETAILS, Merge
from affectfusion.results.timeline import Timeline


def fitted(timeline: Timeline, corrections: ByFile) -> ByFile:
    """Those that fit these results, under their names for people. A message names the others."""
    fitting = {}
    for file, recording in timeline.files.items():
        if given := corrections.get(file):
            rows = recording.predictions
            fitting[file], unfit, conflicting = resolve(given, rows, timeline.about)
            unfit += [
                reach.correction for reach in reaches(rows, fitting[file]) if not reach.indices
            ]
            if unfit:
                notify(
                    f"{file}: no row fits {counted(len(unfit), 'correction')}: {described(unfit)}. "
                    "Was it scored anew? What does not fit stays in the table, and is not applied."
                )
            if conflicting:
                notify(
                    f"{file}: these corrections conflict, and none of them is applied: "
                    f"{described(conflicting)}. Keep one for each row or person."
                )
            if circular := Renaming(fitting[file]).circular:
                notify(
                    f"{file}: these corrections conflict as merges, so the people only exchange "
                    f"their names: {described(circular)}."
                )
    return fitting


def corrected(timeline: Timeline, corrections: ByFile) -> Timeline:
    """`corrections` have been `fitted`."""
    rows: list[Prediction] = []
    for file, recording in timeline.files.items():
        scored = recording.predictions
        if file in corrections:
            edited = corrected_rows(scored, corrections[file], timeline.columns.labels)
            rows += one_at_a_time(scored, edited)
        else:
            rows += scored
    extras = tuple(dict.fromkeys((*timeline.columns.extras, "corrected")))
    return Timeline(rows, replace(timeline.columns, extras=extras), timeline.about)


def corrected_rows(
    rows: Sequence[Prediction], corrections: Sequence[Correction], labels: Sequence[str]
) -> list[Prediction]:
    """One recording's rows, each in its place."""
    renaming = Renaming(corrections)
    names = {row.person: row.person and renaming.of_person(row.person) for row in rows}
    edited = [
        row if names[row.person] == row.person else replace(row, person=names[row.person])
        for row in rows
    ]
    for index, correction in reached(rows, corrections).items():
        if correction.label and correction.label not in labels:
            raise UsageError(f'the correction "{correction.label}" is none of {", ".join(labels)}.')
        if correction.says_something:
            row = replace(edited[index], person=renaming.of_row(correction))
            edited[index] = _changed(row, correction, labels)
    return edited


def _changed(row: Prediction, one: Correction, labels: Sequence[str]) -> Prediction:
    """A new label is certain, so that means follow it. What face and voice alone said stays."""
    start, end = one.span or row.span
    row, mark = replace(row, start=start, end=end), "moved"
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
