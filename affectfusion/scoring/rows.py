"""Arrange a recording's selected rows as the options ask, and add an error row for each fault."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from affectfusion.media.faults import Fault
from affectfusion.people.names import person_sort_key
from affectfusion.results.merging import merge_in_span, merge_per_person, merge_predictions
from affectfusion.results.prediction import Prediction
from affectfusion.scoring.compressed_rows import CompressedRows
from affectfusion.scoring.options import Options
from affectfusion.scoring.scored_windows import AttributedRow
from affectfusion.scoring.side_inputs import UserIntervals
from affectfusion.segments.grid import grid_step_at


def build_rows(
    file: str,
    options: Options,
    selected: list[AttributedRow],
    intervals: UserIntervals,
    faults: list[Fault],
) -> CompressedRows:
    """Build a recording's final rows.

    Parameters
    ----------
    file
        The recording's name in the rows.
    options
        Its `per` and `every` say whether rows are merged, and over what.
    selected
        The rows that offline identity assignment selected, in any order.
    intervals
        The user's intervals, if any.
    faults
        The unreadable parts of the recording. Each gets an error row. A "no_signal" row that a
        fault overlaps is dropped; but a row that stands for a grid step or for one of the user's
        intervals stays, and gets the fault as its error.

    Returns
    -------
    CompressedRows
        At least one row.
    """
    selected = sorted(selected, key=lambda row: (row.start_s, person_sort_key(row.person)))
    end_s = max((row.end_s for row in selected), default=None)
    faults_among_rows = [fault for fault in faults if fault.start_s <= (end_s or 0)]

    has_fixed_times = options.per == "segment" and (options.every or intervals)
    nothing_was_read = faults and not selected
    if options.per == "file":
        intact = [row for row in selected if not _fault_message(row.load(), faults_among_rows)]
        rows = CompressedRows(merge_per_person(_merge_by_speaker_name(intact)))
    elif has_fixed_times and not nothing_was_read:
        if options.every:
            merged = _merge_by_grid_step(file, selected, options.every)
        else:
            merged = _merge_by_interval(file, selected, intervals)
        rows = CompressedRows(
            replace(row, error=_fault_message(row, faults_among_rows)) for row in merged
        )
    else:
        cells_by_region = dict(intervals)
        loaded = (
            replace(row.load(), carried=cells_by_region.get(row.region, {})) for row in selected
        )
        rows = CompressedRows(row for row in loaded if not _fault_message(row, faults_among_rows))

    for fault in faults:
        # A fault that ended the reading has no times, and is put at the end of the last row.
        times_s = (fault.start_s, fault.end_s) if fault.start_s < math.inf else (end_s, end_s)
        rows.append(Prediction(file, None, *times_s, error=str(fault)))
    if faults_among_rows and options.per != "file":
        rows = _sort_by_start(rows)
    return rows or CompressedRows([Prediction(file, None, 0.0, 0.0)])


def _fault_message(row: Prediction, faults: Sequence[Fault]) -> str | None:
    """Return the message of the first fault that explains why a row is empty, if there is one."""
    if row.status != "no_signal":
        return None
    start_s, end_s = row.span
    for fault in faults:
        overlaps = fault.start_s < end_s and start_s < fault.end_s
        # A picture's row and its fault have no duration, so they coincide without overlapping.
        if overlaps or (fault.start_s, fault.end_s) == (start_s, end_s):
            return str(fault)
    return None


def _sort_by_start(rows: CompressedRows) -> CompressedRows:
    """Sort rows by their starts, without decompressing them all at once."""
    starts_s = [start_s for start_s, _ in (row.span for row in rows)]
    order = sorted(range(len(rows)), key=starts_s.__getitem__)
    return CompressedRows(rows[position] for position in order)


def _merge_by_grid_step(
    file: str, selected: list[AttributedRow], step_s: float
) -> Iterator[Prediction]:
    """Yield a row for each of the recording's people at each step of the grid."""
    rows_by_step = defaultdict(list)
    for row in selected:
        rows_by_step[grid_step_at(row.start_s, step_s)].append(row)
    people = dict.fromkeys(row.person for row in selected if row.person)
    end_s = max((row.end_s for row in selected), default=0.0)
    for step, rows in rows_by_step.items():
        for merged in merge_in_span(file, step, map(AttributedRow.load, rows), people):
            yield replace(merged, end=min(step.end_s, end_s))


def _merge_by_interval(
    file: str, selected: list[AttributedRow], intervals: UserIntervals
) -> Iterator[Prediction]:
    """Yield a row for each person in each of the user's intervals, with that interval's cells."""
    rows_by_region = defaultdict(list)
    for row in selected:
        rows_by_region[row.region].append(row)
    for region, cells in intervals:
        for merged in merge_in_span(file, region, map(AttributedRow.load, rows_by_region[region])):
            yield replace(merged, carried=cells)


def _merge_by_speaker_name(selected: list[AttributedRow]) -> Iterator[Prediction]:
    """Merge each person's rows into one, renaming people after the user's intervals.

    A person takes the `speaker` of the intervals in which they speak longest. People who get the
    same name are merged, and those who get none keep their name.
    """
    milliseconds_by_person: dict[str | None, Counter[str]] = defaultdict(Counter)
    for row in selected:
        if row.region.speaker and row.load().voice:
            duration_ms = round(1000 * (row.end_s - row.start_s))
            milliseconds_by_person[row.person][row.region.speaker] += duration_ms
    speaker_names = {
        person: max(milliseconds, key=milliseconds.__getitem__)
        for person, milliseconds in milliseconds_by_person.items()
    }

    def rename(row: Prediction) -> Prediction:
        name = speaker_names.get(row.person)
        return replace(row, person=name, details={**row.details, "speaker": name}) if name else row

    rows_by_name = defaultdict(list)
    for row in selected:
        rows_by_name[speaker_names.get(row.person) or row.person].append(row)
    for rows in rows_by_name.values():
        yield merge_predictions([rename(row.load()) for row in rows])
