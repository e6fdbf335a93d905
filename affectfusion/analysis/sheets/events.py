"""What happened when, and to whom."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pandas import DataFrame

from affectfusion.analysis.series import WHO
from affectfusion.analysis.sheets.annotations import recordings_annotated, tier_people
from affectfusion.analysis.sheets.rows import Addressees, ForNobody, own_cells, respelled
from affectfusion.core.errors import UsageError
from affectfusion.core.headers import heading_for, key
from affectfusion.core.notices import counted, listed
from affectfusion.core.sheets import Row, read_rows
from affectfusion.resolver.file_names import tokens_of, without_generic_words
from affectfusion.resolver.people import Roster, Who
from affectfusion.resolver.times import NAME_THE_UNIT, mostly_far_past
from affectfusion.results.tiers import SYMBOLIC, TIERED, linked_recordings, read_tiers

_TIMES = ("start", "end", "duration")
# An events sheet may call a column `video` or `image`, and mean the stimulus.
_SURELY_THE_RECORDING = re.compile(r"(?i)file|path|recording")
_BIDS_EVENTS = re.compile(r"((?:[a-z]+-[^\W_]+_)+)events\.tsv")
# The usual names of one recording's events: `ann_events.tsv` and `events-ann.csv`.
_ONE_RECORDINGS_EVENTS = re.compile(r"(?i).+[-_ .]events|events[-_ .].+")


class _Event(NamedTuple):
    """`cells` have its start, its end and the user's columns."""

    people: Sequence[Who]
    cells: Mapping[str, Any]


def read_events(
    paths: Sequence[Path],
    roster: Roster,
    lengths_s: Mapping[str, float],
    window_s: float,
    notes: list[str],
) -> DataFrame:
    """A row for each event and person, with the event's number unless the user has such a column.

    An event without a length lasts `window_s`. `lengths_s` are the recordings'.
    """
    sheets, refusals = {}, []
    for path in paths:
        try:
            if path.suffix.lower() in TIERED:
                sheets[path] = _from_tiers(path, roster, window_s, notes)
            else:
                sheets[path] = list(_from_sheet(path, paths, roster, window_s, notes))
            _check_times(path, sheets[path], lengths_s)
        except ForNobody as refusal:
            refusals.append(refusal)
    if refusals and not sheets:
        raise refusals[0]
    notes += [f"{refusal} It is left out." for refusal in refusals]
    events = list(_inherited(sheets))
    reached = {who.file for event in events for who in event.people}
    lacking = [file for file, people in roster.people.items() if people and file not in reached]
    if paths and lacking:
        notes.append(f"{listed(path.name for path in paths)} has no events for {listed(lacking)}.")

    headings: dict[str, str] = {}
    given = DataFrame(
        [
            {headings.setdefault(key(name), name): value for name, value in event.cells.items()}
            for event in events
        ],
        columns=None if events else ["start", "end"],
    )
    given = respelled(given, [name for name in given if name not in _TIMES], notes)
    if "event" not in given:
        given["event"] = range(1, len(given) + 1)
    table = DataFrame([who for event in events for who in event.people], columns=WHO)
    repeated = given.loc[given.index.repeat([len(event.people) for event in events])]
    return table.join(repeated.reset_index(drop=True))


def _from_tiers(path: Path, roster: Roster, window_s: float, notes: list[str]) -> list[_Event]:
    """Each annotation that has times of its own, for each recording that the file is of."""
    events = []
    named = roster.file_names.scope(path).named or linked_recordings(path, roster.recordings)
    if not named and len(roster.people) == 1:
        _refuse_a_strangers_name(path, roster)
    for file, media in recordings_annotated(path, roster).items():
        tiers = [t for t in read_tiers(path, media) if t.intervals and t.stereotype != SYMBOLIC]
        for tier, people in zip(
            tiers, tier_people(tiers, roster, file, by_words=False), strict=True
        ):
            if people == []:
                notes.append(f'{path.name}: the tier "{tier.name}" is for nobody in {file}.')
            everyone = [
                Who(file, name) for name in (roster.subjects(file) if people is None else people)
            ]
            for start_s, end_s, text in tier.intervals:
                times = {"start": start_s, "end": end_s if end_s > start_s else start_s + window_s}
                events.append(_Event(everyone, {**times, "tier": tier.name, "condition": text}))
    if not events:
        raise UsageError(f"{path} has no events.")
    return events


def _from_sheet(
    path: Path, siblings: Sequence[Path], roster: Roster, window_s: float, notes: list[str]
) -> Iterator[_Event]:
    every_row = read_rows(path, ["start"], roles=["file", *_TIMES])
    # BIDS writes n/a for an onset that is not known.
    rows = [row for row in every_row if row.cells["start"].lower() != "n/a"]
    if not rows:
        raise ForNobody(f"{path} has no events.")
    if untimed := len(every_row) - len(rows):
        notes.append(f"{path.name} has {counted(untimed, 'event')} without an onset, left out.")
    file_column, participant_column = _file_column(rows, roster), _participant_column(rows)
    addressees = Addressees(rows, roster, file_column, participant_column)
    if not (file_column or participant_column or addressees.scope.named):
        _require_for_everyone(rows, siblings, roster)
    for row in rows:
        start_s = row.seconds("start", signed=True)
        cells: dict[str, Any] = {"start": start_s, "end": _end_s(row, start_s, window_s)}
        cells |= own_cells(row, ["person", "participant", *_TIMES, file_column])
        if participant_column:
            cells["participant"] = addressees.participant(row) or None
        yield _Event(addressees.of(row), cells)
    addressees.note_unmatched(notes)


def _file_column(rows: Sequence[Row], roster: Roster) -> str:
    if not (heading := rows[0].headings.get("file")):
        return ""
    cells = {row.cells["file"] for row in rows} - {""}
    sure = _SURELY_THE_RECORDING.search(heading.spelled)
    ours = sure or roster.recordings.named(cells, rows[0].table)
    return "file" if ours or any(map(roster.file_names.resembles_a_recording, cells)) else ""


def _participant_column(rows: Sequence[Row]) -> str:
    own = [heading for name, heading in rows[0].headings.items() if name not in (*WHO, *_TIMES)]
    heading = heading_for("participant", own)
    return heading.name if heading and any(row.cells[heading.name] for row in rows) else ""


def _require_for_everyone(rows: Sequence[Row], siblings: Sequence[Path], roster: Roster) -> None:
    """Refuse a sheet that seems to name people in a way that is not understood."""
    path = rows[0].table
    for name, heading in rows[0].headings.items():
        values = {row.cells[name] for row in rows} - {""}
        if name not in ("person", *_TIMES) and values and all(map(roster.knows, values)):
            raise UsageError(
                f'{path}: the column "{heading.spelled}" holds names of participants or '
                'recordings. If it says whose an event is, call it "participant". If not, add a '
                "`participant` or `file` column."
            )
    alike = (
        other
        for other in siblings
        if (other.parent, other.suffix) == (path.parent, path.suffix)
        and tokens_of(other.stem)[1:] == tokens_of(path.stem)[1:]
    )
    if without_generic_words(path.stem) and any(roster.file_names.scope(o).named for o in alike):
        raise ForNobody(f"{path} is named as one recording's sheet is, and fits none of them.")
    if _ONE_RECORDINGS_EVENTS.fullmatch(path.stem):
        _refuse_a_strangers_name(path, roster)


def _refuse_a_strangers_name(path: Path, roster: Roster) -> None:
    """Refuse a file that is named as one person's is, after someone whom the study lacks."""
    name = without_generic_words(path.stem)
    if roster.file_names.could_name_someone(name):
        raise ForNobody(
            f'{path} is for nobody in the results: no recording or participant is called "{name}". '
            f"Name it after its recording or, if it is for everyone, events{path.suffix}."
        )


def _end_s(row: Row, start_s: float, window_s: float) -> float:
    """BIDS writes 0 or n/a for the duration of a moment."""
    if row.given("end"):
        end_s = row.seconds("end", signed=True)
    else:
        end_s = start_s + (row.seconds("duration") if row.given("duration") else 0)
    if end_s < start_s:
        raise row.error(f"the end ({end_s:g} s) is before the start ({start_s:g} s).")
    return end_s if end_s > start_s else start_s + window_s


def _check_times(path: Path, events: Sequence[_Event], lengths_s: Mapping[str, float]) -> None:
    timed = [
        (event.cells["end"], max(lengths_s[who.file] for who in event.people))
        for event in events
        if event.people
    ]
    if timed and mostly_far_past(*zip(*timed, strict=True)):
        raise UsageError(f"{path}: the events end long after their recordings do. {NAME_THE_UNIT}")


def _inherited(sheets: Mapping[Path, Sequence[_Event]]) -> Iterator[_Event]:
    """BIDS's inheritance principle: of a recording's events files, only the most specific holds."""
    entities = {
        path: frozenset(tokens_of(match[1]))
        for path in sheets
        if (match := _BIDS_EVENTS.fullmatch(path.name))
    }
    rivals = defaultdict(list)
    for path in entities:
        for file in {who.file for event in sheets[path] for who in event.people}:
            rivals[file].append(path)
    holding = {file: max(own, key=lambda path: len(entities[path])) for file, own in rivals.items()}
    for file, own in rivals.items():
        for path in own:
            if path != holding[file] and not entities[path] < entities[holding[file]]:
                raise UsageError(
                    f"{holding[file]} and {path} both fit {file}, and each has a clock of its own. "
                    "Name the recording with its task, session and run, or give only its sheet."
                )
    for path, events in sheets.items():
        for people, cells in events:
            if kept := [who for who in people if path not in entities or holding[who.file] == path]:
                yield _Event(kept, cells)
