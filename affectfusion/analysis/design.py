"""A study's design: its participants, events, conditions and codes, joined to its results.

The `sheets` package reads each kind of sheet. This module combines them.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import pandas
from pandas import DataFrame

from affectfusion.analysis.event_related import RESPONSE_COLUMNS
from affectfusion.analysis.inputs import AnalysisOptions, StudyFiles
from affectfusion.analysis.pooling import Pool
from affectfusion.analysis.reviewed import ReviewedResults
from affectfusion.analysis.series import PERSON_KEY
from affectfusion.analysis.sheets.codes import read_codes
from affectfusion.analysis.sheets.events import read_events
from affectfusion.analysis.sheets.participants import read_participants
from affectfusion.core.errors import UsageError
from affectfusion.core.headers import normalise_heading
from affectfusion.results.correction_matching import CorrectionsByFile

# The usual headings of a column of conditions, in order of preference.
_CONDITION_HEADINGS = ("condition", "trial_type", "emotion", "category", "type", "group")
# A column with more distinct values than this is not guessed to hold the conditions.
_MAX_CONDITIONS = 12


@dataclass(frozen=True)
class StudyDesign:
    """What the user's sheets say about a study. A table has no rows if no sheet supplies it.

    Attributes
    ----------
    participants
        A row for each person in the results, with `file`, `person` and any columns of the user's.
    events
        A row for each event and person, with that person's columns from `participants`.
    condition_column
        The column of `events` that holds the conditions, if any.
    codes
        The human coders' labels, as `inter_rater` takes them.
    coder_renaming
        Corrections that give the people in the uncorrected results the names that `codes` has.
    """

    participants: DataFrame
    events: DataFrame
    condition_column: str | None
    codes: DataFrame
    coder_renaming: CorrectionsByFile


def read_design(
    files: StudyFiles, results: ReviewedResults, options: AnalysisOptions, notes: list[str]
) -> StudyDesign:
    """Read a study's sheets, and match their rows to the people in its results.

    Parameters
    ----------
    files
        Supplies the participants, events and codes.
    results
        The study's results, with corrections applied.
    options
        Supplies `window` and `by`.
    notes
        Receives notes for the user, such as on rows that match nobody.

    Raises
    ------
    UsageError
        If a sheet is faulty or ambiguous, or if there is no column `options.by`.
    """
    roster = results.build_roster()
    participants = _find_constant_columns(results.rows, results.columns.user_columns)
    if files.participants:
        # This comes first, since it tells the roster the IDs that events and codes may go by.
        from_sheets = read_participants(files.participants, roster, notes)
        superseded = from_sheets.columns.difference(PERSON_KEY)
        participants = participants.drop(columns=superseded, errors="ignore")
        participants = participants.merge(from_sheets, how="left")
    lengths_s = _find_recording_lengths_s(results.pool)
    events = read_events(files.events, roster, lengths_s, options.window, notes)
    events = _join_participants_to_events(events, participants)
    labels = results.columns.labels
    coded = read_codes(files.codes, results, roster, labels, lengths_s, notes)
    condition_column = _choose_condition_column(events, options.by)
    return StudyDesign(participants, events, condition_column, coded.codes, coded.renaming)


def join_participants(table: DataFrame, participants: DataFrame) -> DataFrame:
    """Insert the participants' columns into a table, after its columns `file` and `person`.

    A table with `person_a` and `person_b` gets each column twice, as `age_a` and `age_b`. A column
    whose name the table already has is prefixed with `participants_`.
    """
    person_columns = [name for name in table if name in ("person", "person_a", "person_b")]
    key_columns = ["file", *person_columns]
    parts = [table[key_columns]]
    for person_column in person_columns:
        attributes = participants.set_index(PERSON_KEY).add_suffix(
            person_column.removeprefix("person")
        )
        attributes = attributes.rename(columns={name: f"participants_{name}" for name in table})
        parts.append(
            attributes.reindex(pandas.MultiIndex.from_frame(table[["file", person_column]]))
        )
    parts.append(table.drop(columns=key_columns))
    return pandas.concat([part.reset_index(drop=True) for part in parts], axis=1)


def _find_constant_columns(rows: DataFrame, added_columns: Sequence[str]) -> DataFrame:
    """Make a row for each person, with the added text columns that never change within a person."""
    text_columns = [name for name in added_columns if rows[name].dtype != float]
    by_person = rows.groupby(PERSON_KEY, sort=False)[text_columns]
    is_constant = (by_person.nunique() <= 1).all()
    return by_person.first().loc[:, is_constant].reset_index()


def _find_recording_lengths_s(pool: Pool) -> dict[str, float]:
    """Find each recording's length in seconds, which is infinite where it is unknown.

    If the sidecar lacks the length, the last row's end is used, unless the recording may be longer:
    if it is damaged, or was scored only in the user's intervals (`--segments`).
    """
    last_ends_s = pool.rows.groupby("file").end.max().fillna(0)
    partly_scored = set(pool.rows.file[pool.rows.error.notna()])
    for file in pool.files:
        if file.sidecar.get("settings", {}).get("segments"):
            partly_scored.update(file.study_names.values())
    lengths_s = {}
    for recording in pool.recordings:
        if recording.duration_s or recording.name not in partly_scored:
            lengths_s[recording.name] = max(recording.duration_s, last_ends_s[recording.name])
        else:
            lengths_s[recording.name] = math.inf
    return lengths_s


def _join_participants_to_events(events: DataFrame, participants: DataFrame) -> DataFrame:
    """Add the participants' columns to events, renaming any that `responses` would overwrite.

    So `peak` becomes `events_peak` or `participants_peak`. Where both tables have a participant ID
    for a person, the one in `participants` is kept.
    """
    reserved = ["measure", *RESPONSE_COLUMNS]
    events = events.rename(columns={name: f"events_{name}" for name in reserved})
    both_have_ids = "participant" in events and "participant" in participants
    event_ids = events.pop("participant") if both_have_ids else None
    # The placeholders make `join_participants` rename the participants' columns of those names.
    with_placeholders = events.assign(**dict.fromkeys(reserved))
    table = join_participants(with_placeholders, participants).drop(columns=reserved)
    if event_ids is not None:
        table["participant"] = table.participant.fillna(event_ids)
    return table


def _choose_condition_column(events: DataFrame, requested: str | None) -> str | None:
    """Find the `requested` column in any spelling, or else guess which holds the conditions.

    Of the columns with 2 to `_MAX_CONDITIONS` distinct values, the guess is the first by
    `_CONDITION_HEADINGS`, or else the last column. With no such column, it is None.
    """
    columns = [name for name in events if name not in (*PERSON_KEY, "start", "end")]
    columns_by_key = {normalise_heading(name): name for name in columns}
    if requested:
        if normalise_heading(requested) not in columns_by_key:
            raise UsageError(
                f'neither the events nor the participants have a column "{requested}".'
            )
        return columns_by_key[normalise_heading(requested)]
    candidates = [name for name in columns if _may_hold_conditions(events, name)]
    for heading in _CONDITION_HEADINGS:
        if columns_by_key.get(heading) in candidates:
            return columns_by_key[heading]
    return candidates[-1] if candidates else None


def _may_hold_conditions(events: DataFrame, column: str) -> bool:
    # An `event` of integers is our own numbering. A column of the user's with that name is text.
    is_numbering = column == "event" and events[column].dtype.kind == "i"
    if is_numbering or column == "participant":
        return False
    return 1 < events[column].nunique() <= _MAX_CONDITIONS
