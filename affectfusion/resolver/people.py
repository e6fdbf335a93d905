"""Whom a sheet's row means: by their name in the results, or as a participant."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from affectfusion.people.names import OFFSCREEN, in_words
from affectfusion.resolver.file_names import FileNames, token_of
from affectfusion.resolver.recordings import Recordings


class Who(NamedTuple):
    file: str
    person: str


class Roster:
    """Who is in which recording.

    Parameters
    ----------
    recordings
        All of a study's.
    people
        For each recording, the names in its `person` column.
    seen
        Those of them whose face was read.
    """

    def __init__(
        self, recordings: Recordings, people: Mapping[str, Sequence[str]], seen: Collection[Who]
    ) -> None:
        self.recordings, self.people, self._seen = recordings, people, seen
        # Someone who was renamed in `review` still answers to their number.
        self.renamed: dict[Who, str] = {}
        self.participant_of: dict[Who, str] = {}
        self._listed: set[Who] = set()
        self._by_participant: dict[str, list[Who]] = defaultdict(list)

    def enrol(self, people: Mapping[Who, str]) -> None:
        """Note who has a row among the participants, with their ID if it has one."""
        self._listed |= people.keys()
        for who, participant in people.items():
            if participant and who not in self.participant_of:
                self.participant_of[who] = participant
                self._by_participant[token_of(participant)].append(who)
        vars(self).pop("file_names", None)

    @cached_property
    def file_names(self) -> FileNames:
        files = {key: {who.file for who in own} for key, own in self._by_participant.items()}
        return FileNames(self.recordings, files)

    def person(self, file: str, name: str) -> str | None:
        """By their name in the results, as `1` or `Person 1`, or as a participant."""
        people = self.people[file]
        if name in people:
            return name
        enrolled = [who.person for who in self._enrolled(name) if who.file == file]
        if len(enrolled) == 1:
            return enrolled[0]
        plain = re.sub(r"(?i)^(person)?[ _]*0*(\d+)([.,]0)?$", r"\2", name)
        plain = self.renamed.get(Who(file, plain), plain).casefold()
        alike = [own for own in people if plain in (own.casefold(), in_words(own).casefold())]
        return alike[0] if len(alike) == 1 else None

    def subjects(self, file: str) -> list[str]:
        """Whom a row is for that names the recording and nobody in it.

        Those are the people who have a row among the participants, or else the faces. A voice off
        screen, such as an interviewer's, is one only where nobody is seen.
        """
        listed = [person for person in self.people[file] if (file, person) in self._listed]
        return listed or self.likely_subjects(file)

    def likely_subjects(self, file: str) -> list[str]:
        """The `subjects` by the results alone."""
        named = [person for person in self.people[file] if not person.startswith(OFFSCREEN)]
        seen = [person for person in named if (file, person) in self._seen]
        return seen or named or list(self.people[file])

    def knows(self, name: str) -> bool:
        """Whether it is a participant's ID or a recording's name. A number might be anything."""
        known = self._enrolled(name) or self.file_names.is_a_recording(name)
        return bool(known) and not token_of(name).isdecimal()

    def participant(self, name: str) -> dict[str, list[str]]:
        """A participant's recordings, each with who they may be in it. Without a row among the
        participants, they are known by a name from `review`, or by the recordings' names."""
        places = defaultdict(list)
        for who in self._enrolled(name) or self._by_given_name.get(token_of(name), []):
            places[who.file].append(who.person)
        if not places:
            for file in self.file_names.of_participant(name):
                places[file] = self.unenrolled(file)
        return {file: people for file, people in places.items() if people}

    def unenrolled(self, file: str) -> list[str]:
        """Its subjects who have no participant's ID."""
        return [name for name in self.subjects(file) if (file, name) not in self.participant_of]

    def _enrolled(self, name: str) -> list[Who]:
        """A spreadsheet makes 7 of 007, so that fits too, unless someone is called so."""
        alike = self._by_participant.get(token_of(name), [])
        exact = [who for who in alike if self.participant_of[who].casefold() == name.casefold()]
        unmistakable = len({self.participant_of[who] for who in alike}) == 1
        return exact or (alike if unmistakable else [])

    @cached_property
    def _by_given_name(self) -> dict[str, list[Who]]:
        index = defaultdict(list)
        for file, people in self.people.items():
            for person in people:
                if in_words(person) == person:
                    index[token_of(person)].append(Who(file, person))
        return index
