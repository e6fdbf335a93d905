"""Match each row of a sheet to people, by its cells and by the sheet's own name."""

from collections import defaultdict
from collections.abc import Sequence

from affectfusion.core.errors import UsageError
from affectfusion.core.notices import format_count, format_list
from affectfusion.core.sheets import Row
from affectfusion.resolver.people import PersonKey, Roster
from affectfusion.resolver.tokens import normalise_token

# For each recording that a row is for, the people in it who may be the row's participant. None
# means that no participant ID limits the choice.
_Candidates = dict[str, list[str] | None]


class NoMatchError(UsageError):
    """A whole file matches nobody in the results. A caller that has other files may skip it."""


class RowResolver:
    """Finds the people whom the rows of one sheet are for.

    A row's recordings come from its file column, or else from its participant and the sheet's name.
    Within a recording, its `person` cell chooses, or else its participant. A row with neither is
    for all of the recording's `Roster.subjects`.

    Parameters
    ----------
    rows
        All rows of the sheet, at least one.
    roster
        The study's people.
    file_column, participant_column
        The names of the columns that hold the recording and the participant ID, or "" where the
        sheet has none. The file column, or else the participant column, must have no empty cell.
    use_sheet_name
        Whether the sheet's name and folder narrow the recordings, where it has no file column.

    Attributes
    ----------
    name_match
        The recordings and participant that the sheet's file name and folder match.

    Examples
    --------
    `p01.mp4` has the people `1` and `offscreen`, and `p02.mp4` has `1` and `2`:

    ==============  ==========================  =================================================
    Sheet           Row                         Matches
    ==============  ==========================  =================================================
    `events.csv`    (only times)                1 of p01; 1 and 2 of p02
    `p01.csv`       person = offscreen          offscreen of p01
    `events.csv`    file = p02                  1 and 2 of p02
    `events.csv`    participant = P1            1 of p01
    `events.csv`    participant = P2            An error, since either face may be the participant
    ==============  ==========================  =================================================
    """

    def __init__(
        self,
        rows: Sequence[Row],
        roster: Roster,
        file_column: str,
        participant_column: str,
        *,
        use_sheet_name: bool = True,
    ) -> None:
        self._roster = roster
        self._file_column = file_column
        self._participant_column = participant_column
        self._path = rows[0].table
        self._row_count = len(rows)
        self._unmatched: list[Row] = []
        self.name_match = roster.file_name_matcher.match_file(self._path)
        if not use_sheet_name:
            self.name_match = self.name_match._replace(
                recordings=list(roster.people), names_someone=False, participant=""
            )
        self._sheet_recordings = set(self.name_match.recordings)
        cells = [row.required(file_column) for row in rows] if file_column else []
        self._recording_by_cell = roster.recordings.match_cells(cells, self._path)
        # The participant IDs that the sheet has for each recording. Without a file column, all of
        # them are under None.
        self._ids_by_recording: dict[str | None, set[str]] = defaultdict(set)
        for row in rows:
            file = self._recording_by_cell.get(row.cells.get(file_column, ""))
            self._ids_by_recording[file].add(normalise_token(self.participant_id(row)))

    def participant_id(self, row: Row) -> str:
        """Read a row's participant ID, which is empty if the sheet has no such column."""
        if self._participant_column and not self._file_column:
            return row.required(self._participant_column)
        return row.cells.get(self._participant_column, "")

    def resolve(self, row: Row) -> list[PersonKey]:
        """Find the people who match everything that a row and its sheet say.

        A row that matches nobody is remembered for `report_unmatched`.

        Raises
        ------
        UsageError
            If the row's participant may be any of several people in one recording.
        """
        if self._file_column:
            candidates_by_file = self._candidates_by_file_column(row)
        else:
            candidates_by_file = self._candidates_by_participant(row)
        people = []
        for file, candidates in candidates_by_file.items():
            people += [PersonKey(file, person) for person in self._choose(row, file, candidates)]
        if not people:
            self._unmatched.append(row)
        return people

    def report_unmatched(self, notes: list[str]) -> None:
        """Append a note on the rows that matched nobody, once every row has been resolved.

        Raises
        ------
        NoMatchError
            If no row matched anyone.
        """
        if not (self._file_column or self.name_match.recordings):
            raise NoMatchError(
                f"{self._path} is for nobody in the results, by its name or folder. If it is for "
                "everyone, give it a plain name such as events.csv, or else a `file` column."
            )
        if not self._unmatched:
            return
        names = dict.fromkeys(map(self._describe, self._unmatched))
        count = format_count(len(self._unmatched), "row")
        message = f"{count} for nobody in the results: {format_list(names)}."
        if len(self._unmatched) == self._row_count:
            if self._participant_column and not self._file_column:
                message += " A `file` column, here or in --participants, says whose a recording is."
            raise NoMatchError(f"{self._path} has only {message}")
        notes.append(f"{self._path.name} has {message}")

    def _candidates_by_file_column(self, row: Row) -> _Candidates:
        """Find a row's candidates in the one recording that its file cell names."""
        participant = self.participant_id(row)
        file = self._recording_by_cell.get(row.cells[self._file_column])
        if not file:
            return {}
        if not participant or row.optional("person"):
            return {file: None}
        matches = self._roster.match_participant(participant)
        if file in matches:
            return {file: matches[file]}
        if len(self._ids_by_recording[file] - {""}) > 1:
            # With several IDs for one recording, each must be the name of a person in it.
            person = self._roster.match_person(file, participant)
            return {file: [person] if person else []}
        return {file: self._roster.subjects_without_id(file)}

    def _candidates_by_participant(self, row: Row) -> _Candidates:
        """Find a row's candidates without a file column, by its ID and the sheet's name."""
        participant = self.participant_id(row) or self.name_match.participant
        if not participant:
            return dict.fromkeys(self.name_match.recordings)
        matches = self._roster.match_participant(participant)
        if not matches and self.name_match.names_someone and len(self._ids_by_recording[None]) == 1:
            # The ID is unknown, but it is the only one in a sheet that is named after a recording.
            matches = {
                file: self._roster.subjects_without_id(file) for file in self.name_match.recordings
            }
        return {file: people for file, people in matches.items() if file in self._sheet_recordings}

    def _choose(self, row: Row, file: str, candidates: list[str] | None) -> list[str]:
        """Choose a row's people in one recording: by `person`, by participant, or all subjects."""
        if name := row.optional("person"):
            person = self._roster.match_person(file, name)
            has_id = (file, person) in self._roster.participant_ids
            is_other_participant = has_id and candidates is not None and person not in candidates
            return [person] if person and not is_other_participant else []
        if candidates is None:
            return self._roster.subjects(file)
        if len(candidates) > 1:
            participant = self.participant_id(row) or self._path.stem
            raise ambiguous_participant_error(row, participant, file, candidates)
        return candidates

    def _describe(self, row: Row) -> str:
        """Say whom a row names, for a message: `p07.mp4 person 2`."""
        columns = (self._file_column, self._participant_column)
        words = [row.cells[column] for column in columns if row.cells.get(column)]
        if person := row.optional("person"):
            words.append(f"person {person}")
        return " ".join(words) or self._path.stem


def ambiguous_participant_error(
    row: Row, participant: str, file: str, people: Sequence[str]
) -> UsageError:
    """Make the error for a participant who may be any of several people in one recording.

    Parameters
    ----------
    row, participant
        The row at fault, and the participant whom it names.
    file, people
        The recording, and the candidates in it.
    """
    return row.error(
        f'"{participant}" may be any of the people in {file}: {format_list(people)}. Say which '
        "in a `person` column."
    )
