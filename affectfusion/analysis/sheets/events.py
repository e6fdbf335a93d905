"""Read a study's events (trials, stimuli), from sheets, BIDS, ELAN or TextGrid, into one table."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pandas import DataFrame

from affectfusion.analysis.series import PERSON_KEY
from affectfusion.analysis.sheets.annotations import links_from_file_name, match_tiers
from affectfusion.analysis.sheets.columns import find_column, unify_spellings, user_cells
from affectfusion.analysis.sheets.files import read_matching_files
from affectfusion.core.errors import UsageError
from affectfusion.core.headers import normalise_heading
from affectfusion.core.notices import format_count, format_list
from affectfusion.core.sheets import Row, read_rows
from affectfusion.media.paths import common_prefix_length
from affectfusion.resolver.people import PersonKey, Roster
from affectfusion.resolver.rows import NoMatchError, RowResolver
from affectfusion.resolver.strangers import check_shared_file, find_stranger
from affectfusion.resolver.times import TIME_UNIT_ADVICE, mostly_implausibly_late
from affectfusion.resolver.tokens import strip_generic_words, tokenize
from affectfusion.results.tiers import SYMBOLIC, TIER_FILE_SUFFIXES, linked_recordings, read_tiers

_TIME_COLUMNS = ("start", "end", "duration")
# Headings that always mean the recording. One such as `video` or `image` may mean the stimulus.
_RECORDING_HEADING = re.compile(r"(?i)file|path|recording")
# The name of a BIDS events file, such as `sub-01_task-faces_events.tsv`.
_BIDS_EVENTS_NAME = re.compile(r"(?P<entities>(?:[a-z]+-[^\W_]+_)+)events\.tsv")


class _Event(NamedTuple):
    """An event and whom it is for. `cells` has `start` and `end`, and the user's columns."""

    people: Sequence[PersonKey]
    cells: Mapping[str, Any]


def read_events(
    paths: Sequence[Path],
    roster: Roster,
    lengths_s: Mapping[str, float],
    window_s: float,
    notes: list[str],
) -> DataFrame:
    """Read the files given to `--events`.

    Parameters
    ----------
    paths
        Sheets with a start or onset column, and ELAN and TextGrid files.
    roster
        The study's people.
    lengths_s
        The length of each recording in seconds, by its name.
    window_s
        The length, in seconds, of an event that has none of its own.
    notes
        Receives notes for the user, such as on files and rows that match nobody.

    Returns
    -------
    DataFrame
        A row for each event and person: `file`, `person`, `start` and `end` in seconds, and the
        user's columns. `event` numbers the events from 1, unless the user has such a column.

    Raises
    ------
    UsageError
        If it is unclear whom an event is for, if a file's times cannot be seconds, or if no file
        matches anyone.
    """

    def read(path: Path) -> list[_Event]:
        if path.suffix.lower() in TIER_FILE_SUFFIXES:
            events = _from_tiers(path, roster, window_s, notes)
        else:
            events = _from_sheet(path, paths, roster, window_s, notes)
        _check_times(path, events, lengths_s)
        return events

    events = list(_apply_bids_inheritance(read_matching_files(paths, read, notes)))
    covered = _recordings_with(events)
    missing = [file for file, people in roster.people.items() if people and file not in covered]
    if paths and missing:
        notes.append(
            f"{format_list(path.name for path in paths)} has no events for {format_list(missing)}."
        )
    return _to_table(events, notes)


def _to_table(events: Sequence[_Event], notes: list[str]) -> DataFrame:
    """Make a row for each event and person."""
    # `Trial Type` in one file and `trial_type` in another are one column, under the first spelling.
    headings: dict[str, str] = {}
    records = [
        {
            headings.setdefault(normalise_heading(name), name): value
            for name, value in event.cells.items()
        }
        for event in events
    ]
    per_event = DataFrame(records, columns=None if events else ["start", "end"])
    user_columns = [name for name in per_event if name not in _TIME_COLUMNS]
    per_event = unify_spellings(per_event, user_columns, notes)
    if "event" not in per_event:
        per_event["event"] = range(1, len(per_event) + 1)
    people: list[PersonKey] = []
    for event in events:
        people += event.people
    per_person = per_event.loc[per_event.index.repeat([len(event.people) for event in events])]
    return DataFrame(people, columns=PERSON_KEY).join(per_person.reset_index(drop=True))


def _from_tiers(path: Path, roster: Roster, window_s: float, notes: list[str]) -> list[_Event]:
    """Read an event from each annotation of an ELAN or TextGrid file, for each linked recording.

    Its text becomes the `condition`. ELAN's symbolic tiers are skipped, since they only repeat
    their parent's times. An annotation of no length lasts `window_s`.
    """
    links = linked_recordings(path, roster.recordings)
    if not links:
        links = links_from_file_name(path, roster)
        # The only recording of a study matches a file that names nobody, or nobody known.
        if name := find_stranger(path, roster.file_name_matcher):
            raise NoMatchError(
                f'{path} is for nobody: no recording or participant is called "{name}". Name it '
                "after the recording that it annotates."
            )
    events = []
    for file, media_name in links.items():
        tiers = [
            tier
            for tier in read_tiers(path, media_name)
            if tier.intervals and tier.stereotype != SYMBOLIC
        ]
        matches = match_tiers(tiers, roster, file, split_names=False)
        for tier, named_people in zip(tiers, matches, strict=True):
            if named_people == []:
                notes.append(f'{path.name}: the tier "{tier.name}" is for nobody in {file}.')
            names = roster.subjects(file) if named_people is None else named_people
            people = [PersonKey(file, name) for name in names]
            for start_s, end_s, text in tier.intervals:
                times = {"start": start_s, "end": end_s if end_s > start_s else start_s + window_s}
                events.append(_Event(people, {**times, "tier": tier.name, "condition": text}))
    if not events:
        raise UsageError(f"{path} has no events.")
    return events


def _from_sheet(
    path: Path, all_paths: Sequence[Path], roster: Roster, window_s: float, notes: list[str]
) -> list[_Event]:
    """Read an event from each row that has a start. `all_paths` are all the events files."""
    all_rows = read_rows(path, ["start"], roles=["file", *_TIME_COLUMNS])
    # BIDS writes n/a for an onset that is not known.
    rows = [row for row in all_rows if row.cells["start"].lower() != "n/a"]
    if not rows:
        raise NoMatchError(f"{path} has no events.")
    if untimed := len(all_rows) - len(rows):
        notes.append(
            f"{path.name} has {format_count(untimed, 'event')} without an onset, left out."
        )
    file_column = _find_file_column(rows, roster)
    participant_column = find_column(rows, "participant")
    resolver = RowResolver(rows, roster, file_column, participant_column)
    if not (file_column or participant_column):
        if not resolver.name_match.names_someone:
            _check_meant_for_everyone(rows, all_paths, roster)
        if not roster.file_name_matcher.identifies_someone(path):
            _check_folder(path, all_paths, roster)
        notes += check_shared_file(path, roster.file_name_matcher)
    events = []
    for row in rows:
        start_s = row.seconds("start", signed=True)
        cells: dict[str, Any] = {"start": start_s, "end": _read_end_s(row, start_s, window_s)}
        cells |= user_cells(row, exclude=["person", "participant", *_TIME_COLUMNS, file_column])
        if participant_column:
            cells["participant"] = resolver.participant_id(row) or None
        events.append(_Event(resolver.resolve(row), cells))
    resolver.report_unmatched(notes)
    return events


def _find_file_column(rows: Sequence[Row], roster: Roster) -> str:
    """Return "file" if the sheet has a column that names recordings, and otherwise "".

    `read_rows` also takes a heading such as `video` for "file", though it may list the stimuli. It
    counts only if some cell matches a recording, or has the same pattern of IDs as the recordings.
    """
    heading = rows[0].headings.get("file")
    if not heading:
        return ""
    cells = {row.cells["file"] for row in rows} - {""}
    holds_recordings = (
        _RECORDING_HEADING.search(heading.original)
        or roster.recordings.match_cells(cells, rows[0].table)
        or any(map(roster.file_name_matcher.resembles_recording_name, cells))
    )
    return "file" if holds_recordings else ""


def _check_meant_for_everyone(
    rows: Sequence[Row], all_paths: Sequence[Path], roster: Roster
) -> None:
    """Refuse a sheet that would apply to everyone, if it seems to be meant for particular people.

    Raises
    ------
    UsageError
        If a column, such as `Dyad`, has only the names of participants or recordings.
    NoMatchError
        If it seems named after an absent person: `cy_trials.csv` beside an `ann_trials.csv` that
        matches a recording.
    """
    path = rows[0].table
    for name, heading in rows[0].headings.items():
        if name in ("person", *_TIME_COLUMNS):
            continue
        values = {row.cells[name] for row in rows} - {""}
        if values and all(map(roster.is_known_name, values)):
            raise UsageError(
                f'{path}: the column "{heading.original}" holds names of participants or '
                'recordings. If it says whose an event is, call it "participant". If not, add a '
                "`participant` or `file` column."
            )
    # These files' names differ from this one's in the first token at most.
    siblings = (
        other
        for other in all_paths
        if (other.parent, other.suffix) == (path.parent, path.suffix)
        and tokenize(other.stem)[1:] == tokenize(path.stem)[1:]
    )
    matcher = roster.file_name_matcher
    if strip_generic_words(path.stem) and any(
        matcher.match_file(other).names_someone for other in siblings
    ):
        raise NoMatchError(f"{path} is named as one recording's sheet is, and fits none of them.")


def _check_folder(path: Path, all_paths: Sequence[Path], roster: Roster) -> None:
    """Refuse `carl/events.csv` beside `ann/events.csv`, if nobody is called Carl."""
    folder = path.parent.resolve()
    for other in all_paths:
        if other.name.casefold() != path.name.casefold():
            continue
        shared_depth = common_prefix_length([folder.parts, other.parent.resolve().parts])
        if name := roster.file_name_matcher.unknown_words(" ".join(folder.parts[shared_depth:])):
            raise NoMatchError(
                f"{path} is for nobody: each folder has its own {path.name}, and no recording or "
                f'participant is called "{name}". Name the folder after its recording, or say '
                "which in a `file` column."
            )


def _read_end_s(row: Row, start_s: float, window_s: float) -> float:
    """Read an event's end. An instant, whose duration in BIDS is 0 or n/a, lasts `window_s`."""
    if row.optional("end"):
        end_s = row.seconds("end", signed=True)
    else:
        end_s = start_s + (row.seconds("duration") if row.optional("duration") else 0)
    if end_s < start_s:
        raise row.error(f"the end ({end_s:g} s) is before the start ({start_s:g} s).")
    return end_s if end_s > start_s else start_s + window_s


def _check_times(path: Path, events: Sequence[_Event], lengths_s: Mapping[str, float]) -> None:
    """Refuse a file in which nearly all events end far too late to be in seconds."""
    matched = [event for event in events if event.people]
    ends_s = [event.cells["end"] for event in matched]
    longest_s = [max(lengths_s[who.file] for who in event.people) for event in matched]
    if matched and mostly_implausibly_late(ends_s, longest_s):
        raise UsageError(
            f"{path}: the events end long after their recordings do. {TIME_UNIT_ADVICE}"
        )


def _apply_bids_inheritance(events_by_path: Mapping[Path, Sequence[_Event]]) -> Iterator[_Event]:
    """Yield the events, but for each recording only those of its most specific BIDS file.

    This is BIDS's inheritance principle: `sub-02_task-a_events.tsv` replaces `task-a_events.tsv`
    for subject 2. Files that are not named as in BIDS always apply. If two files match a recording
    and the entities (`sub-02`, `task-a`) of the most specific one are not a strict superset of the
    other's, `UsageError` is raised.
    """
    entities = {}
    paths_by_recording = defaultdict(list)
    for path, events in events_by_path.items():
        if match := _BIDS_EVENTS_NAME.fullmatch(path.name):
            entities[path] = frozenset(tokenize(match["entities"]))
            for file in _recordings_with(events):
                paths_by_recording[file].append(path)
    most_specific = {}
    for file, paths in paths_by_recording.items():
        best = most_specific[file] = max(paths, key=lambda path: len(entities[path]))
        for path in paths:
            is_more_general = entities[path] < entities[best]
            if path != best and not is_more_general:
                raise UsageError(
                    f"{best} and {path} both fit {file}, and each has a clock of its own. "
                    "Name the recording with its task, session and run, or give only its sheet."
                )
    for path, events in events_by_path.items():
        for people, cells in events:
            if path in entities:
                people = [who for who in people if most_specific[who.file] == path]
            if people:
                yield _Event(people, cells)


def _recordings_with(events: Sequence[_Event]) -> set[str]:
    """Collect the names of the recordings that have any of these events."""
    files: set[str] = set()
    for event in events:
        files.update(who.file for who in event.people)
    return files
