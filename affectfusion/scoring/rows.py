"""A recording's findings as the rows that were asked for, among those of its faults."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from affectfusion.media.faults import Fault
from affectfusion.people.names import name_order
from affectfusion.results.merging import merge, per_person, per_span
from affectfusion.results.prediction import Prediction
from affectfusion.scoring.hindsight import Found
from affectfusion.scoring.options import Options
from affectfusion.scoring.packed import Packed
from affectfusion.segments.grid import step_at
from affectfusion.segments.records import Span

# The user's intervals, each with the cells that its rows carry.
Given = Sequence[tuple[Span, Mapping[str, str]]]


def rows_of(
    file: str, options: Options, found: list[Found], given: Given, faults: list[Fault]
) -> Packed:
    """At least one."""
    found = sorted(found, key=lambda one: (one.start_s, name_order(one.person)))
    end_s = max((one.end_s for one in found), default=None)
    stretches = [fault for fault in faults if fault.start_s <= (end_s or 0)]

    def lost(row: Prediction) -> str | None:
        """Why nothing was read here, unless nothing was there."""
        start, end = row.span
        over = (f for f in stretches if (f.start_s < end and start < f.end_s) or f[1:] == row.span)
        return next(map(str, over), None) if row.status == "no_signal" else None

    if options.per == "file":
        rows = Packed(per_person(_by_given_names([one for one in found if not lost(one.row())])))
    elif options.per == "segment" and (options.every or given) and (found or not faults):
        spanned = _on_grid(file, found, options.every) if options.every else _in(file, found, given)
        rows = Packed(replace(one, error=lost(one)) for one in spanned)
    else:
        cells = dict(given)
        carrying = (replace(one.row(), carried=cells.get(one.span, {})) for one in found)
        rows = Packed(row for row in carrying if not lost(row))
    for fault in faults:
        times = fault[1:] if fault.start_s < float("inf") else (end_s, end_s)
        rows.append(Prediction(file, None, *times, error=str(fault)))
    if stretches and options.per != "file":
        starts_s = [one.span[0] for one in rows]
        rows = Packed(rows[place] for place in sorted(range(len(rows)), key=starts_s.__getitem__))
    return rows or Packed([Prediction(file, None, 0.0, 0.0)])


def _on_grid(file: str, found: list[Found], step_s: float) -> Iterator[Prediction]:
    steps = defaultdict(list)
    for one in found:
        steps[step_at(one.start_s, step_s)].append(one)
    cast = dict.fromkeys(one.person for one in found if one.person)
    end_s = max((one.end_s for one in found), default=0.0)
    for step, own in steps.items():
        for row in per_span(file, step, map(Found.row, own), cast):
            yield replace(row, end=min(step.end_s, end_s))


def _in(file: str, found: list[Found], given: Given) -> Iterator[Prediction]:
    spans = defaultdict(list)
    for one in found:
        spans[one.span].append(one)
    for span, cells in given:
        for row in per_span(file, span, map(Found.row, spans[span])):
            yield replace(row, carried=cells)


def _by_given_names(found: list[Found]) -> Iterator[Prediction]:
    """Each person's row, under the name that the user's intervals mostly give their voice."""
    said: dict[str | None, Counter[str]] = defaultdict(Counter)
    for one in found:
        if one.span.speaker and one.row().voice:
            said[one.person][one.span.speaker] += round(1000 * (one.end_s - one.start_s))
    names = {person: own.most_common(1)[0][0] for person, own in said.items()}

    def named(row: Prediction) -> Prediction:
        name = names.get(row.person)
        return replace(row, person=name, details={**row.details, "speaker": name}) if name else row

    people = defaultdict(list)
    for one in found:
        people[names.get(one.person) or one.person].append(one)
    return (merge([named(one.row()) for one in own]) for own in people.values())
