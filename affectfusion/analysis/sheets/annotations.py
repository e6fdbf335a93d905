"""Match an ELAN or TextGrid file to recordings, and each of its tiers to people."""

import re
from collections.abc import Sequence
from pathlib import Path

from affectfusion.core.errors import UsageError
from affectfusion.core.headers import CODER_WORDS
from affectfusion.core.notices import format_list
from affectfusion.people.names import OFFSCREEN, parse_face_number
from affectfusion.resolver.people import Roster
from affectfusion.resolver.rows import NoMatchError
from affectfusion.results.tiers import Tier, linked_media

# A coder within a tier's name, such as `coder 2` or `rater_anna`.
_CODER = re.compile(rf"(?i)({'|'.join(CODER_WORDS)})\W*\w+")
# A numbered person within a tier's name, such as `person 2`.
_NUMBERED_PERSON = re.compile(r"(?i)(?<![^\W_])person[ _]*\d+")


def links_from_file_name(path: Path, roster: Roster) -> dict[str, str]:
    """Find the recording of an annotation file that links none of the study's, by its name.

    Like `linked_recordings`, it maps the recording's name in the results to its media file's name.
    It raises what `require_single_recording` raises, and `NoMatchError` if the file links another
    recording and is not named after one of the study's.
    """
    matcher = roster.file_name_matcher
    media = [Path(paths[-1]) for paths in linked_media(path)]
    # A link to `p01.wav` is most likely to the sound of `p01.mp4`.
    links_another = media and not any(matcher.is_recording_name(link.stem) for link in media)
    if links_another and not matcher.match_file(path).names_someone:
        raise NoMatchError(
            f"{path} links {media[0].name}, which the results lack. If that is a copy of a scored "
            "recording, name the ELAN file after the recording."
        )
    file = require_single_recording(path, roster)
    return {file: Path(file).name}


def require_single_recording(path: Path, roster: Roster) -> str:
    """Find the one recording that a file is for, by the file's name and folder.

    Raises
    ------
    NoMatchError
        If it is named after an absent recording, or after none while the study has several.
    UsageError
        If its name matches several recordings.
    """
    match = roster.file_name_matcher.match_file(path)
    if len(match.recordings) == 1:
        return match.recordings[0]
    advice = f"as talk-coder1{path.suffix} is after talk.mp4, or give a table a `file` column."
    if not match.recordings:
        raise NoMatchError(f"{path} is named after a recording that the results lack.")
    if not match.names_someone:
        raise NoMatchError(
            f"{path} does not say which recording it is for. Name it after that, {advice}"
        )
    raise UsageError(f"{path} fits {format_list(match.recordings)}. Name it after one, {advice}")


def match_tiers(
    tiers: Sequence[Tier], roster: Roster, file: str, *, split_names: bool
) -> list[list[str] | None]:
    """Find the person whom each tier names.

    A tier names a person by its ELAN participant, by its name, or by its topmost parent's name.

    Parameters
    ----------
    tiers
        The tiers of one file.
    roster
        The study's people.
    file
        The name of the annotated recording.
    split_names
        Whether one word of a tier's name may name a person, as the 2 in `emotion_2`.

    Returns
    -------
    list
        For each tier, a list with the person whom it names. The list is empty if that person is not
        in the recording, and None stands for a tier that names no person.

    Examples
    --------
    In a recording with the faces `1` and `2`, the tier `smiles person 2` gives `["2"]`, the tier
    `person 3` gives `[]`, and `smiles` and `coder 2` give None.
    """
    participants = {tier.participant for tier in tiers} - {""}
    subjects = roster.subjects(file)

    def match(tier: Tier) -> list[str] | None:
        full_name = _CODER.sub("", f"{tier.root} {tier.name}")  # `coder 2` is not person 2.
        numbered = _NUMBERED_PERSON.findall(full_name)
        words = re.split(r"[\s_@:]+", full_name) if split_names else []
        for name in (tier.participant, tier.name, tier.root, *numbered, *words):
            person = roster.match_person(file, name) if name else None
            if person:
                return [person]
        if not tier.participant:
            return [] if numbered else None
        # An unknown participant, such as `Child`, matches if the file has no other participant and
        # the recording has only one subject.
        is_only_pair = len(participants) == len(subjects) == 1
        if is_only_pair and not _is_someone_else(tier.participant, roster, file):
            return subjects
        return []

    return [match(tier) for tier in tiers]


def _is_someone_else(name: str, roster: Roster, file: str) -> bool:
    """Tell whether a name that matched nobody in this recording certainly means someone else.

    That is so for a face number, an `offscreen` voice, and a participant of other recordings only.
    """
    if parse_face_number(name) or _NUMBERED_PERSON.fullmatch(name) or name.startswith(OFFSCREEN):
        return True
    return roster.is_known_name(name) and file not in roster.match_participant(name)
