"""Applying a review's corrections to results in memory. The results on disk stay as they are."""

from collections.abc import Sequence
from dataclasses import replace

from affectfusion.core.errors import UsageError
from affectfusion.core.notices import format_count, notify
from affectfusion.results.correction_anchors import resolve_people
from affectfusion.results.correction_matching import (
    CorrectionsByFile,
    corrections_by_row,
    describe_corrections,
    match_rows,
)
from affectfusion.results.correction_names import Renaming
from affectfusion.results.correction_overlaps import remove_overlaps
from affectfusion.results.correction_table import Correction
from affectfusion.results.merging import details_without_label
from affectfusion.results.prediction import Prediction
from affectfusion.results.timeline import Timeline


def match_corrections(timeline: Timeline, corrections: CorrectionsByFile) -> CorrectionsByFile:
    """Match corrections to the people of these results, and warn of any that cannot be applied.

    Parameters
    ----------
    timeline
        The results, which may have been scored again since the review.
    corrections
        As they were read, by recording.

    Returns
    -------
    mapping
        By recording, the corrections that conflict with no other and whose people were found. They
        name people as these results do.
    """
    fitting_by_file = {}
    for file, recording in timeline.files.items():
        if not corrections.get(file):
            continue
        rows = recording.predictions
        fitting, unfit, conflicting = resolve_people(corrections[file], rows, timeline.about)
        fitting_by_file[file] = fitting
        unfit += [match.correction for match in match_rows(rows, fitting) if not match.indices]
        if unfit:
            notify(
                f"{file}: no row fits {format_count(len(unfit), 'correction')}: "
                f"{describe_corrections(unfit)}. "
                "Was it scored anew? What does not fit stays in the table, and is not applied."
            )
        if conflicting:
            notify(
                f"{file}: these corrections conflict, and none of them is applied: "
                f"{describe_corrections(conflicting)}. Keep one for each row or person."
            )
        if circular := Renaming(fitting).circular:
            notify(
                f"{file}: these corrections conflict as merges, so the people only exchange "
                f"their names: {describe_corrections(circular)}."
            )
    return fitting_by_file


def apply_corrections(timeline: Timeline, corrections: CorrectionsByFile) -> Timeline:
    """Return a copy of a timeline with the corrections from `match_corrections` applied.

    It has the column "corrected". Where edits made a person's rows overlap, the overlapping parts
    are merged.
    """
    rows: list[Prediction] = []
    for file, recording in timeline.files.items():
        scored_rows = recording.predictions
        if file in corrections:
            edited_rows = apply_to_rows(scored_rows, corrections[file], timeline.columns.labels)
            rows += remove_overlaps(scored_rows, edited_rows)
        else:
            rows += scored_rows
    groups = tuple(dict.fromkeys((*timeline.columns.groups, "corrected")))
    return Timeline(rows, replace(timeline.columns, groups=groups), timeline.about)


def apply_to_rows(
    rows: Sequence[Prediction], corrections: Sequence[Correction], labels: Sequence[str]
) -> list[Prediction]:
    """Apply corrections to one recording's rows, one by one.

    Parameters
    ----------
    rows
        The rows as they were scored.
    corrections
        The recording's corrections, which name people as `rows` do.
    labels
        The model's labels.

    Returns
    -------
    list of Prediction
        One for each of `rows`, in the same order. A person's rows may now overlap.

    Raises
    ------
    UsageError
        If a correction's label is not among `labels`.
    """
    renaming = Renaming(corrections)
    new_names = {row.person: row.person and renaming.person_name(row.person) for row in rows}
    edited = [
        row if new_names[row.person] == row.person else replace(row, person=new_names[row.person])
        for row in rows
    ]
    for index, correction in corrections_by_row(rows, corrections).items():
        if correction.label and correction.label not in labels:
            raise UsageError(f'the correction "{correction.label}" is none of {", ".join(labels)}.')
        if correction.has_edits:
            row = replace(edited[index], person=renaming.row_owner(correction))
            edited[index] = _apply_to_row(row, correction, labels)
    return edited


def _apply_to_row(row: Prediction, correction: Correction, labels: Sequence[str]) -> Prediction:
    """Set a row's times and label, and record the action in its "corrected" column.

    "moved" means in time or to another person. Text in a user's own column alone is no action.
    """
    was_moved = correction.new_name or correction.span != correction.scored
    if not (was_moved or correction.label or correction.unusable):
        return row
    start, end = correction.span or row.span
    row = replace(row, start=start, end=end)
    if correction.unusable:
        action = "unusable"
        row = Prediction(row.file, row.person, start, end, box=row.box, carried=row.carried)
    elif not correction.label:
        action = "moved"
    elif correction.label == row.label:
        action = "confirmed"
    else:
        action = "relabelled"
        # The new label gets probability 1, so that means over rows follow it. The branches' own
        # results stay.
        row = replace(
            row,
            probabilities={label: float(label == correction.label) for label in labels},
            details=details_without_label(row),
            stated={column: label for column, label in row.stated.items() if column != "label"},
        )
    return replace(row, details={**row.details, "corrected": action})
