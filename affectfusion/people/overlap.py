"""Overlapped speech: who the second speaker is. The network says only that there is one."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from affectfusion.core.settings import StageSettings, setting
from affectfusion.people.assignment import Identities
from affectfusion.people.names import voice_name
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
    """The total overlap, explained by no known speaker, from which it is one more voice's rather
    than an echo or an error. Raising it adds such a voice less often."""
    min_unexplained_share: float = setting(0.1, low=0, high=1)
    """The share of all speech that this overlap must also be. Raising it adds such a voice less
    often."""
    min_interjection_s: float = setting(0.2, low=0.01, high=10)
    """The length of a second speaker's overlap, outside their own rows, that gets a row of its own.
    Raising it gives fewer such rows."""


class Interjection(NamedTuple):
    person: str
    start_s: float
    end_s: float


def second_speakers(
    turns: Sequence[SpeakerTurn],
    identities: Identities,
    settings: OverlapSettings | None = None,
    *,
    all_known: bool,
) -> list[Interjection]:
    """Give each overlapped stretch to the other speaker who is nearest in time (Otterson and
    Ostendorf, 2007), unless that one is in view with lips at rest.

    Parameters
    ----------
    turns
        In the order of time.
    identities
        Whose they are.
    all_known
        Whether the number of speakers was given. If not, someone who never speaks alone may be
        added, from the stretches in which no face was in view.
    """
    settings = settings or OverlapSettings()
    near_turns = settings.second_speaker_turns
    starts_s = [turn.start_s for turn in turns]
    interjections, unexplained = [], []
    for turn in turns:
        resting = {
            identities.faces.get(face) for face, lips in turn.lips.items() if lips.motion.max() < 0
        }
        excluded = {identities.speakers[turn], *resting}
        for start_s, end_s in turn.overlapped:
            place = bisect(starts_s, start_s)
            distances_s = [
                (max(other.start_s - end_s, start_s - other.end_s), identities.speakers[other])
                for other in turns[max(place - near_turns, 0) : place + near_turns]
                if identities.speakers[other] not in excluded
            ]
            if distances_s and (nearest := min(distances_s))[0] <= settings.second_speaker_reach_s:
                interjections.append(Interjection(nearest[1], start_s, end_s))
            elif not (turn.lips or all_known):
                unexplained.append((start_s, end_s))
    least_s = max(
        settings.min_unexplained_s,
        settings.min_unexplained_share * sum(turn.voice.seconds for turn in turns),
    )
    if sum(end_s - start_s for start_s, end_s in unexplained) >= least_s:
        taken = set(identities.speakers.values())
        name = next(name for name in map(voice_name, count(1)) if name not in taken)
        interjections += [Interjection(name, *stretch) for stretch in unexplained]
    return interjections
