"""Reconcile the people of several coders, who may each have merged and renamed them in `review`.

Inter-rater reliability compares labels person by person, so all coders and the model need one set
of people. A *scored name* is a person's name in the results before any correction.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

from affectfusion.people.names import person_sort_key
from affectfusion.results.correction_matching import CorrectionsByFile
from affectfusion.results.correction_names import Renaming
from affectfusion.results.correction_table import Correction, Times

# The corrections that one table has for one recording.
_Table = Sequence[Correction]


class Consensus:
    """The names under which the coders and the model are compared.

    If any coder merged two people, or reassigned a row to another person, that change is made for
    all coders and the model. Where merges contradict each other, only the applied corrections
    count. A row that coders reassigned to different people stays with its scored person.

    Parameters
    ----------
    applied
        The corrections that the study applies to its results. Only these give people new names,
        since different coders may choose different names for one person.
    coders
        Each coder's table from `review`.
    notes
        Receives a note for each contradiction.
    """

    def __init__(
        self, applied: CorrectionsByFile, coders: Sequence[CorrectionsByFile], notes: list[str]
    ) -> None:
        self._applied = {file: Renaming(corrections) for file, corrections in applied.items()}
        # For each recording, the consensus name by the scored name and the scored times of one row.
        # In place of the times, None stands for all of that person's rows.
        self._names: dict[str, dict[tuple[str, Times | None], str]] = defaultdict(dict)
        sources = [applied, *coders]
        for file in dict.fromkeys(chain.from_iterable(sources)):
            if file:  # Corrections under "" are for recordings that the study lacks.
                tables = [source.get(file, ()) for source in sources]
                self._merge_people(file, tables, notes)
                self._reassign_rows(file, tables, notes)

    def name_for_row(self, file: str, person: str, scored: Times | None = None) -> str:
        """Find the consensus name of a row's person.

        Parameters
        ----------
        file, person
            The recording, and the person's scored name.
        scored
            The row's start and end as it was scored. Without them, the person as a whole is meant.
        """
        names = self._names.get(file, {})
        return names.get((person, scored)) or names.get((person, None), person)

    def name_for_person(self, file: str, name: str) -> str:
        """Find the consensus name of the person who has `name` under the applied corrections."""
        applied = self._applied_renaming(file)
        for person, scored in self._names.get(file, {}):
            if not scored and applied.person_name(person) == name:
                return self.name_for_row(file, person)
        return name

    def to_corrections(self) -> CorrectionsByFile:
        """Make corrections that give the scored rows the consensus names, and change no more."""
        return {
            file: [
                Correction(Path(file), person, scored, scored, name=name)
                for (person, scored), name in names.items()
            ]
            for file, names in self._names.items()
            if names
        }

    def _applied_renaming(self, file: str) -> Renaming:
        return self._applied.get(file, Renaming([]))

    def _merge_people(self, file: str, tables: Sequence[_Table], notes: list[str]) -> None:
        """Give one name to each group of people whom any table merges."""
        groups = list(chain.from_iterable(_group_by_new_name(table).values() for table in tables))
        applied = self._applied_renaming(file)
        for component in _connected_components(groups):
            people = sorted(component, key=person_sort_key)
            applied_names = {applied.person_name(person) for person in people}
            new_names = applied_names - component
            # The merges conflict if no single table merges all these people, or if the applied
            # corrections give them several new names.
            if component in groups and len(new_names) <= 1:
                name = min(new_names or applied_names, key=person_sort_key)
                self._names[file] |= {(person, None): name for person in people}
            else:
                notes.append(
                    f"The coders' merges of the people {', '.join(people)} of {file} conflict, so "
                    "those are compared apart."
                )
                for person in people:
                    self._names[file][person, None] = applied.person_name(person)

    def _reassign_rows(self, file: str, tables: Sequence[_Table], notes: list[str]) -> None:
        """Move each single row that a table gives to someone else, unless the tables disagree."""
        proposals: dict[tuple[str, Times], list[str]] = defaultdict(list)
        for table in tables:
            renaming, groups = Renaming(table), _group_by_new_name(table)
            for correction in table:
                if correction.scored and correction.new_name:
                    # The coder's own name for the recipient is traced back to a scored name.
                    name = renaming.row_owner(correction)
                    scored_name = min(groups[name], key=person_sort_key) if name in groups else name
                    recipient = self.name_for_row(file, scored_name)
                    proposals[correction.person, correction.scored].append(recipient)
        for (person, scored), recipients in proposals.items():
            if len(set(recipients)) == 1:
                self._names[file][person, scored] = recipients[0]
            else:
                start_s, _ = scored
                notes.append(
                    f"The corrections conflict over whose the row of person {person} at "
                    f"{start_s:g} s in {file} is, so it stays as it was scored."
                )


def _group_by_new_name(table: _Table) -> dict[str, set[str]]:
    """Group scored names by their new name, ignoring the corrections of single rows."""
    renaming, groups = Renaming(table), defaultdict(set)
    for correction in table:
        if not correction.scored and correction.new_name:
            for person in (correction.person, correction.same_as):
                if person:
                    groups[renaming.person_name(person)].add(person)
    return dict(groups)


def _connected_components(groups: Iterable[set[str]]) -> list[set[str]]:
    """Join the groups wherever they share a member."""
    components: list[set[str]] = []
    for group in groups:
        overlapping = [component for component in components if component & group]
        components = [component for component in components if not component & group]
        components.append(group.union(*overlapping))
    return components
