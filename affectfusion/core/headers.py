"""Recognising a sheet's columns by their headings, however people word them.

A *role* is what a column means to us: ``Participant ID`` has the role "speaker", and
``Onset (ms)`` the role "start".
"""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple


class _Vocabulary(NamedTuple):
    """The words of a role's headings, separated by spaces.

    A heading matches if it has one of the `keywords`, and only keywords and `qualifiers`. Earlier
    keywords are preferred.
    """

    keywords: str
    qualifiers: str


_ID_WORDS = "id name code number no nr"
_TIME_WORDS = (
    "time times t timestamp at in clip segment utterance hh mm ss s sec secs second seconds"
)
# These identify someone only beside another word, as in "Child ID". A column that is called just
# "Child" may hold yes and no.
_KINDS_OF_PEOPLE = "child patient client infant student pupil respondent"
_PARTICIPANT_WORDS = (
    "participant participantid subject subjectid subj sub subid pid childid patientid "
    f"{_KINDS_OF_PEOPLE} person"
)
# The words for someone who annotates recordings.
CODER_WORDS = ("coder", "rater", "annotator", "observer", "judge")
# Roles are assigned in this order.
_VOCABULARIES = {
    "file": _Vocabulary(
        "file filename filepath path recording video audio wav clip image",
        f"{_ID_WORDS} file path video audio wav clip image full",
    ),
    "label": _Vocabulary("label emotion class category", f"{_ID_WORDS} label emotion true"),
    "speaker": _Vocabulary(
        f"speaker speakerid spk actor actorid {_PARTICIPANT_WORDS} talker", _ID_WORDS
    ),
    "start": _Vocabulary("start starttime begin beginning onset tmin from", _TIME_WORDS),
    "end": _Vocabulary("end endtime stop offset finish tmax to", _TIME_WORDS),
    "duration": _Vocabulary("duration dur", _TIME_WORDS),
    # In a sheet of events, a speaker or an actor may belong to the stimulus, so those are left out.
    "participant": _Vocabulary(_PARTICIPANT_WORDS, _ID_WORDS),
    "coder": _Vocabulary(
        " ".join([*CODER_WORDS, "coderid raterid coded rated"]), f"{_ID_WORDS} by initials"
    ),
}
# The roles that are looked for by default.
ROLES = ("file", "label", "speaker", "start", "end", "duration")
# The roles whose headings may name a unit.
_TIME_ROLES = ("start", "end", "duration")
# The length in seconds of each unit of time that a heading may name.
_UNITS_S = {
    **dict.fromkeys("ms msec millis millisecond milliseconds".split(), 0.001),
    **dict.fromkeys("min mins minute minutes".split(), 60.0),
}
# A heading with one of these words, such as "Start date", is not a time within the recording.
_UNRELATED_WORDS = set("date day month year age delay signal latency rt".split())


class Heading(NamedTuple):
    """A column's heading.

    Attributes
    ----------
    name
        The column's role if it has one, and else the `normalise_heading` of its heading.
    original
        The heading as the sheet has it.
    unit_s
        The factor that converts the column's times to seconds: 0.001 for ``Onset (ms)``.
    """

    name: str
    original: str
    unit_s: float = 1.0


def normalise_heading(name: str) -> str:
    """Normalise a column's name, so that ``Rated Joy`` becomes ``rated_joy``."""
    return "_".join(name.lower().split())


def parse_header(line: Sequence[str], roles: Collection[str] = ROLES) -> list[Heading]:
    """Give each role to the heading that fits it best.

    Parameters
    ----------
    line
        The cells of the header row.
    roles
        The roles to look for.

    Returns
    -------
    list of Heading
        One for each cell. Those without a role keep their own names.
    """
    headings = [Heading(normalise_heading(cell), cell.strip()) for cell in line]
    if {"onset", "duration"} <= {heading.name for heading in headings}:
        # These are the times of a BIDS events file, in which a column such as "stop" is the user's.
        roles = set(roles) - {"end"}
    for role in _VOCABULARIES:
        if role not in roles or any(heading.name == role for heading in headings):
            continue
        unassigned = [heading for heading in headings if heading.name not in roles]
        if best := find_heading(role, unassigned):
            headings[headings.index(best)] = Heading(role, best.original, _unit_s(best.original))
    return headings


def find_heading(role: str, headings: Iterable[Heading]) -> Heading | None:
    """Find the heading that fits `role` best: by the earliest keyword, then by the fewest words.

    Returns None if no heading fits.
    """
    keywords = _VOCABULARIES[role].keywords.split()
    allowed = {*keywords, *_VOCABULARIES[role].qualifiers.split()}
    if role in _TIME_ROLES:
        allowed.update(_UNITS_S)
    ranks = {}
    for heading in headings:
        words = _words(heading.original)
        keyword_ranks = [keywords.index(word) for word in words if word in keywords]
        only_a_kind_of_person = " ".join(words) in _KINDS_OF_PEOPLE.split()
        if keyword_ranks and allowed.issuperset(words) and not only_a_kind_of_person:
            ranks[heading] = min(keyword_ranks), len(words)
    return min(ranks, key=ranks.__getitem__, default=None)


def find_ambiguous_time(headings: Sequence[Heading]) -> str | None:
    """If there is no start or no end column, find one such as ``Start frame`` that may be it.

    Such a heading has the role's keyword, but also a word that may be an unknown unit.
    """
    names = {heading.name for heading in headings}
    if {"start", "duration"} <= names:
        names.add("end")
    for role in ("start", "end"):
        if role in names:
            continue
        keywords = set(_VOCABULARIES[role].keywords.split()) - {"from", "to"}
        for heading in headings:
            words = set(_words(heading.original))
            if words & keywords and not words & _UNRELATED_WORDS:
                return heading.original
    return None


def _unit_s(heading: str) -> float:
    """Return the length in seconds of the unit that a heading names, or 1 if it names none."""
    words = _words(heading)
    if "ss" in words:  # ELAN's "ss.msec" is seconds with a fraction.
        return 1.0
    return next((_UNITS_S[word] for word in words if word in _UNITS_S), 1.0)


def _words(heading: str) -> list[str]:
    """Split a heading into lower-case words, at punctuation and within camelCase."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower())
