"""One set of people for all coders, each of whom may have merged and renamed them in `review`."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from affectfusion.people.names import name_order
from affectfusion.results.corrections import Correction, Times
from affectfusion.results.reach import ByFile
from affectfusion.results.renaming import Renaming


class Consensus:
    """A merge by any coder holds for all, and so does a row that any gave to someone else.

    Where coders contradict each other, a note says so, and only the `applied` corrections count.
    Only those give names, too, since each coder has names of their own.
    """

    def __init__(self, applied: ByFile, coders: Sequence[ByFile], notes: list[str]) -> None:
        self._applied = {file: Renaming(own) for file, own in applied.items()}
        # By recording, and then by a person as scored, with the times of one of their rows or None.
        self._names: dict[str, dict[tuple[str, Times | None], str]] = defaultdict(dict)
        for file in dict.fromkeys(file for table in (applied, *coders) for file in table if file):
            tables = [table.get(file, ()) for table in (applied, *coders)]
            self._merge(file, tables, notes)
            self._give_rows(file, tables, notes)

    def of_row(self, file: str, person: str, scored: Times | None = None) -> str:
        """Whose a row is, by its `person` and times as it was scored."""
        names = self._names.get(file, {})
        return names.get((person, scored)) or names.get((person, None), person)

    def of_name(self, file: str, name: str) -> str:
        """Who someone is, by their name under the applied corrections."""
        applied = self._applied.get(file, Renaming([]))
        people = (person for person, scored in self._names.get(file, {}) if not scored)
        return next((self.of_row(file, p) for p in people if applied.of_person(p) == name), name)

    def corrections(self) -> ByFile:
        """Those that give the model's rows these names, and change nothing else."""
        return {
            file: [
                Correction(Path(file), person, scored, scored, name=name)
                for (person, scored), name in names.items()
            ]
            for file, names in self._names.items()
            if names
        }

    def _merge(self, file: str, tables: Sequence[Sequence[Correction]], notes: list[str]) -> None:
        groups = [group for table in tables for group in _merged_people(table).values()]
        applied = self._applied.get(file, Renaming([]))
        for union in _unions(groups):
            people = sorted(union, key=name_order)
            names = {applied.of_person(person) for person in people}
            given = sorted(names - set(people))
            if union in groups and len(given) <= 1:
                name = given[0] if given else min(names, key=name_order)
                self._names[file] |= {(person, None): name for person in people}
            else:
                notes.append(
                    f"The coders' merges of the people {', '.join(people)} of {file} conflict, so "
                    "those are compared apart."
                )
                self._names[file] |= {(p, None): applied.of_person(p) for p in people}

    def _give_rows(
        self, file: str, tables: Sequence[Sequence[Correction]], notes: list[str]
    ) -> None:
        owners: dict[tuple[str, Times], list[str]] = defaultdict(list)
        for table in tables:
            renaming, groups = Renaming(table), _merged_people(table)
            for correction in table:
                if correction.scored and correction.called:
                    name = renaming.of_row(correction)
                    scored_as = min(groups[name], key=name_order) if name in groups else name
                    owners[correction.person, correction.scored].append(
                        self.of_row(file, scored_as)
                    )
        for (person, scored), names in owners.items():
            if len(set(names)) == 1:
                self._names[file][person, scored] = names[0]
            else:
                notes.append(
                    f"The corrections conflict over whose the row of person {person} at "
                    f"{scored[0]:g} s in {file} is, so it stays as it was scored."
                )


def _merged_people(corrections: Sequence[Correction]) -> dict[str, set[str]]:
    """For each name that a table gives, the people as scored who have it."""
    renaming, groups = Renaming(corrections), defaultdict(set)
    for correction in corrections:
        if not correction.scored and correction.called:
            for person in filter(None, (correction.person, correction.same_as)):
                groups[renaming.of_person(person)].add(person)
    return dict(groups)


def _unions(groups: Iterable[set[str]]) -> list[set[str]]:
    """The groups, joined wherever they share a member."""
    unions: list[set[str]] = []
    for group in groups:
        touched = [union for union in unions if union & group]
        unions = [*(union for union in unions if not union & group), group.union(*touched)]
    return unions
