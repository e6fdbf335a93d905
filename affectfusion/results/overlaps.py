"""One row for a person at a moment, also after people were merged and boundaries moved."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from affectfusion.core.notices import notify
from affectfusion.people.names import name_order
from affectfusion.results.corrections import times_of
from affectfusion.results.merging import merge, within
from affectfusion.results.prediction import Prediction
from affectfusion.segments.records import Span

_JUDGED = ("relabelled", "confirmed", "unusable")


class _Edited(NamedTuple):
    """A `row` as it was corrected, and as it was `scored`."""

    row: Prediction
    scored: Prediction

    @property
    def moved(self) -> bool:
        return times_of(self.row) != times_of(self.scored)


def one_at_a_time(scored: Sequence[Prediction], edited: Sequence[Prediction]) -> list[Prediction]:
    """Cut rows that edits have laid over each other, and make one of each stretch that they share.

    Parameters
    ----------
    scored, edited
        One recording's rows before and after the corrections, each in its place.

    Returns
    -------
    list
        The edited rows. Those that overlapped as the user's own intervals stay so.
    """
    people = defaultdict(list)
    for before, row in zip(scored, edited, strict=True):
        people[row.person].append(_Edited(row, before))
    rows, changed = [item.row for item in people.pop(None, [])], False
    for group in (group for own in people.values() for group in _overlapping(own)):
        if len(group) == 1 or _overlapped_as_scored(group):
            rows += [item.row for item in group]
        else:
            rows += _cut(group)
            changed = True
    if not changed:
        return list(edited)
    return sorted(rows, key=lambda row: (row.span[0], name_order(row.person)))


def _overlapping(items: Sequence[_Edited]) -> Iterator[list[_Edited]]:
    """The runs of rows in which each overlaps an earlier one. A picture's rows last no time."""
    group: list[_Edited] = []
    reach_s = 0.0
    for item in sorted(items, key=lambda item: times_of(item.row)):
        start_s, end_s = times_of(item.row)
        if group and start_s >= reach_s and (start_s, end_s) != times_of(group[-1].row):
            yield group
            group = []
        group.append(item)
        reach_s = max(reach_s, end_s)
    yield group


def _overlapped_as_scored(group: Sequence[_Edited]) -> bool:
    as_scored = [_Edited(item.scored, item.scored) for item in group]
    one_person = len({item.scored.person for item in group}) == 1
    return one_person and len(list(_overlapping(as_scored))) == 1


def _cut(group: Sequence[_Edited]) -> Iterator[Prediction]:
    """The group is in the order of time."""
    edges_s = sorted({time_s for item in group for time_s in times_of(item.row)})
    if len(edges_s) == 1:
        yield _shared(group)
    waiting, active = list(group[::-1]), list[_Edited]()
    for start_s, end_s in pairwise(edges_s):
        while waiting and times_of(waiting[-1].row)[0] <= start_s:
            active.append(waiting.pop())
        active = [item for item in active if times_of(item.row)[1] > start_s]
        stretch = Span(start_s, end_s)
        yield _shared([item._replace(row=within(item.row, stretch)) for item in active])


def _shared(items: Sequence[_Edited]) -> Prediction:
    """The mean of rows for one stretch, such as a face's and a voice's. A moved boundary displaces
    its neighbour, and the user's judgement outranks the model's."""
    movers = {item.scored.person for item in items if item.moved}
    rows = [item.row for item in items if item.moved or item.scored.person not in movers]
    judged = [row for row in rows if row.details.get("corrected") in _JUDGED]
    merged = merge(rows)
    if len(verdicts := {row.label or "unusable" for row in judged}) > 1:
        notify(
            f"{merged.file}: corrections conflict. From {merged.start:g} to {merged.end:g} s, "
            f"person {merged.person} is both {' and '.join(sorted(verdicts))}, so gets no label."
        )
        return Prediction(merged.file, merged.person, *merged.span, box=merged.box)
    if not judged or not judged[0].label:
        return judged[0] if judged else merged
    stated = {name: label for name, label in merged.stated.items() if name != "label"}
    stated |= {"label": judged[0].label} if "label" in judged[0].stated else {}
    details = {**merged.details, "corrected": judged[0].details["corrected"]}
    return replace(merged, probabilities=judged[0].probabilities, stated=stated, details=details)
