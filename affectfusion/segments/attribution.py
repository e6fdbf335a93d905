"""Choosing among a window's candidates, once it is decided whose each face and each turn is."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Generic, Protocol, TypeVar

from affectfusion.core.settings import StageSettings, setting
from affectfusion.people.tracklets import SpeakerTurn, Stretches, Tracklet
from affectfusion.segments.records import clipped, total_s


@dataclass(frozen=True)
class AttributionSettings(StageSettings):
    """Which stretches of a window become whose rows."""

    max_bridged_s: float = setting(0.5, low=0, high=10)
    """A face that is lost for no longer than this counts as seen. Raising it breaks fewer rows
    where a face is lost."""
    max_bridged_share: float = setting(0.25, low=0, high=10)
    """Such a loss must also be within this share of the time in which the face shows. Raising it
    bridges more losses of briefly seen faces."""
    min_seen_speech_s: float = setting(0.2, low=0.01, high=10)
    """A face can get a turn's voice if it shows during this much of the speech, or during half of
    it. Raising it fuses fewer briefly seen faces with their voice."""
    max_unseen_speech_s: float = setting(1.0, low=0, high=10)
    """A lone face that speaks keeps its row for up to this long while it is heard but not seen.
    Raising it gives fewer rows of the voice alone."""
    min_voice_row_s: float = setting(0.2, low=0.01, high=10)
    """The speech, outside its speaker's face's rows, that gets a row of its own. Raising it drops
    more scraps of speech."""
    voice_margin_s: float = setting(0.5, low=0, high=10)
    """How far the row of a voice without a face reaches into the silence around its words. Raising
    it makes such rows longer."""
    voice_sliver_s: float = setting(0.15, low=0, high=10)
    """Such a row also takes the rest of its turn, if that is shorter than this. Raising it leaves
    fewer gaps between rows."""
    min_empty_row_s: float = setting(1.5, low=0, high=10)
    """A stretch without anybody gets a row of its own if it is longer than this. Raising it gives
    fewer empty rows."""


class Candidate(Protocol):
    """A segment, or what is kept of one. Only those that have the speech are `spoken`."""

    @property
    def start_s(self) -> float: ...
    @property
    def end_s(self) -> float: ...
    @property
    def tracklet(self) -> Tracklet | None: ...
    @property
    def turn(self) -> SpeakerTurn | None: ...
    @property
    def spoken(self) -> Stretches: ...


_Candidate = TypeVar("_Candidate", bound=Candidate)
_Person = TypeVar("_Person", bound=Hashable)


@dataclass(frozen=True)
class Attributed(Generic[_Candidate, _Person]):
    """The part of a candidate that is this person's, or nobody's."""

    candidate: _Candidate
    person: _Person | None
    start_s: float
    end_s: float


def attribute(
    candidates: Sequence[_Candidate],
    person_of: Callable[[Tracklet], _Person | None],
    speaker_of: Callable[[SpeakerTurn], _Person | None],
    settings: AttributionSettings | None = None,
) -> list[Attributed[_Candidate, _Person]]:
    """Choose a window's segments.

    Each covers only time in which its person was seen or heard, and nobody has two at once.

    Parameters
    ----------
    candidates
        As `candidates` gives them, with the empty window first.
    person_of
        Whose a tracklet is; None if it is no person.
    speaker_of
        Who said a turn.

    Returns
    -------
    list
        In the order of their starts.
    """
    settings = settings or AttributionSettings()
    window, *others = candidates
    chosen: list[Attributed[_Candidate, _Person]] = []
    for face in others:
        if face.tracklet and (person := person_of(face.tracklet)):
            speaks = bool(face.turn and speaker_of(face.turn) == person)
            if speaks == bool(face.spoken):
                chosen.append(Attributed(face, person, face.start_s, face.end_s))
    chosen = list(_one_at_a_time(chosen))
    for voice in others:
        if voice.turn and not voice.tracklet:
            speaker = speaker_of(voice.turn)
            theirs = [part for part in chosen if part.person == speaker]
            seen = any(part.candidate.turn is voice.turn for part in theirs)
            for gap in gaps(voice.start_s, voice.end_s, _times(theirs)):
                heard_s = total_s(clipped(voice.spoken, *gap))
                if heard_s >= settings.min_voice_row_s or (heard_s and not seen):
                    chosen.append(Attributed(voice, speaker, *gap))
    whole = window.start_s, window.end_s
    empty = [
        gap for gap in gaps(*whole, _times(chosen)) if gap[1] - gap[0] > settings.min_empty_row_s
    ]
    chosen += [Attributed(window, None, *gap) for gap in (empty if chosen else [whole])]
    return sorted(chosen, key=lambda part: part.start_s)


def tracklets_and_turns(
    windows: Iterable[Sequence[Candidate]],
) -> tuple[list[Tracklet], list[SpeakerTurn]]:
    """Those that these windows' candidates refer to, each once and in order."""
    candidates = [candidate for window in windows for candidate in window]
    tracklets = dict.fromkeys(candidate.tracklet for candidate in candidates)
    turns = dict.fromkeys(candidate.turn for candidate in candidates)
    return list(filter(None, tracklets)), list(filter(None, turns))


def gaps(
    start_s: float, end_s: float, covered: Iterable[tuple[float, float]]
) -> Iterator[tuple[float, float]]:
    """The stretches from `start_s` to `end_s` that lie in none of the `covered` ones."""
    for first_s, last_s in sorted(covered):
        if start_s < min(first_s, end_s):
            yield start_s, min(first_s, end_s)
        start_s = max(start_s, last_s)
    if start_s < end_s:
        yield start_s, end_s


def _one_at_a_time(
    parts: Iterable[Attributed[_Candidate, _Person]],
) -> Iterator[Attributed[_Candidate, _Person]]:
    """Two tracklets of one person may both have been stretched over the moment between them."""
    ends_s: dict[_Person | None, float] = {}
    for part in sorted(parts, key=lambda part: part.start_s):
        earlier_end_s = ends_s.get(part.person, -1.0)
        if part.end_s > earlier_end_s:
            ends_s[part.person] = part.end_s
            yield replace(part, start_s=max(part.start_s, earlier_end_s))


def _times(parts: Iterable[Attributed[_Candidate, _Person]]) -> list[tuple[float, float]]:
    return [(part.start_s, part.end_s) for part in parts]
