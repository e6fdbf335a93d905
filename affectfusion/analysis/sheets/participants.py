"""Who the people in the recordings are."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from pandas import DataFrame

from affectfusion.analysis.series import WHO
from affectfusion.analysis.sheets.rows import (
    Addressees,
    own_cells,
    respelled,
    unclear_whom,
)
from affectfusion.core.errors import UsageError
from affectfusion.core.headers import heading_for, key
from affectfusion.core.notices import listed
from affectfusion.core.sheets import NoHeader, Row, folded, read_rows
from affectfusion.people.names import face_number
from affectfusion.resolver.people import Roster, Who

_Cells = dict[str, str | None]


def read_participants(paths: Sequence[Path], roster: Roster, notes: list[str]) -> DataFrame:
    """A row for each person who has one in any of the sheets, whom the `roster` then knows.

    A sheet without `file`, such as BIDS's participants.tsv, goes by its participants' IDs.
    """
    sheets = sorted(map(_rows, paths), key=lambda rows: "file" not in rows[0].cells)
    people: dict[Who, _Cells] = {}
    headings: dict[str, str] = {}
    for rows in sheets:
        own, column = dict(_people_in(rows, roster, notes)), _id_column(rows[0])
        id_heading = [rows[0].headings[column].spelled] if column else []
        for who, (row, cells) in own.items():
            known = people.setdefault(who, {})
            for heading, value in cells.items():
                name = headings.setdefault(key(heading), heading)
                earlier = known.get(name)
                by_id = "file" not in row.cells and name in ("participant", *id_heading)
                if earlier and value and folded(earlier) != folded(value) and not by_id:
                    raise row.error(
                        f'the {heading} of person {who.person} of {who.file} is "{value}", and '
                        f'another sheet has "{earlier}". Keep one.'
                    )
                known[name] = earlier or value
        roster.enrol({who: people[who].get("participant") or "" for who in own})
    lacking = [
        f"person {person} of {file}"
        for file, everyone in roster.people.items()
        for person in everyone
        if (file, person) not in people and person in roster.likely_subjects(file)
    ]
    if lacking:
        notes.append(f"{listed(path.name for path in paths)} has no row for {listed(lacking)}.")
    table = DataFrame(
        {"file": who.file, "person": who.person, **own} for who, own in people.items()
    )
    table = respelled(table, [name for name in table if name not in WHO], notes)
    if "participant" in table:
        roster.participant_of |= {
            Who(file, person): participant
            for file, person, participant in table[[*WHO, "participant"]].dropna().to_numpy()
        }
    return table


def _rows(path: Path) -> list[Row]:
    try:
        rows = read_rows(path, ["file"], roles=["file"])
    except NoHeader as without_file:
        try:
            rows = read_rows(path, ["participant"], roles=["participant"])
        except NoHeader:
            try:
                rows = read_rows(path, ["id"], roles=[])
            except NoHeader:
                raise without_file from None
    if not rows:
        raise UsageError(f"{path} has no rows.")
    return rows


def _id_column(row: Row) -> str:
    """Whatever it is called, the column that names a participant makes their recordings count
    once."""
    own = [heading for name, heading in row.headings.items() if name not in WHO]
    heading = heading_for("participant", own) or heading_for("speaker", own)
    return heading.name if heading else "id" if "id" in row.headings else ""


def _people_in(
    rows: Sequence[Row], roster: Roster, notes: list[str]
) -> Iterator[tuple[Who, tuple[Row, _Cells]]]:
    """Each person with their row and its cells."""
    has_file, column = "file" in rows[0].cells, _id_column(rows[0])
    addressees = Addressees(
        rows, roster, "file" * has_file, "" if has_file else column, by_name=False
    )
    # Those for one person come first: a row for a whole recording is for whoever is left.
    claimed: dict[Who, Row] = {}
    for row in sorted(rows, key=lambda row: not row.given("person")):
        participant, people = row.cells.get(column, ""), addressees.of(row)
        if has_file and not row.given("person"):
            people = [
                who for who in people if who not in claimed or not claimed[who].given("person")
            ]
            people = [who for who in people if _is_called(who, participant)] or people
            if participant and len(people) > 1:
                names = [who.person for who in people]
                raise row.error(unclear_whom(participant, people[0].file, names))
        for who in people:
            earlier = claimed.setdefault(who, row)
            if [*map(folded, earlier.cells.values())] != [*map(folded, row.cells.values())]:
                raise row.error(
                    f"row {earlier.number} is for person {who.person} of {who.file} too. Remove "
                    "one, or say who is who in a `person` column."
                )
            cells = {
                "participant" if key(heading) == "participant" else heading: value
                for heading, value in own_cells(row, WHO).items()
            }
            yield who, (row, {**cells, "participant": participant or None} if column else cells)
    addressees.note_unmatched(notes)


def _is_called(who: Who, participant: str) -> bool:
    """By a name from `review` or `--segments`. A face's number is no participant's."""
    return not face_number(who.person) and folded(who.person) == folded(participant)
