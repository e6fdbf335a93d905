"""Voice clustering: which turns are the same person's, by their sound and by whose lips moved."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from affectfusion.core.arrays import Array, softmax
from affectfusion.core.settings import StageSettings, setting
from affectfusion.people.active_speaker import (
    ActiveSpeakerSettings,
    LipEvidence,
    offset_log_likelihood,
    speaking_log_odds,
    summed_lips,
)
from affectfusion.people.clustering import Evidence
from affectfusion.people.embeddings import SpeakerEmbeddingSettings, Voice, voice_evidence
from affectfusion.people.tracklets import SpeakerTurn, Tracklet

# Whatever stands for a face: a face cluster's name, or a live person.
Face = Any


@dataclass(frozen=True)
class VoiceClusteringSettings(StageSettings):
    """Which turns are one speaker's (diarization). The evidence of two voices' similarity becomes
    log odds by a line with a knee, since two people in one room often sound a little alike."""

    min_merge_log_odds: float = setting(0.0, low=-50, high=50)
    """The log odds that two clusters of turns need to be merged. Raising it finds more speakers."""
    knee_evidence: float = setting(0.3, low=0.01, high=0.99)
    """The evidence up to which similarity counts for little. Raising it finds more speakers."""
    knee_log_odds: float = setting(1.5, low=0, high=50)
    """The log odds at that knee. Raising it lets moderate similarity outweigh the lips more
    often."""
    max_voice_log_odds: float = setting(20.0, low=0, high=100)
    """The log odds, for or against, at an evidence of 1 or -1. Raising it lets sound outweigh the
    lips and continuity."""
    half_trusted_voice_s: float = setting(0.7, low=0, high=30)
    """The length of speech whose log odds by sound are halved. Raising it trusts the sound of short
    turns less."""
    brief_voice_bonus: float = setting(0.14, low=0, high=2)
    """The evidence added for a voice that was hardly heard, which is likelier known than new.
    Raising it finds fewer speakers."""
    brief_voice_s: float = setting(1.5, low=0.01, high=60)
    """The length of speech at which that bonus is halved. Raising it gives the bonus to more
    voices."""
    continuity_log_odds: float = setting(6.0, low=0, high=50)
    """The log odds added for a very short turn that continues another without a pause or change of
    voice. Raising it splits fewer sentences between speakers."""
    continuity_half_s: float = setting(1.0, low=0.01, high=60)
    """The length of speech at which those log odds are halved. Raising it joins longer turns to
    their neighbours."""
    same_lips_log_odds: float = setting(0.7, low=0, high=20)
    """The log odds added for two voices that surely belong to the same face. Raising it joins more
    turns by their lips."""
    other_lips_log_odds: float = setting(-12.0, low=-50, high=0)
    """The lowest log odds for two voices whose lips disagree. Raising it lets like voices overrule
    the lips."""


@dataclass(frozen=True, eq=False)
class VoiceCluster:
    """The sum of some turns, which it knows by their places in the recording. It also knows which
    turns they `continue`, and the user's `name` for their speaker."""

    turns: frozenset[int]
    continues: frozenset[int]
    voice: Voice
    lips: Mapping[Face, LipEvidence]
    name: str | None
    active_speaker: ActiveSpeakerSettings

    @classmethod
    def of(
        cls,
        turn: SpeakerTurn,
        place: int,
        face_of: Callable[[Tracklet], Face | None],
        active_speaker: ActiveSpeakerSettings,
    ) -> "VoiceCluster":
        faces = [(face_of(tracklet), evidence) for tracklet, evidence in turn.lips.items()]
        lips = summed_lips((face, evidence) for face, evidence in faces if face)
        continued = [place - 1] if turn.continues else []
        return cls(
            frozenset([place]), frozenset(continued), turn.voice, lips, turn.name, active_speaker
        )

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
            face: speaking_log_odds(seen, self.voice.seconds, self.active_speaker)
            for face, seen in self.lips.items()
        }


def voice_log_odds(
    first: Sequence[Voice],
    second: Sequence[Voice],
    settings: VoiceClusteringSettings,
    speaker_embedding: SpeakerEmbeddingSettings,
) -> Array:
    """For each pair, the log odds of being one speaker's, by their sound alone."""
    shorter_s = np.minimum.outer(*([voice.seconds for voice in side] for side in (first, second)))
    bonus = settings.brief_voice_bonus / (1 + shorter_s / settings.brief_voice_s)
    evidence = voice_evidence(first, second, speaker_embedding) + bonus
    limit = settings.max_voice_log_odds
    log_odds = np.interp(
        evidence, [-1, 0, settings.knee_evidence, 1], [-limit, 0, settings.knee_log_odds, limit]
    )
    return log_odds / (1 + np.square(settings.half_trusted_voice_s / shorter_s))


def same_speaker_evidence(
    offset_log_posterior: Array,
    settings: VoiceClusteringSettings,
    speaker_embedding: SpeakerEmbeddingSettings,
) -> Evidence[VoiceCluster]:
    """The log odds that two clusters are one speaker's, as `agglomerate` takes them.

    Lips count by the probability that both clusters belong to the same face, or both to none. So an
    interviewer stays apart from a participant who sounds alike, and a mumbled sentence joins the
    clear ones of its voice. Turns that the user has named go by their names alone.
    """
    face_log_odds = cache(lambda cluster: cluster.face_log_odds(offset_log_posterior))

    def evidence(first: Sequence[VoiceCluster], second: Sequence[VoiceCluster]) -> Array:
        shorter_s = np.minimum.outer(*([c.voice.seconds for c in side] for side in (first, second)))
        by_sound = voice_log_odds(
            [c.voice for c in first], [c.voice for c in second], settings, speaker_embedding
        )
        adjacent = [
            [bool(a.continues & b.turns or b.continues & a.turns) for b in second] for a in first
        ]
        continuity = settings.continuity_log_odds / (1 + shorter_s / settings.continuity_half_s)
        by_time = np.multiply(adjacent, continuity)
        by_lips = _by_lips([*map(face_log_odds, first)], [*map(face_log_odds, second)], settings)
        ours, theirs = (np.array([c.name or "" for c in side]) for side in (first, second))
        by_name = np.where(ours[:, None] == theirs, np.inf, -np.inf)
        unnamed = (ours == "")[:, None] & (theirs == "")
        log_odds = by_sound + by_time + by_lips
        return np.where(unnamed, log_odds - settings.min_merge_log_odds, by_name)

    return evidence


def _by_lips(
    first: Sequence[Mapping[Face, float]],
    second: Sequence[Mapping[Face, float]],
    settings: VoiceClusteringSettings,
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
    factor = (
        our_offscreen @ their_offscreen.T + np.exp(settings.same_lips_log_odds) * ours @ theirs.T
    )
    factor += ours @ their_unseen.T + our_unseen @ theirs.T
    return np.log(factor + np.exp(settings.other_lips_log_odds))
