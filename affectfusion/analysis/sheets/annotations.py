"""Whom an ELAN or TextGrid file, and each of its tiers, is for."""

import re
from collections.abc import Sequence
from pathlib import Path

from affectfusion.analysis.sheets.rows import ForNobody
from affectfusion.core.errors import UsageError
from affectfusion.core.headers import CODER_WORDS
from affectfusion.core.notices import listed
from affectfusion.people.names import OFFSCREEN, face_number
from affectfusion.resolver.people import Roster
from affectfusion.results.tiers import Tier, linked_recordings

_A_CODER = re.compile(rf"(?i)({'|'.join(CODER_WORDS)})\W*\w+")
_A_PERSON = re.compile(r"(?i)(?<![^\W_])person[ _]*\d+")


def recordings_annotated(path: Path, roster: Roster) -> dict[str, str]:
    """Those that the file links, or else the one that it is named after. Each has the name of the
    linked file whose clock holds for it."""
    if linked := linked_recordings(path, roster.recordings):
        return linked
    file = recording_of(path, roster)
    return {file: Path(file).name}


def recording_of(path: Path, roster: Roster) -> str:
    """The one recording that a file without a `file` column is for."""
    scope = roster.file_names.scope(path)
    if len(scope.recordings) == 1:
        return scope.recordings[0]
    advice = f"as talk-coder1{path.suffix} is after talk.mp4, or give a table a `file` column."
    if not scope.recordings:
        raise ForNobody(f"{path} is named after a recording that the results lack.")
    if not scope.named:
        raise ForNobody(
            f"{path} does not say which recording it is for. Name it after that, {advice}"
        )
    raise UsageError(f"{path} fits {listed(scope.recordings)}. Name it after one, {advice}")


def tier_people(
    tiers: Sequence[Tier], roster: Roster, file: str, *, by_words: bool
) -> list[list[str] | None]:
    """For each tier the person whom it names: None if it names nobody, and an empty list if the one
    whom it names is not in the recording.

    A tier names someone by its participant or its name. With `by_words`, a word of its name will
    do, as in `emotion_2`.
    """
    participants, subjects = {tier.participant for tier in tiers} - {""}, roster.subjects(file)

    def people(tier: Tier) -> list[str] | None:
        name = _A_CODER.sub("", f"{tier.root} {tier.name}")  # `coder 2` is not person 2.
        numbered = _A_PERSON.findall(name)
        words = re.split(r"[\s_@:]+", name) if by_words else []
        for word in filter(None, (tier.participant, tier.name, tier.root, *numbered, *words)):
            if person := roster.person(file, word):
                return [person]
        if not tier.participant:
            return [] if numbered else None
        # Where the file and the recording each have only one person, that is who is meant.
        alone = len(participants) == len(subjects) == 1
        return subjects if alone and not _is_someone_else(tier.participant, roster, file) else []

    return [people(tier) for tier in tiers]


def _is_someone_else(name: str, roster: Roster, file: str) -> bool:
    """Of a name that nobody has in this recording."""
    if face_number(name) or _A_PERSON.fullmatch(name) or name.startswith(OFFSCREEN):
        return True
    return roster.knows(name) and file not in roster.participant(name)
