"""Read participants sheets, which give people their ID and attributes such as group or age."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from pandas import DataFrame

from affectfusion.analysis.series import PERSON_KEY
from affectfusion.analysis.sheets.columns import unify_spellings, user_cells
from affectfusion.core.errors import UsageError
from affectfusion.core.headers import find_heading, normalise_heading
from affectfusion.core.notices import format_list
from affectfusion.core.sheets import NoHeader, Row, normalise_text, read_rows
from affectfusion.people.names import parse_face_number
from affectfusion.resolver.people import PersonKey, Roster
from affectfusion.resolver.rows import RowResolver, ambiguous_participant_error

# One person's values, by heading. None is a missing value.
_Attributes = dict[str, str | None]


def read_participants(paths: Sequence[Path], roster: Roster, notes: list[str]) -> DataFrame:
    """Read the sheets given to `--participants`, and register their people in the roster.

    Parameters
    ----------
    paths
        The sheets. One without a `file` column, such as BIDS's participants.tsv, is matched by its
        participant IDs.
    roster
        The study's people. Afterwards it knows their participant IDs.
    notes
        Receives notes for the user, such as on people without a row.

    Returns
    -------
    DataFrame
        A row for each person who is in any sheet: `file`, `person`, `participant` if a sheet has
        IDs, and the user's columns.

    Raises
    ------
    UsageError
        If a sheet matches nobody, if a row is ambiguous, or if rows contradict each other.
    """
    # Sheets with a `file` column come first, since they supply the IDs that the others go by.
    sheets = sorted(map(_read_sheet, paths), key=lambda rows: "file" not in rows[0].cells)
    attributes = _merge_sheets(sheets, roster, notes)
    missing = []
    for file in roster.people:
        for person in roster.default_subjects(file):
            if (file, person) not in attributes:
                missing.append(f"person {person} of {file}")
    if missing:
        notes.append(
            f"{format_list(path.name for path in paths)} has no row for {format_list(missing)}."
        )
    table = DataFrame(
        {"file": who.file, "person": who.person, **values} for who, values in attributes.items()
    )
    table = unify_spellings(table, [name for name in table if name not in PERSON_KEY], notes)
    if "participant" in table:
        # The roster must spell the IDs as the table now does.
        roster.participant_ids |= {
            PersonKey(file, person): participant
            for file, person, participant in table[[*PERSON_KEY, "participant"]].dropna().to_numpy()
        }
    return table


def _read_sheet(path: Path) -> list[Row]:
    """Read a sheet that has a column of files, or else of participants, or else one called `id`."""
    try:
        rows = read_rows(path, ["file"], roles=["file"])
    except NoHeader as no_file_column:
        try:
            rows = read_rows(path, ["participant"], roles=["participant"])
        except NoHeader:
            try:
                rows = read_rows(path, ["id"], roles=[])
            except NoHeader:
                raise no_file_column from None
    if not rows:
        raise UsageError(f"{path} has no rows.")
    return rows


def _merge_sheets(
    sheets: Sequence[Sequence[Row]], roster: Roster, notes: list[str]
) -> dict[PersonKey, _Attributes]:
    """Collect each person's values from all sheets, and add each sheet's people to the roster."""
    attributes: dict[PersonKey, _Attributes] = {}
    # `Age` in one sheet and `age` in another are one column, under the first spelling.
    headings: dict[str, str] = {}
    for rows in sheets:
        id_column = _find_id_column(rows[0])
        row_by_person = dict(_match_rows(rows, id_column, roster, notes))
        # Where rows are matched by ID, sheets may spell it differently, as 7 and 007. So a
        # difference under these headings is no contradiction.
        id_headings = []
        if "file" not in rows[0].cells:
            id_headings.append("participant")
            if id_column:
                id_headings.append(rows[0].headings[id_column].original)
        for who, row in row_by_person.items():
            values = attributes.setdefault(who, {})
            for heading, value in _read_attributes(row, id_column).items():
                name = headings.setdefault(normalise_heading(heading), heading)
                earlier = values.get(name)
                differs = earlier and value and normalise_text(earlier) != normalise_text(value)
                if differs and name not in id_headings:
                    raise row.error(
                        f'the {heading} of person {who.person} of {who.file} is "{value}", and '
                        f'another sheet has "{earlier}". Keep one.'
                    )
                values[name] = earlier or value
        ids = {who: attributes[who].get("participant") or "" for who in row_by_person}
        roster.add_participants(ids)
    return attributes


def _find_id_column(row: Row) -> str:
    """Name the column of participant IDs, even if all its cells are empty; "" if there is none.

    A heading such as "Subject" comes first, then one such as "Speaker", and then "id". Unlike a
    sheet of events, this one describes no stimuli, so a speaker in it is a participant.
    """
    headings = [heading for name, heading in row.headings.items() if name not in PERSON_KEY]
    heading = find_heading("participant", headings) or find_heading("speaker", headings)
    if heading:
        return heading.name
    return "id" if "id" in row.headings else ""


def _match_rows(
    rows: Sequence[Row], id_column: str, roster: Roster, notes: list[str]
) -> Iterator[tuple[PersonKey, Row]]:
    """Yield each person in a sheet with their row. Two rows for one person must be equal."""
    has_file = "file" in rows[0].cells
    file_column, participant_column = ("file", "") if has_file else ("", id_column)
    resolver = RowResolver(rows, roster, file_column, participant_column, use_sheet_name=False)
    first_rows: dict[PersonKey, Row] = {}
    # Rows with a `person` come first, since a row for a whole recording is for whoever is left.
    for row in sorted(rows, key=lambda row: not row.optional("person")):
        participant = row.cells.get(id_column, "")
        people = resolver.resolve(row)
        if has_file and not row.optional("person"):
            have_own_row = {
                who for who in people if who in first_rows and first_rows[who].optional("person")
            }
            people = [who for who in people if who not in have_own_row]
            people = [who for who in people if _has_name(who, participant)] or people
            if participant and len(people) > 1:
                names = [who.person for who in people]
                raise ambiguous_participant_error(row, participant, people[0].file, names)
        for who in people:
            earlier = first_rows.setdefault(who, row)
            if _normalise_cells(earlier) != _normalise_cells(row):
                raise row.error(
                    f"row {earlier.number} is for person {who.person} of {who.file} too. Remove "
                    "one, or say who is who in a `person` column."
                )
            yield who, row
    resolver.report_unmatched(notes)


def _read_attributes(row: Row, id_column: str) -> _Attributes:
    """Give a row's values by heading, with its ID under `participant`."""
    values = {
        "participant" if normalise_heading(heading) == "participant" else heading: value
        for heading, value in user_cells(row, exclude=PERSON_KEY).items()
    }
    if id_column:
        values["participant"] = row.cells.get(id_column) or None
    return values


def _normalise_cells(row: Row) -> list[str]:
    return [normalise_text(cell) for cell in row.cells.values()]


def _has_name(who: PersonKey, participant: str) -> bool:
    """Tell whether a person's name equals a participant ID. A face's number never does."""
    is_equal = normalise_text(who.person) == normalise_text(participant)
    return is_equal and not parse_face_number(who.person)
