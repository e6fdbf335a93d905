"""What all of a study's sheets share: whom a row names, and the user's own columns."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence

from pandas import DataFrame

from affectfusion.core.errors import UsageError
from affectfusion.core.notices import counted, listed
from affectfusion.core.sheets import Row, folded
from affectfusion.resolver.file_names import token_of
from affectfusion.resolver.people import Roster, Who

# In a shorter word, such as a genotype or a letter that was shown, the case may be the point.
_SHORTEST_WORD = 3


class Addressees:
    """Whom the rows of one sheet are for.

    Parameters
    ----------
    rows
        The sheet's.
    roster
        The study's people.
    file_column, participant_column
        The names of the columns that say so, where it has any. The first, or else the second, must
        be filled in every row.
    by_name
        Whether the sheet's own name and folder narrow it down, where it has no `file_column`.
    """

    def __init__(
        self,
        rows: Sequence[Row],
        roster: Roster,
        file_column: str,
        participant_column: str,
        *,
        by_name: bool = True,
    ) -> None:
        self._roster, self._file_column = roster, file_column
        self._participant_column = participant_column
        self._unmatched: list[Row] = []
        self._path, self._count = rows[0].table, len(rows)
        self.scope = roster.file_names.scope(self._path)
        if not by_name:
            self.scope = self.scope._replace(
                recordings=[*roster.people], named=False, participant=""
            )
        self._in_scope = set(self.scope.recordings)
        cells = [row.required(file_column) for row in rows if file_column]
        self._files = roster.recordings.named(cells, self._path)
        # The participants whom the sheet has for each recording, or under None, in all.
        self._participants: dict[str | None, set[str]] = defaultdict(set)
        for row in rows:
            file = self._files.get(row.cells.get(file_column, ""))
            self._participants[file].add(token_of(self.participant(row)))

    def participant(self, row: Row) -> str:
        """The ID in the row, if the sheet has such a column."""
        column = self._participant_column
        if column and not self._file_column:
            return row.required(column)
        return row.cells.get(column, "")

    def of(self, row: Row) -> list[Who]:
        """Those whom all that the row and its sheet say fits."""
        people = [
            Who(file, person)
            for file, candidates in self._candidates(row).items()
            for person in self._among(row, file, candidates)
        ]
        self._unmatched += [] if people else [row]
        return people

    def note_unmatched(self, notes: list[str]) -> None:
        """Refuse a sheet that has only such rows."""
        if not (self._file_column or self.scope.recordings):
            raise ForNobody(
                f"{self._path} is for nobody in the results, by its name or folder. If it is for "
                "everyone, give it a plain name such as events.csv, or else a `file` column."
            )
        columns = (self._file_column, self._participant_column)
        names = (
            " ".join([*filter(None, map(row.cells.get, columns)), *_named_person(row)])
            for row in self._unmatched
        )
        message = (
            f"{counted(len(self._unmatched), 'row')} for nobody in the results: "
            f"{listed(dict.fromkeys(name or self._path.stem for name in names))}."
        )
        if len(self._unmatched) == self._count:
            if self._participant_column and not self._file_column:
                message += " A `file` column, here or in --participants, says whose a recording is."
            raise ForNobody(f"{self._path} has only {message}")
        notes += [f"{self._path.name} has {message}"] if self._unmatched else []

    def _candidates(self, row: Row) -> dict[str, list[str] | None]:
        """The row's recordings. If it names a participant, each has who they may be in it."""
        roster, name = self._roster, self.participant(row)
        if not self._file_column:
            if not (name := name or self.scope.participant):
                return dict.fromkeys(self.scope.recordings)
            places = roster.participant(name)
            if not places and self.scope.named and len(self._participants[None]) == 1:
                places = {file: roster.unenrolled(file) for file in self.scope.recordings}
            return {file: own for file, own in places.items() if file in self._in_scope}
        if not (file := self._files.get(row.cells[self._file_column])):
            return {}
        if not name or row.given("person"):
            return {file: None}
        if (places := roster.participant(name)) and file in places:
            return {file: places[file]}
        if len(self._participants[file] - {""}) > 1:
            return {file: list(filter(None, [roster.person(file, name)]))}
        return {file: roster.unenrolled(file)}

    def _among(self, row: Row, file: str, candidates: list[str] | None) -> list[str]:
        if name := row.given("person"):
            person = self._roster.person(file, name)
            enrolled = (file, person) in self._roster.participant_of
            contradicted = candidates is not None and person not in candidates and enrolled
            return [person] if person and not contradicted else []
        if candidates is None:
            return self._roster.subjects(file)
        if len(candidates) > 1:
            raise row.error(
                unclear_whom(self.participant(row) or self._path.stem, file, candidates)
            )
        return candidates


class ForNobody(UsageError):
    """A sheet is for nobody in the results."""


def unclear_whom(participant: str, file: str, people: Sequence[str]) -> str:
    return (
        f'"{participant}" may be any of the people in {file}: {listed(people)}. Say which in a '
        "`person` column."
    )


def own_cells(row: Row, but: Collection[str]) -> dict[str, str | None]:
    """Under their headings as written. BIDS writes n/a for no value."""
    return {
        heading.spelled: None if row.cells[name] in ("", "n/a") else row.cells[name]
        for name, heading in row.headings.items()
        if name not in but
    }


def respelled(table: DataFrame, columns: Iterable[str], notes: list[str]) -> DataFrame:
    """With the commonest spelling of values that differ only in case and spacing."""
    table = table.copy()
    for column in columns:
        variants: dict[str, list[str]] = defaultdict(list)
        counts = Counter(value for value in table[column] if isinstance(value, str))
        for value in sorted(counts, key=lambda value: (-counts[value], value.swapcase())):
            variants[folded(value)].append(value)
        usual: dict[str, str] = {}
        for word, spellings in variants.items():
            if len(spellings) > 1:
                one_word = column == "participant" or len(word) >= _SHORTEST_WORD
                usual |= dict.fromkeys(spellings if one_word else [], spellings[0])
                verdict = "are taken for one" if one_word else "differ in case, and are kept apart"
                quoted = " and ".join(f'"{spelling}"' for spelling in spellings)
                notes.append(f"In the column {column}, {quoted} {verdict}.")
        table[column] = table[column].replace(usual) if usual else table[column]
    return table


def _named_person(row: Row) -> list[str]:
    return [f"person {name}" for name in filter(None, [row.given("person")])]
