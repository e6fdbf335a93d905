"""Overlapped speech: who the second speaker is.

The segmentation network (`voice/segmentation.py`) detects overlap, but does not identify the
speakers.
"""

from bisect import bisect
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from affectfusion.core.settings import StageSettings, setting
from affectfusion.people.assignment import Identities
from affectfusion.people.names import offscreen_name
from affectfusion.people.tracklets import SpeakerTurn


@dataclass(frozen=True)
class OverlapSettings(StageSettings):
    """Overlapped speech: when two people speak at once, and who the second is."""

    min_overlap_log_odds: float = setting(0.7, low=-50, high=50)
    """The segmentation network's log odds above which two people speak at once. Raising it marks
    less overlap, and less in error."""
    second_speaker_turns: int = setting(6, low=0, high=100)
    """The number of turns on either side that are searched for the second speaker. Raising it
    explains more overlap by known speakers."""
    second_speaker_reach_s: float = setting(10.0, low=0, high=600)
    """How far away in time that speaker's turn may be. Raising it explains more overlap by known
    speakers."""
    min_unexplained_s: float = setting(2.0, low=0.1, high=600)
    """The total overlap without a known second speaker from which it is taken to be a further
    speaker, rather than an echo or an error. Raising it adds such a voice less often."""
    min_unexplained_share: float = setting(0.1, low=0, high=1)
    """The share of all speech that this overlap must also be. Raising it adds such a voice less
    often."""
    min_interjection_s: float = setting(0.2, low=0.01, high=10)
    """The length of a second speaker's overlap, outside their own rows, that gets a row of its own.
    Raising it gives fewer such rows."""


class Interjection(NamedTuple):
    """An interval in which `person` spoke during someone else's turn."""

    person: str
    start_s: float
    end_s: float


def assign_overlapped_speech(
    turns: Sequence[SpeakerTurn],
    identities: Identities,
    settings: OverlapSettings,
    *,
    speaker_count_known: bool,
) -> list[Interjection]:
    """Give each interval of overlapped speech to the other speaker who is nearest in time.

    That rule is published. We add two of our own: someone in view whose lips are at rest is not
    considered, and if much overlap is left without a second speaker, it is given to one new speaker
    off screen.

    Parameters
    ----------
    turns
        All of a recording's turns, in order of time.
    identities
        The name of each turn's speaker, and of each tracklet's person.
    settings
        How far to search, and how much overlap a new speaker needs.
    speaker_count_known
        Whether the user gave the number of speakers, in which case none is added. Otherwise only
        the overlap in turns without a face in view can go to a new speaker.

    Returns
    -------
    list
        The intervals for which a second speaker was found.

    References
    ----------
    Otterson and Ostendorf (2007), "Efficient use of overlap information in speaker diarization".
    """
    reach_turns = settings.second_speaker_turns
    turn_starts_s = [turn.start_s for turn in turns]
    interjections, unexplained = [], []

    # 1. Look for the second speaker among the turns around each overlap.
    for turn in turns:
        excluded = {identities.speakers[turn], *_people_at_rest(turn, identities)}
        for start_s, end_s in turn.overlapped:
            index = bisect(turn_starts_s, start_s)
            gaps_and_speakers = [
                (max(other.start_s - end_s, start_s - other.end_s), identities.speakers[other])
                for other in turns[max(index - reach_turns, 0) : index + reach_turns]
                if identities.speakers[other] not in excluded
            ]
            gap_s, speaker = min(gaps_and_speakers, default=(float("inf"), ""))
            if gap_s <= settings.second_speaker_reach_s:
                interjections.append(Interjection(speaker, start_s, end_s))
            elif not (turn.lips or speaker_count_known):
                unexplained.append((start_s, end_s))

    # 2. If enough overlap is left, it is the speech of someone who never speaks alone.
    speech_s = sum(turn.speaker_stats.seconds for turn in turns)
    required_s = max(settings.min_unexplained_s, settings.min_unexplained_share * speech_s)
    if sum(end_s - start_s for start_s, end_s in unexplained) >= required_s:
        speaker = _unused_offscreen_name(set(identities.speakers.values()))
        interjections += [Interjection(speaker, start_s, end_s) for start_s, end_s in unexplained]
    return interjections


def _people_at_rest(turn: SpeakerTurn, identities: Identities) -> set[str | None]:
    """Return the people in view whose lips rested during the turn, at every offset."""
    return {
        identities.faces.get(tracklet)
        for tracklet, evidence in turn.lips.items()
        if evidence.motion_log_ratio.max() < 0
    }


def _unused_offscreen_name(used_names: Collection[str]) -> str:
    return next(name for name in map(offscreen_name, count(1)) if name not in used_names)
