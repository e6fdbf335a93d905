"""Match a name or a participant ID to the people in a study's results.

A *person* is a value of the results' `person` column within one recording. A *participant* is an ID
from the user's sheets, and may be a person in several recordings. A recording's *subjects* are the
people to whom a sheet's row applies if it names only the recording.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from affectfusion.people.names import OFFSCREEN, person_display_name
from affectfusion.resolver.file_names import FileNameMatcher
from affectfusion.resolver.recordings import RecordingIndex
from affectfusion.resolver.tokens import normalise_token

# The spellings of a face's number, such as `Person 1`, `person_01` and a spreadsheet's `1.0`.
_FACE_NUMBER = re.compile(r"(?i)^(?:person)?[ _]*0*(?P<number>\d+)(?:[.,]0)?$")


class PersonKey(NamedTuple):
    """One person in one recording, by the results' `file` and `person` columns."""

    file: str
    person: str


class Roster:
    """The people in each recording of a study, and which participants they are.

    Parameters
    ----------
    recordings
        All recordings of the study.
    people
        For each recording's name, the values of its `person` column.
    with_face
        Those people whose face was scored.

    Attributes
    ----------
    renamed
        The new name of each person who was renamed in `review`, so that a sheet may still call them
        by their number. The caller fills it.
    participant_ids
        The participant ID of each person who has one.
    """

    def __init__(
        self,
        recordings: RecordingIndex,
        people: Mapping[str, Sequence[str]],
        with_face: Collection[PersonKey],
    ) -> None:
        self.recordings = recordings
        self.people = people
        self.renamed: dict[PersonKey, str] = {}
        self.participant_ids: dict[PersonKey, str] = {}
        self._with_face = with_face
        self._in_participants_sheet: set[PersonKey] = set()
        self._by_id_token: dict[str, list[PersonKey]] = defaultdict(list)

    def add_participants(self, ids: Mapping[PersonKey, str]) -> None:
        """Register the people who have a row in a participants sheet, each with their ID or ""."""
        self._in_participants_sheet |= ids.keys()
        for who, participant in ids.items():
            if participant and who not in self.participant_ids:
                self.participant_ids[who] = participant
                self._by_id_token[normalise_token(participant)].append(who)
        # The cached matcher does not know the new IDs, so it is rebuilt on its next use.
        vars(self).pop("file_name_matcher", None)

    @cached_property
    def file_name_matcher(self) -> FileNameMatcher:
        """The matcher of file names to this study's recordings and participants."""
        files_by_id = {
            token: {who.file for who in people} for token, people in self._by_id_token.items()
        }
        return FileNameMatcher(self.recordings, files_by_id)

    def match_person(self, file: str, name: str) -> str | None:
        """Find the person whom a name means in one recording. None unless exactly one matches.

        The name is tried as it stands in the results, then as a participant ID, and then in other
        spellings: `Person 1`, `01` and `1.0` match person `1`, even after `review` has renamed
        them, and `Voice 1` matches `offscreen`.
        """
        people = self.people[file]
        if name in people:
            return name
        by_id = [who.person for who in self._people_with_id(name) if who.file == file]
        if len(by_id) == 1:
            return by_id[0]
        short_name = _FACE_NUMBER.sub(r"\g<number>", name)
        wanted = self.renamed.get(PersonKey(file, short_name), short_name).casefold()
        matches = [
            person
            for person in people
            if wanted in (person.casefold(), person_display_name(person).casefold())
        ]
        return matches[0] if len(matches) == 1 else None

    def match_participant(self, name: str) -> dict[str, list[str]]:
        """Find a participant's recordings, and in each the people who may be that participant.

        The first of these that matches decides: an ID from a participants sheet; a person's name in
        the results, such as one given in `review`; an ID in the recordings' own names.
        """
        candidates = defaultdict(list)
        for who in self._people_with_id(name) or self._by_given_name.get(normalise_token(name), []):
            candidates[who.file].append(who.person)
        if not candidates:
            for file in self.file_name_matcher.match_participant(name):
                candidates[file] = self.subjects_without_id(file)
        return {file: people for file, people in candidates.items() if people}

    def is_known_name(self, name: str) -> bool:
        """Tell whether a name is a participant's ID or a recording's name.

        A bare number never counts, since it might be anything.
        """
        is_known = self._people_with_id(name) or self.file_name_matcher.is_recording_name(name)
        return bool(is_known) and not normalise_token(name).isdecimal()

    def subjects(self, file: str) -> list[str]:
        """List the people whom a row is for if it names a recording but nobody in it.

        They are those who have a row in a participants sheet, or else the `default_subjects`.
        """
        in_sheet = [
            person for person in self.people[file] if (file, person) in self._in_participants_sheet
        ]
        return in_sheet or self.default_subjects(file)

    def default_subjects(self, file: str) -> list[str]:
        """List a recording's subjects by the results alone, which are usually its faces.

        Without faces they are the people whose name does not begin with `offscreen`, such as
        channels and named speakers. An `offscreen` voice, which may be an interviewer, is a subject
        only where there is nobody else.
        """
        named = [person for person in self.people[file] if not person.startswith(OFFSCREEN)]
        faces = [person for person in named if (file, person) in self._with_face]
        return faces or named or list(self.people[file])

    def subjects_without_id(self, file: str) -> list[str]:
        """List a recording's subjects who have no participant ID."""
        return [name for name in self.subjects(file) if (file, name) not in self.participant_ids]

    def _people_with_id(self, name: str) -> list[PersonKey]:
        """Find the people with a participant ID.

        Spreadsheets turn `007` into `7`, so `7` matches it too, unless several IDs give that token.
        """
        candidates = self._by_id_token.get(normalise_token(name), [])
        exact = [
            who for who in candidates if self.participant_ids[who].casefold() == name.casefold()
        ]
        is_unambiguous = len({self.participant_ids[who] for who in candidates}) == 1
        return exact or (candidates if is_unambiguous else [])

    @cached_property
    def _by_given_name(self) -> dict[str, list[PersonKey]]:
        """The people with a name that a user chose (not `1` or `offscreen`), by normalised name."""
        index = defaultdict(list)
        for file, people in self.people.items():
            for person in people:
                if person_display_name(person) == person:
                    index[normalise_token(person)].append(PersonKey(file, person))
        return index
