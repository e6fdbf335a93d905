"""Overlapped speech: who the second speaker is. The network says only that there is one."""

from bisect import bisect
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from affectfusion.people.assignment import Identities
from affectfusion.people.names import voice_name
from affectfusion.people.tracklets import SpeakerTurn

# So many turns on either side are searched for another speaker, and up to so many seconds away.
_NEAR_TURNS, _NEAR_S = 6, 10.0
# Overlap that no known speaker explains is one more voice's, if it lasts this long in all and is
# this share of the speech. Less is likelier an error.
LEAST_UNEXPLAINED_S, _UNEXPLAINED_SHARE = 2.0, 0.1


class Interjection(NamedTuple):
    person: str
    start_s: float
    end_s: float


def second_speakers(
    turns: Sequence[SpeakerTurn], identities: Identities, *, all_known: bool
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
                for other in turns[max(place - _NEAR_TURNS, 0) : place + _NEAR_TURNS]
                if identities.speakers[other] not in excluded
            ]
            if distances_s and (nearest := min(distances_s))[0] <= _NEAR_S:
                interjections.append(Interjection(nearest[1], start_s, end_s))
            elif not (turn.lips or all_known):
                unexplained.append((start_s, end_s))
    least_s = max(
        LEAST_UNEXPLAINED_S, _UNEXPLAINED_SHARE * sum(turn.voice.seconds for turn in turns)
    )
    if sum(end_s - start_s for start_s, end_s in unexplained) >= least_s:
        taken = set(identities.speakers.values())
        name = next(name for name in map(voice_name, count(1)) if name not in taken)
        interjections += [Interjection(name, *stretch) for stretch in unexplained]
    return interjections
