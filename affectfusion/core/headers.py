"""What a sheet's headings mean: `Participant ID` is the speaker, and `Onset (ms)` the start."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

# For each role its words, the likelier first, and the words that may stand beside them.
_NAMING = "id name code number no nr"
_TIMING = "time times t timestamp at in clip segment utterance hh mm ss s sec secs second seconds"
# These name someone only beside a word of `_NAMING`. Alone, they may hold yes and no.
_KINDS_OF_PEOPLE = "child patient client infant student pupil respondent"
_PARTICIPANT = (
    "participant participantid subject subjectid subj sub subid pid childid patientid "
    f"{_KINDS_OF_PEOPLE} person"
)
CODER_WORDS = ("coder", "rater", "annotator", "observer", "judge")
_ROLES = {
    "file": (
        "file filename filepath path recording video audio wav clip image",
        f"{_NAMING} file path video audio wav clip image full",
    ),
    "label": ("label emotion class category", f"{_NAMING} label emotion true"),
    "speaker": (f"speaker speakerid spk actor actorid {_PARTICIPANT} talker", _NAMING),
    "start": ("start starttime begin beginning onset tmin from", _TIMING),
    "end": ("end endtime stop offset finish tmax to", _TIMING),
    "duration": ("duration dur", _TIMING),
    # In a study's sheets, a speaker or an actor may be the stimulus's.
    "participant": (_PARTICIPANT, _NAMING),
    "coder": (" ".join([*CODER_WORDS, "coderid raterid coded rated"]), f"{_NAMING} by initials"),
}
ROLES = ("file", "label", "speaker", "start", "end", "duration")
_TIMES = ("start", "end", "duration")
_UNITS_S = {
    **dict.fromkeys("ms msec millis millisecond milliseconds".split(), 0.001),
    **dict.fromkeys("min mins minute minutes".split(), 60.0),
}
# With one of these, a heading such as `Start date` or `stop_signal_delay` is no time of ours.
_OTHER_THINGS = set("date day month year age delay signal latency rt".split())


class Heading(NamedTuple):
    """A column's `name` for us, how the sheet `spelled` it, and the seconds in its unit."""

    name: str
    spelled: str
    unit_s: float = 1.0


def key(name: str) -> str:
    """The same for `Rated Joy` and `rated_joy`."""
    return "_".join(name.lower().split())


def plain(line: Sequence[str]) -> list[Heading]:
    return [Heading(key(cell), cell.strip()) for cell in line]


def understood(line: Sequence[str], roles: Collection[str] = ROLES) -> list[Heading]:
    """Each of the `roles` goes to the heading that fits it best. Others keep their own names."""
    headings = plain(line)
    if {"onset", "duration"} <= {heading.name for heading in headings}:
        # These are BIDS's times, and any other column, such as `stop`, is the user's own.
        roles = set(roles) - {"end"}
    for role in (role for role in _ROLES if role in roles):
        if role in (heading.name for heading in headings):
            continue
        free = [heading for heading in headings if heading.name not in roles]
        if best := heading_for(role, free):
            words = _words(best.spelled)
            # ELAN's "ss.msec" is seconds with a fraction.
            units = [_UNITS_S[word] for word in words if word in _UNITS_S and "ss" not in words]
            headings[headings.index(best)] = Heading(role, best.spelled, *units[:1])
    return headings


def heading_for(role: str, headings: Iterable[Heading]) -> Heading | None:
    """The one that fits the role best, if any does."""
    naming, beside = (words.split() for words in _ROLES[role])
    allowed = {*naming, *beside, *(_UNITS_S if role in _TIMES else ())}
    ranks = {}
    for heading in headings:
        words = _words(heading.spelled)
        named = [naming.index(word) for word in words if word in naming]
        if named and allowed.issuperset(words) and " ".join(words) not in _KINDS_OF_PEOPLE.split():
            ranks[heading] = min(named), len(words)
    return min(ranks, key=ranks.__getitem__, default=None)


def unclear_time(headings: Sequence[Heading]) -> str | None:
    """A heading such as `Start frame`, where no other gives that time."""
    names = {heading.name for heading in headings}
    names |= {"end"} if {"start", "duration"} <= names else set()
    for role in sorted({"start", "end"} - names, reverse=True):
        for heading in headings:
            words = set(_words(heading.spelled))
            naming = set(_ROLES[role][0].split()) - {"from", "to"}
            if words & naming and not words & _OTHER_THINGS:
                return heading.spelled
    return None


def _words(heading: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower())
