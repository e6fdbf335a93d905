"""Removing the overlaps between a person's rows that merging people or moving boundaries made."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from affectfusion.core.notices import notify
from affectfusion.people.names import person_sort_key
from affectfusion.results.correction_table import rounded_times
from affectfusion.results.merging import crop_prediction, merge_predictions
from affectfusion.results.prediction import Prediction
from affectfusion.segments.intervals import TimeRegion

# The values of the "corrected" column by which the user has judged a row's label.
_JUDGED = ("relabelled", "confirmed", "unusable")


class JoinedRow(NamedTuple):
    """A row of the corrected results, with the edited rows that it was made from.

    Attributes
    ----------
    row
        The row. If it overlapped nothing, it is the edited row itself.
    sources
        The indices of the edited rows that cover its time. Those that a moved row displaced, and
        that so contribute nothing, come last.
    conflict
        The user's labels for those rows (or "unusable"), if they differ. The row then has no label.
    """

    row: Prediction
    sources: tuple[int, ...]
    conflict: tuple[str, ...] = ()


class _Edited(NamedTuple):
    """A `row` as it was corrected and as it was `scored`, with its index in the recording."""

    row: Prediction
    scored: Prediction
    row_index: int

    @property
    def moved(self) -> bool:
        return rounded_times(self.row) != rounded_times(self.scored)

    @property
    def start_s(self) -> float:
        return rounded_times(self.row)[0]

    @property
    def end_s(self) -> float:
        return rounded_times(self.row)[1]


def remove_overlaps(scored: Sequence[Prediction], edited: Sequence[Prediction]) -> list[Prediction]:
    """Return the rows of `join_overlaps`, and warn of each whose corrections conflict."""
    joined_rows = join_overlaps(scored, edited)
    for row, _, conflict in joined_rows:
        if conflict:
            notify(
                f"{row.file}: corrections conflict. From {row.start:g} to {row.end:g} s, "
                f"person {row.person} is both {' and '.join(conflict)}, so gets no label."
            )
    return [joined.row for joined in joined_rows]


def join_overlaps(scored: Sequence[Prediction], edited: Sequence[Prediction]) -> list[JoinedRow]:
    """Split a person's overlapping rows at every boundary, and merge the parts with equal times.

    Rows that already overlapped as they were scored, as the user's own intervals may, stay so.

    Parameters
    ----------
    scored, edited
        One recording's rows before and after the corrections, in the same order.

    Returns
    -------
    list of JoinedRow
        In the order of time if any row was cut, and otherwise in the order of `edited`.
    """
    by_person = defaultdict(list)
    for index, (scored_row, row) in enumerate(zip(scored, edited, strict=True)):
        by_person[row.person].append(_Edited(row, scored_row, index))
    joined_rows = _unchanged(by_person.pop(None, []))
    any_cut = False
    for items in by_person.values():
        for group in _overlapping_groups(items):
            if len(group) == 1 or _overlapped_as_scored(group):
                joined_rows += _unchanged(group)
            else:
                joined_rows += _cut(group)
                any_cut = True
    if not any_cut:
        return sorted(joined_rows, key=lambda joined: joined.sources)
    return sorted(
        joined_rows, key=lambda part: (part.row.span[0], person_sort_key(part.row.person))
    )


def _unchanged(items: Sequence[_Edited]) -> list[JoinedRow]:
    return [JoinedRow(item.row, (item.row_index,)) for item in items]


def _overlapping_groups(items: Sequence[_Edited]) -> Iterator[list[_Edited]]:
    """Yield the runs of rows in which each overlaps an earlier one, in the order of time."""
    group: list[_Edited] = []
    group_end_s = 0.0
    for item in sorted(items, key=lambda item: rounded_times(item.row)):
        start_s, end_s = rounded_times(item.row)
        # A still image's rows last no time, and overlap by having the same times.
        if group and start_s >= group_end_s and (start_s, end_s) != rounded_times(group[-1].row):
            yield group
            group = []
        group.append(item)
        group_end_s = max(group_end_s, end_s)
    yield group


def _overlapped_as_scored(group: Sequence[_Edited]) -> bool:
    """Tell whether these rows were one person's, and all overlapped, before any edit."""
    as_scored = [item._replace(row=item.scored) for item in group]
    same_person = len({item.scored.person for item in group}) == 1
    return same_person and len(list(_overlapping_groups(as_scored))) == 1


def _cut(group: Sequence[_Edited]) -> Iterator[JoinedRow]:
    """Cut a group, which is in the order of time, at every start and end, by a sweep line."""
    edges_s = sorted({item.start_s for item in group} | {item.end_s for item in group})
    if len(edges_s) == 1:
        yield _join(group)
    waiting = list(reversed(group))
    active: list[_Edited] = []
    for start_s, end_s in pairwise(edges_s):
        while waiting and waiting[-1].start_s <= start_s:
            active.append(waiting.pop())
        active = [item for item in active if item.end_s > start_s]
        interval = TimeRegion(start_s, end_s)
        yield _join([item._replace(row=crop_prediction(item.row, interval)) for item in active])


def _join(items: Sequence[_Edited]) -> JoinedRow:
    """Average rows that have the same times, such as a face's and a voice's.

    A row whose boundary was moved displaces the unmoved rows that were scored as the same person:
    they are left out. A label or "unusable" from the user takes precedence over the model's label.
    If the user's judgements differ, the row gets no label.
    """
    people_with_moves = {item.scored.person for item in items if item.moved}

    def is_displaced(item: _Edited) -> bool:
        return not item.moved and item.scored.person in people_with_moves

    sources = tuple(item.row_index for item in sorted(items, key=is_displaced))
    rows = [item.row for item in items if not is_displaced(item)]
    merged = merge_predictions(rows)
    judged = [row for row in rows if row.details.get("corrected") in _JUDGED]
    if not judged:
        return JoinedRow(merged, sources)
    judgements = sorted({row.label or "unusable" for row in judged})
    if len(judgements) > 1:
        unlabelled = Prediction(
            merged.file, merged.person, *merged.span, box=merged.box, carried=merged.carried
        )
        return JoinedRow(unlabelled, sources, conflict=tuple(judgements))
    if not judged[0].label:
        return JoinedRow(judged[0], sources)
    return JoinedRow(_with_label_of(judged[0], merged), sources)


def _with_label_of(judged: Prediction, merged: Prediction) -> Prediction:
    stated = {column: label for column, label in merged.stated.items() if column != "label"}
    if "label" in judged.stated:
        stated["label"] = judged.stated["label"]
    details = {**merged.details, "corrected": judged.details["corrected"]}
    return replace(merged, probabilities=judged.probabilities, stated=stated, details=details)
