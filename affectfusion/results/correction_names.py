"""Working out what each person is called once corrections have named and merged people."""

from collections.abc import Sequence

from affectfusion.results.correction_table import Correction


class Renaming:
    """Maps one recording's people to their names after its corrections.

    A person whose `same_as` is another takes that one's final name, along a chain of any length.
    If 3 is the same as 2, 2 is the same as 1, and 1 is named "Ann", all three become "Ann".

    Attributes
    ----------
    circular
        The corrections whose chain never ends, as when 1 is the same as 2 and 2 the same as 1. Each
        is followed for one step only, so such people exchange their names.
    """

    def __init__(self, corrections: Sequence[Correction]) -> None:
        self._by_person = {
            correction.person: correction
            for correction in corrections
            if not correction.scored and correction.new_name
        }
        self.circular = [
            correction
            for correction in self._by_person.values()
            if self._end_of_chain(correction) is None
        ]

    def person_name(self, person: str) -> str:
        """Return the new name of a person of the results, or the old one if it is unchanged."""
        correction = self._by_person.get(person)
        return self._final_name(correction) if correction else person

    def row_owner(self, correction: Correction) -> str:
        """Return the name of the person who gets the row that has this correction."""
        if correction.new_name:
            return self._final_name(correction)
        return self.person_name(correction.person)

    def _final_name(self, correction: Correction) -> str:
        # A row may be given back to its first person, although that person is merged into another.
        if correction.new_name == correction.person:
            return correction.new_name
        return (self._end_of_chain(correction) or correction).new_name

    def _end_of_chain(self, correction: Correction) -> Correction | None:
        """Follow `same_as` to the last correction, or return None if it leads into a cycle."""
        for _ in range(len(self._by_person) + 1):
            if correction.name or correction.same_as not in self._by_person:
                return correction
            correction = self._by_person[correction.same_as]
        return None
