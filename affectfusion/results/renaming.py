"""What people are called once corrections have named and merged them."""

from collections.abc import Sequence

from affectfusion.results.corrections import Correction


class Renaming:
    """One recording's. Someone who is the `same_as` another takes whatever that one is called.

    `circular` are the corrections by which people are each said to be the next. They exchange
    their names.
    """

    def __init__(self, corrections: Sequence[Correction]) -> None:
        self._by_person = {one.person: one for one in corrections if not one.scored and one.called}
        self.circular = [one for one in self._by_person.values() if self._end_of(one) is None]

    def of_person(self, person: str) -> str:
        correction = self._by_person.get(person)
        return self._called(correction) if correction else person

    def of_row(self, correction: Correction) -> str:
        """Whose the row is that has this correction."""
        return self._called(correction) if correction.called else self.of_person(correction.person)

    def _called(self, correction: Correction) -> str:
        # A row may be given back to the person it came from, who is merged into another.
        taken_back = correction.called == correction.person
        return correction.called if taken_back else (self._end_of(correction) or correction).called

    def _end_of(self, correction: Correction) -> Correction | None:
        """The last in the chain of `same_as`; None if it has no end."""
        for _ in range(len(self._by_person) + 1):
            if correction.name or correction.same_as not in self._by_person:
                return correction
            correction = self._by_person[correction.same_as]
        return None
