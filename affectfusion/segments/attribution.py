"""Select among a window's candidates, once each tracklet and speaker turn has a person.

This applies the decision of who spoke, which `people/assignment.py` or `people/online.py` makes.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Generic, Protocol, TypeVar

from affectfusion.core.settings import StageSettings, setting
from affectfusion.people.tracklets import Intervals, SpeakerTurn, Tracklet
from affectfusion.segments.intervals import clip_intervals, find_gaps, total_duration_s


@dataclass(frozen=True)
class AttributionSettings(StageSettings):
    """Which intervals of a window become whose rows."""

    max_bridged_s: float = setting(0.5, low=0, high=10)
    """A face that is lost for no longer than this counts as seen. Raising it breaks fewer rows
    where a face is lost."""
    max_bridged_share: float = setting(0.25, low=0, high=10)
    """Such a loss must also be within this share of the time in which the face is visible. Raising
    it bridges more losses of briefly seen faces."""
    min_seen_speech_s: float = setting(0.2, low=0.01, high=10)
    """A face can get a turn's voice if it is visible during this much of the speech, or during half
    of it. Raising it fuses fewer briefly seen faces with their voice."""
    max_unseen_speech_s: float = setting(1.0, low=0, high=10)
    """A lone face that speaks keeps its row for up to this long while it is heard but not seen.
    Raising it gives fewer rows of the voice alone."""
    min_voice_row_s: float = setting(0.2, low=0.01, high=10)
    """The least speech, outside the rows of its speaker's face, that gets a row without a face.
    Raising it drops more fragments of speech."""
    voice_margin_s: float = setting(0.5, low=0, high=10)
    """How far the row of a voice without a face reaches into the silence around its words. Raising
    it makes such rows longer."""
    voice_sliver_s: float = setting(0.15, low=0, high=10)
    """Such a row is extended to the start or the end of its turn, if that is nearer than this.
    Raising it leaves fewer gaps between rows."""
    min_empty_row_s: float = setting(1.5, low=0, high=10)
    """An interval without anybody gets a row of its own if it is longer than this. Raising it gives
    fewer empty rows."""


class CandidateLike(Protocol):
    """The attributes of a `Candidate` that selection reads.

    A file's candidates are selected at its end, when their frames and audio have been freed. See
    `Candidate` for the attributes' meanings.
    """

    @property
    def start_s(self) -> float: ...
    @property
    def end_s(self) -> float: ...
    @property
    def tracklet(self) -> Tracklet | None: ...
    @property
    def turn(self) -> SpeakerTurn | None: ...
    @property
    def speech_intervals(self) -> Intervals: ...


_Candidate = TypeVar("_Candidate", bound=CandidateLike)
_Person = TypeVar("_Person", bound=Hashable)


@dataclass(frozen=True)
class Attribution(Generic[_Candidate, _Person]):
    """A selected candidate, with its person.

    Attributes
    ----------
    candidate
        The candidate, unchanged.
    person
        Whose it is, or None for an interval in which nobody is seen or heard.
    start_s, end_s
        The part of the candidate that is selected.
    """

    candidate: _Candidate
    person: _Person | None
    start_s: float
    end_s: float


def attribute_candidates(
    candidates: Sequence[_Candidate],
    person_of: Callable[[Tracklet], _Person | None],
    speaker_of: Callable[[SpeakerTurn], _Person | None],
    settings: AttributionSettings,
) -> list[Attribution[_Candidate, _Person]]:
    """Select the candidates of one window that agree with the given identities.

    Faces are selected first, then the speech that its speaker's face does not cover, and then the
    long gaps in which nobody is seen or heard. No person has two parts at the same time.

    Parameters
    ----------
    candidates
        As `generate_candidates` returns them, with the empty window first.
    person_of
        Returns a tracklet's person, or None if it is not a person's face.
    speaker_of
        Returns the person who said a turn.
    settings
        The shortest intervals that are selected for a voice alone, and for nobody.

    Returns
    -------
    list of Attribution
        Sorted by start. If nobody is seen or heard, it holds the whole empty window.
    """
    empty_window, *others = candidates
    selected = list(_trim_overlaps(_select_faces(others, person_of, speaker_of)))
    for candidate in others:
        if candidate.turn and not candidate.tracklet:
            selected += _select_voice(candidate, speaker_of(candidate.turn), selected, settings)

    if not selected:
        return [Attribution(empty_window, None, empty_window.start_s, empty_window.end_s)]
    for start_s, end_s in find_gaps(empty_window.start_s, empty_window.end_s, _intervals(selected)):
        if end_s - start_s > settings.min_empty_row_s:
            selected.append(Attribution(empty_window, None, start_s, end_s))
    return sorted(selected, key=lambda part: part.start_s)


def collect_tracklets_and_turns(
    windows: Iterable[Sequence[CandidateLike]],
) -> tuple[list[Tracklet], list[SpeakerTurn]]:
    """List the distinct tracklets and turns of these windows' candidates, in order of first use."""
    candidates: list[CandidateLike] = []
    for window in windows:
        candidates += window
    tracklets = dict.fromkeys(candidate.tracklet for candidate in candidates if candidate.tracklet)
    turns = dict.fromkeys(candidate.turn for candidate in candidates if candidate.turn)
    return list(tracklets), list(turns)


def _select_faces(
    candidates: Iterable[_Candidate],
    person_of: Callable[[Tracklet], _Person | None],
    speaker_of: Callable[[SpeakerTurn], _Person | None],
) -> Iterator[Attribution[_Candidate, _Person]]:
    """Select each face with the speech if its person said the turn, and otherwise without."""
    for candidate in candidates:
        person = person_of(candidate.tracklet) if candidate.tracklet else None
        if person:
            is_speaker = bool(candidate.turn and speaker_of(candidate.turn) == person)
            has_speech = bool(candidate.speech_intervals)
            if is_speaker == has_speech:
                yield Attribution(candidate, person, candidate.start_s, candidate.end_s)


def _trim_overlaps(
    parts: Iterable[Attribution[_Candidate, _Person]],
) -> Iterator[Attribution[_Candidate, _Person]]:
    """Start each part no earlier than the end of its person's previous one.

    A part that lies wholly before that end is dropped. Parts overlap when two tracklets of one
    person were both extended over the gap between them.
    """
    last_end_by_person: dict[_Person | None, float] = {}
    for part in sorted(parts, key=lambda part: part.start_s):
        last_end_s = last_end_by_person.get(part.person, -1.0)
        if part.end_s > last_end_s:
            last_end_by_person[part.person] = part.end_s
            yield replace(part, start_s=max(part.start_s, last_end_s))


def _select_voice(
    voice: _Candidate,
    speaker: _Person | None,
    selected: Sequence[Attribution[_Candidate, _Person]],
    settings: AttributionSettings,
) -> list[Attribution[_Candidate, _Person]]:
    """Select a voice-only candidate wherever its speaker speaks and has nothing selected yet."""
    parts_of_speaker = [part for part in selected if part.person == speaker]
    turn_has_face = any(part.candidate.turn is voice.turn for part in parts_of_speaker)
    parts = []
    for start_s, end_s in find_gaps(voice.start_s, voice.end_s, _intervals(parts_of_speaker)):
        speech_s = total_duration_s(clip_intervals(voice.speech_intervals, start_s, end_s))
        # If no selected face has this turn's speech, it is selected however short it is, since it
        # would otherwise be in no row.
        if speech_s >= settings.min_voice_row_s or (speech_s and not turn_has_face):
            parts.append(Attribution(voice, speaker, start_s, end_s))
    return parts


def _intervals(parts: Iterable[Attribution[_Candidate, _Person]]) -> list[tuple[float, float]]:
    return [(part.start_s, part.end_s) for part in parts]
