"""Voice clustering: which turns are the same person's, by their sound and by whose lips moved."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from affectfusion.core.arrays import Array, softmax
from affectfusion.people.active_speaker import (
    LipEvidence,
    offset_log_likelihood,
    speaking_log_odds,
    summed_lips,
)
from affectfusion.people.clustering import Evidence
from affectfusion.people.embeddings import Voice, voice_evidence
from affectfusion.people.tracklets import SpeakerTurn, Tracklet

# Whatever stands for a face: a face cluster's name, or a live person.
Face = Any
# From `voice_evidence` to log odds. Two people in one room often sound a little alike, so moderate
# likeness counts for little.
_LOG_ODDS_BY_EVIDENCE = {-1.0: -20.0, 0.0: 0.0, 0.3: 1.5, 1.0: 20.0}
# The log odds for a voice of this many seconds are halved.
_HALF_TRUSTED_S = 0.7
# A voice that was hardly heard is likelier known than new. This is added to its evidence, and
# halves at the second number of seconds.
_BENEFIT_OF_DOUBT, _HALVING_S = 0.14, 1.5
# Log odds for a turn that continues another, which halve likewise.
_CONTINUITY, _CONTINUITY_HALVING_S = 6.0, 1.0
# The log odds for two voices whose lips agree perfectly, and the least for two whose lips disagree.
_SAME_LIPS, _OTHER_LIPS = 0.7, -12.0


@dataclass(frozen=True, eq=False)
class VoiceCluster:
    """The sum of some turns, which it knows by their places in the recording. It also knows which
    turns they `continue`, and the user's `name` for their speaker."""

    turns: frozenset[int]
    continues: frozenset[int]
    voice: Voice
    lips: Mapping[Face, LipEvidence]
    name: str | None

    @classmethod
    def of(
        cls, turn: SpeakerTurn, place: int, face_of: Callable[[Tracklet], Face | None]
    ) -> "VoiceCluster":
        faces = [(face_of(tracklet), evidence) for tracklet, evidence in turn.lips.items()]
        lips = summed_lips((face, evidence) for face, evidence in faces if face)
        continued = [place - 1] if turn.continues else []
        return cls(frozenset([place]), frozenset(continued), turn.voice, lips, turn.name)

    def __add__(self, other: "VoiceCluster") -> "VoiceCluster":
        return replace(
            self,
            turns=self.turns | other.turns,
            continues=self.continues | other.continues,
            voice=self.voice + other.voice,
            lips=summed_lips([*self.lips.items(), *other.lips.items()]),
        )

    @cached_property
    def offset_log_likelihood(self) -> Array:
        return offset_log_likelihood(self._log_odds_by_offset.values())

    def face_log_odds(self, offset_log_posterior: Array) -> dict[Face, float]:
        """For each face that was in view, the log odds that this is its voice."""
        return {
            face: float(np.logaddexp.reduce(log_odds + offset_log_posterior))
            for face, log_odds in self._log_odds_by_offset.items()
        }

    @cached_property
    def _log_odds_by_offset(self) -> dict[Face, Array]:
        return {
            face: speaking_log_odds(seen, self.voice.seconds) for face, seen in self.lips.items()
        }


def voice_log_odds(first: Sequence[Voice], second: Sequence[Voice]) -> Array:
    """For each pair, the log odds of being one speaker's, by their sound alone."""
    shorter_s = np.minimum.outer(*([voice.seconds for voice in side] for side in (first, second)))
    evidence = voice_evidence(first, second) + _BENEFIT_OF_DOUBT / (1 + shorter_s / _HALVING_S)
    log_odds = np.interp(evidence, [*_LOG_ODDS_BY_EVIDENCE], [*_LOG_ODDS_BY_EVIDENCE.values()])
    return log_odds / (1 + np.square(_HALF_TRUSTED_S / shorter_s))


def same_speaker_evidence(offset_log_posterior: Array) -> Evidence[VoiceCluster]:
    """The log odds that two clusters are one speaker's, as `agglomerate` takes them.

    Lips count by the probability that both clusters belong to the same face, or both to none. So an
    interviewer stays apart from a participant who sounds alike, and a mumbled sentence joins the
    clear ones of its voice. Turns that the user has named go by their names alone.
    """
    face_log_odds = cache(lambda cluster: cluster.face_log_odds(offset_log_posterior))

    def evidence(first: Sequence[VoiceCluster], second: Sequence[VoiceCluster]) -> Array:
        shorter_s = np.minimum.outer(*([c.voice.seconds for c in side] for side in (first, second)))
        by_sound = voice_log_odds([c.voice for c in first], [c.voice for c in second])
        adjacent = [
            [bool(a.continues & b.turns or b.continues & a.turns) for b in second] for a in first
        ]
        by_time = np.multiply(adjacent, _CONTINUITY / (1 + shorter_s / _CONTINUITY_HALVING_S))
        by_lips = _by_lips([*map(face_log_odds, first)], [*map(face_log_odds, second)])
        ours, theirs = (np.array([c.name or "" for c in side]) for side in (first, second))
        by_name = np.where(ours[:, None] == theirs, np.inf, -np.inf)
        unnamed = (ours == "")[:, None] & (theirs == "")
        return np.where(unnamed, by_sound + by_time + by_lips, by_name)

    return evidence


def _by_lips(
    first: Sequence[Mapping[Face, float]], second: Sequence[Mapping[Face, float]]
) -> Array:
    """The log Bayes factor for one owner against two. A face that was out of view during one of the
    two is as likely its speaker as someone off screen is."""
    faces = list(dict.fromkeys(face for log_odds in (*first, *second) for face in log_odds))

    def posteriors(side: Sequence[Mapping[Face, float]]) -> tuple[Array, Array, Array]:
        """Of being off screen, of each face, and of each face that was out of view."""
        table = np.array([[0.0, *(odds.get(face, -np.inf) for face in faces)] for odds in side])
        offscreen, in_view = np.hsplit(softmax(table), [1])
        return offscreen, in_view, offscreen * np.isneginf(table[:, 1:])

    (our_offscreen, ours, our_unseen), (their_offscreen, theirs, their_unseen) = map(
        posteriors, (first, second)
    )
    factor = our_offscreen @ their_offscreen.T + np.exp(_SAME_LIPS) * ours @ theirs.T
    factor += ours @ their_unseen.T + our_unseen @ theirs.T
    return np.log(factor + np.exp(_OTHER_LIPS))
