"""Turning an edit that the page asks for into one recording's new list of corrections."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from pydantic import BaseModel, ConfigDict, Field

from affectfusion.core.errors import UsageError
from affectfusion.people.names import person_display_name
from affectfusion.results.correction_applying import apply_to_rows
from affectfusion.results.correction_matching import corrections_by_row
from affectfusion.results.correction_names import Renaming
from affectfusion.results.correction_table import Anchor, Correction, Times, rounded_times
from affectfusion.results.prediction import Prediction

# An edit cannot make a segment shorter than this, in seconds.
_MIN_SEGMENT_S = 0.1
# Two segments share a boundary if their edges are at most this far apart, in seconds.
_SHARED_BOUNDARY_S = 0.02


class Edit(BaseModel):
    """A change to one row, as the page sends it.

    Only the first that is given of `label`, `unusable`, `person`, `revert` and the times applies.

    Attributes
    ----------
    row
        The row's index within its recording.
    label
        The row's new label.
    unusable
        Whether the row is excluded, so that it has no result.
    start, end
        The row's new times, in seconds.
    person
        The person to assign the row to. With `everywhere`, a name in use merges the two people.
    everywhere
        Whether `person` applies to all the rows of this row's person.
    revert
        Whether to put the row back as it was scored.
    """

    model_config = ConfigDict(allow_inf_nan=False, extra="forbid")

    row: int = Field(ge=0)
    label: str | None = None
    unusable: bool | None = None
    start: float | None = None
    end: float | None = None
    person: str | None = Field(None, max_length=80)
    everywhere: bool = False
    revert: bool = False


class _Neighbour(NamedTuple):
    """Another row of the same person, with its corrected times."""

    row_index: int
    start_s: float
    end_s: float


def by_target(corrections: Iterable[Correction]) -> dict[tuple[str, Times | None], Correction]:
    """Key corrections by what they correct: the person, and the row's times as it was scored."""
    return {(correction.person, correction.scored): correction for correction in corrections}


@dataclass(frozen=True)
class EditedRecording:
    """One recording's rows, together with the corrections that have been made to them so far.

    Attributes
    ----------
    path
        The recording's file.
    scored_rows
        The rows as the model gave them.
    labels
        The labels that a row may be given.
    duration_s
        The end of the last row, in seconds. It is 0 for a picture.
    default_audio
        Whether the voices were scored from the recording's default audio stream, rather than from
        another file, stream or single channel.
    corrections
        The stored corrections that fit these rows.
    """

    path: Path
    scored_rows: Sequence[Prediction]
    labels: Sequence[str]
    duration_s: float
    default_audio: bool
    corrections: Sequence[Correction]

    @cached_property
    def edited_rows(self) -> list[Prediction]:
        """The rows with their corrections, in the order of `scored_rows`. They may overlap."""
        return apply_to_rows(self.scored_rows, self.corrections, self.labels)

    @cached_property
    def row_corrections(self) -> dict[int, Correction]:
        """The correction of each row that has one, by the row's index."""
        return corrections_by_row(self.scored_rows, self.corrections)

    @property
    def checked_rows(self) -> set[int]:
        """The indices of the rows that the user has labelled or marked as unusable."""
        return {
            index
            for index, correction in self.row_corrections.items()
            if correction.label or correction.unusable
        }

    def corrections_after(self, edit: Edit, *, blind: bool) -> list[Correction]:
        """Work out all of the recording's corrections as they are after an edit.

        Parameters
        ----------
        edit
            The change to make.
        blind
            Whether the model's labels were hidden from the user. It is stored with a label.

        Raises
        ------
        UsageError
            If the row or the label does not exist, or the new times or name are not allowed.
        """
        if edit.row >= len(self.scored_rows) or edit.label not in (None, *self.labels):
            raise UsageError("these results have no such row or label. Reload the page.")
        updated = by_target([*self.corrections, *self._changed_corrections(edit, blind)])
        non_empty = [correction for correction in updated.values() if correction.has_edits]
        # A correction that changes nothing is dropped, unless one for a longer interval covers its
        # row. The empty one then takes precedence, and so keeps the row as it was scored.
        covered = by_target(corrections_by_row(self.scored_rows, non_empty).values())
        return [
            correction
            for target, correction in updated.items()
            if correction.has_edits or target in covered
        ]

    def _changed_corrections(self, edit: Edit, blind: bool) -> Iterator[Correction]:
        """Yield the corrections that an edit adds or replaces."""
        correction = self._correction_of(edit.row)
        if edit.label:
            yield replace(correction, label=edit.label, unusable=False, blind=blind)
        elif edit.unusable is not None:
            yield replace(correction, unusable=edit.unusable, blind=blind)
        elif edit.person is not None:
            yield from self._rename(edit.row, self._parse_name(edit.person), edit.everywhere)
        elif edit.revert:
            *neighbour_corrections, moved_back = self._move(
                edit.row, *rounded_times(self.scored_rows[edit.row])
            )
            yield from neighbour_corrections
            yield replace(moved_back, label="", unusable=False, name="", same_as="")
        else:
            yield from self._move(edit.row, edit.start, edit.end)

    def _correction_of(self, index: int) -> Correction:
        """Return a row's correction, or an empty one, with the row's times and box as its anchor.

        The anchor finds the person again if the recording is scored anew and people are renumbered.
        """
        row = self.scored_rows[index]
        times = rounded_times(row)
        empty = Correction(self.path, row.person or "", times, times)
        return replace(
            self.row_corrections.get(index, empty),
            path=self.path,
            anchor=Anchor(times, row.box),
            heard=bool(row.voice_label) and self.default_audio,
        )

    def _move(self, index: int, start_s: float | None, end_s: float | None) -> Iterator[Correction]:
        """Yield the corrections that move a row's edges: its neighbours' first, and its own last.

        A neighbour that touches the row goes on sharing the boundary. A neighbour that is in the
        way is shortened, down to `_MIN_SEGMENT_S`. An edge that is None stays where it is.
        """
        old_start_s, old_end_s = rounded_times(self.edited_rows[index])
        if not self.duration_s:
            if (start_s, end_s) not in ((None, None), (old_start_s, old_end_s)):
                raise UsageError("a picture has no times.")
            yield self._correction_of(index)
            return

        before, after = self._neighbours(index)
        earliest_s = min(before.start_s + _MIN_SEGMENT_S, old_start_s) if before else 0.0
        latest_s = max(after.end_s - _MIN_SEGMENT_S if after else self.duration_s, old_end_s)
        start_s = old_start_s if start_s is None else round(max(start_s, earliest_s), 3)
        end_s = old_end_s if end_s is None else round(min(end_s, latest_s), 3)
        if end_s - start_s < min(_MIN_SEGMENT_S, old_end_s - old_start_s) - 1e-6:
            raise UsageError(f"a segment must end at least {_MIN_SEGMENT_S} s after it starts.")

        start_moved, end_moved = start_s != old_start_s, end_s != old_end_s
        if before and start_moved and before.end_s > min(start_s, old_start_s - _SHARED_BOUNDARY_S):
            yield replace(self._correction_of(before.row_index), span=(before.start_s, start_s))
        if after and end_moved and after.start_s < max(end_s, old_end_s + _SHARED_BOUNDARY_S):
            yield replace(self._correction_of(after.row_index), span=(end_s, after.end_s))
        yield replace(self._correction_of(index), span=(start_s, end_s))

    def _neighbours(self, index: int) -> tuple[_Neighbour | None, _Neighbour | None]:
        """Find the same person's nearest rows before and after a row.

        Rows that overlap it, as those from `--segments` may, are ignored.
        """
        person = self.edited_rows[index].person
        start_s, end_s = rounded_times(self.edited_rows[index])
        others = [
            _Neighbour(other_index, *rounded_times(row))
            for other_index, row in enumerate(self.edited_rows)
            if row.person == person and other_index != index
        ]
        earlier = [other for other in others if other.end_s <= start_s + _SHARED_BOUNDARY_S]
        later = [other for other in others if other.start_s >= end_s - _SHARED_BOUNDARY_S]
        return (
            max(earlier, key=lambda other: (other.end_s, other.start_s), default=None),
            min(later, key=lambda other: (other.start_s, other.end_s), default=None),
        )

    def _parse_name(self, typed: str) -> str:
        """Normalise a typed name, or raise `UsageError` if it is empty, unprintable or "NA".

        If it matches an existing person's name or display name, ignoring case, that person's name
        is returned: "person 2" gives "2".
        """
        name = " ".join(normalize("NFC", typed).split())
        if not name.isprintable() or name in ("", "NA"):
            raise UsageError("that cannot be a name: it is empty, or what R takes for empty.")
        names_in_use = {}
        for person in [*self._scored_people(), *(row.person or "" for row in self.edited_rows)]:
            names_in_use[person.casefold()] = person
            names_in_use[person_display_name(person).casefold()] = person
        return names_in_use.get(name.casefold(), name)

    def _rename(self, index: int, name: str, everywhere: bool) -> Iterator[Correction]:
        """Yield the corrections that give a row, or all its person's rows, to `name`."""
        scored_people = self._scored_people()

        def with_name(correction: Correction, default_name: str) -> Correction:
            """Store `name` as a merge (`same_as`) or a new name, unless it is `default_name`."""
            if name == default_name:
                return replace(correction, name="", same_as="")
            if name in scored_people:
                return replace(correction, name="", same_as=name)
            return replace(correction, name=name, same_as="")

        renaming = Renaming(self.corrections)
        if not everywhere:
            correction = self._correction_of(index)
            yield with_name(correction, renaming.person_name(correction.person))
            return

        old_name = self.edited_rows[index].person
        stored = by_target(self.corrections)
        for person in scored_people:
            if renaming.person_name(person) == old_name:
                yield with_name(stored.get((person, None), Correction(self.path, person)), person)
        # Single rows that were given to this person follow them to the new name.
        for correction in self.corrections:
            if (
                correction.scored
                and correction.new_name
                and renaming.row_owner(correction) == old_name
            ):
                yield with_name(correction, "")

    def _scored_people(self) -> list[str]:
        """List the people under the results' names, in the order in which they first appear."""
        return list(dict.fromkeys(row.person or "" for row in self.scored_rows))
