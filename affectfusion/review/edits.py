"""What the page can ask for, as changes to one recording's corrections."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from unicodedata import normalize

from pydantic import BaseModel, ConfigDict, Field

from affectfusion.core.errors import UsageError
from affectfusion.people.names import in_words
from affectfusion.results.correcting import corrected_rows
from affectfusion.results.corrections import Anchor, Correction, times_of
from affectfusion.results.prediction import Prediction
from affectfusion.results.reach import reached
from affectfusion.results.renaming import Renaming

_SHORTEST_S, _TOUCHING_S = 0.1, 0.02


class Edit(BaseModel):
    """Of one `row`. With `everywhere`, its `person` is the new name of all that person's rows."""

    model_config = ConfigDict(allow_inf_nan=False, extra="forbid")

    row: int = Field(ge=0)
    label: str | None = None
    unusable: bool | None = None
    start: float | None = None
    end: float | None = None
    person: str | None = Field(None, max_length=80)
    everywhere: bool = False
    revert: bool = False


@dataclass(frozen=True)
class Draft:
    """A recording's `rows` as scored, and its `corrections` so far. Its voices are in its
    `usual_sound` unless they were scored from another file, track or channel."""

    path: Path
    rows: Sequence[Prediction]
    labels: Sequence[str]
    seconds: float
    usual_sound: bool
    corrections: Sequence[Correction]

    @cached_property
    def shown(self) -> list[Prediction]:
        return corrected_rows(self.rows, self.corrections, self.labels)

    @cached_property
    def reached(self) -> dict[int, Correction]:
        return reached(self.rows, self.corrections)

    def after(self, edit: Edit, *, blind: bool) -> list[Correction]:
        if edit.row >= len(self.rows) or edit.label not in (None, *self.labels):
            raise UsageError("these results have no such row or label. Reload the page.")
        new = {(one.person, one.scored): one for one in self._changes(edit, blind)}
        every = {(one.person, one.scored): one for one in self.corrections} | new
        kept = [one for one in every.values() if one.says_something]
        # An empty correction stays where it keeps a wider one off its row.
        under = {(one.person, one.scored) for one in reached(self.rows, kept).values()}
        return [one for key, one in every.items() if one.says_something or key in under]

    def _changes(self, edit: Edit, blind: bool) -> Iterator[Correction]:
        own = self._of(edit.row)
        if edit.label:
            yield replace(own, label=edit.label, unusable=False, blind=blind)
        elif edit.unusable is not None:
            yield replace(own, unusable=edit.unusable, blind=blind)
        elif edit.person is not None:
            yield from self._renamed(edit.row, edit.person, edit.everywhere)
        elif edit.revert:
            *others, own = self._moved(edit.row, *times_of(self.rows[edit.row]))
            yield from (*others, replace(own, label="", unusable=False, name="", same_as=""))
        else:
            yield from self._moved(edit.row, edit.start, edit.end)

    def _of(self, index: int) -> Correction:
        row, times = self.rows[index], times_of(self.rows[index])
        own = self.reached.get(index) or Correction(self.path, row.person or "", times, times)
        heard = bool(row.voice_label) and self.usual_sound
        return replace(own, path=self.path, anchor=Anchor(times, row.box), heard=heard)

    def _moved(self, index: int, start: float | None, end: float | None) -> Iterator[Correction]:
        """The row's own correction comes last. A neighbour that touches it shares the boundary, and
        one that is in the way yields all but its last moment."""
        person, old = self.shown[index].person, times_of(self.shown[index])
        if not self.seconds:
            if (start, end) not in ((None, None), old):
                raise UsageError("a picture has no times.")
            yield self._of(index)
            return
        # A row that overlaps this one, as the user's own intervals may, shares no boundary with it.
        theirs = {
            other: times_of(row)
            for other, row in enumerate(self.shown)
            if row.person == person and other != index
        }
        earlier = [other for other, times in theirs.items() if times[1] <= old[0] + _TOUCHING_S]
        later = [other for other, times in theirs.items() if times[0] >= old[1] - _TOUCHING_S]
        previous = max(earlier, key=lambda other: theirs[other][::-1], default=-1)
        following = min(later, key=theirs.__getitem__, default=-1)
        before, after = theirs.get(previous), theirs.get(following)
        earliest = min(before[0] + _SHORTEST_S, old[0]) if before else 0.0
        latest = max(after[1] - _SHORTEST_S if after else self.seconds, old[1])
        start = old[0] if start is None else round(max(start, earliest), 3)
        end = old[1] if end is None else round(min(end, latest), 3)
        if end - start < min(_SHORTEST_S, old[1] - old[0]) - 1e-6:
            raise UsageError(f"a segment must end at least {_SHORTEST_S} s after it starts.")
        if before and start != old[0] and before[1] > min(start, old[0] - _TOUCHING_S):
            yield replace(self._of(previous), span=(before[0], start))
        if after and end != old[1] and after[0] < max(end, old[1] + _TOUCHING_S):
            yield replace(self._of(following), span=(end, after[1]))
        yield replace(self._of(index), span=(start, end))

    def _renamed(self, index: int, typed: str, everywhere: bool) -> Iterator[Correction]:
        """To give someone another's name is to merge the two."""
        name = " ".join(normalize("NFC", typed).split())
        if not name.isprintable() or name in ("", "NA"):
            raise UsageError("that cannot be a name: it is empty, or what R takes for empty.")
        scored = dict.fromkeys(row.person or "" for row in self.rows)
        known = [*scored, *(row.person or "" for row in self.shown)]
        spellings = {way(one).casefold(): one for one in known for way in (str, in_words)}
        name = spellings.get(name.casefold(), name)
        people = {one.person: one for one in self.corrections if not one.scored}

        def called(one: Correction, otherwise: str) -> Correction:
            new = "" if name == otherwise else name
            return replace(one, name=new * (name not in scored), same_as=new * (name in scored))

        renaming = Renaming(self.corrections)
        usual = renaming.of_person
        if not everywhere:
            yield called(own := self._of(index), usual(own.person))
            return
        old = self.shown[index].person
        for person in (person for person in scored if usual(person) == old):
            yield called(people.get(person) or Correction(self.path, person), person)
        yield from (
            called(one, "")
            for one in self.corrections
            if one.scored and one.called and renaming.of_row(one) == old
        )
