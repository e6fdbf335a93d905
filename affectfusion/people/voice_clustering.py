"""Speaker diarization: which turns are the same person's, by their sound and by whose lips moved.

The usual recipe is followed: agglomerative clustering of the turns' speaker embeddings. The linkage
is our own. It adds log odds from sound, continuity and lips; see `speaker_linkage`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from affectfusion.core.arrays import Array, softmax
from affectfusion.core.settings import StageSettings, setting
from affectfusion.people.active_speaker import (
    ActiveSpeakerSettings,
    LipEvidence,
    speaking_log_odds,
    sum_by_face,
)
from affectfusion.people.av_offset import offset_log_likelihood
from affectfusion.people.clustering import Linkage
from affectfusion.people.embeddings import SpeakerEmbeddingSettings, SpeakerStats, voice_evidence
from affectfusion.people.tracklets import SpeakerTurn, Tracklet

# What identifies a face: offline the name of its cluster, and online its `Person`.
FaceId = Any


@dataclass(frozen=True)
class VoiceClusteringSettings(StageSettings):
    """Which turns are one speaker's (diarization). The evidence of two voices' similarity becomes
    log odds by a piecewise linear map. It rises slowly up to a knee, since two people in one room
    often sound a little alike."""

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
    """The turns that are taken to be one speaker's. `+` merges two clusters.

    Attributes
    ----------
    turns
        The turns' indices in the recording.
    continued_turns
        The indices of the turns that one of these follows without a pause or a change of voice.
    speaker_stats
        The summed statistics of their speaker embeddings.
    lips
        For each face that was in view, the sum of its evidence.
    name
        The user's name for the speaker, if they gave one.
    active_speaker
        The settings by which `lips` become log odds.
    """

    turns: frozenset[int]
    continued_turns: frozenset[int]
    speaker_stats: SpeakerStats
    lips: Mapping[FaceId, LipEvidence]
    name: str | None
    active_speaker: ActiveSpeakerSettings

    @classmethod
    def from_turn(
        cls,
        turn: SpeakerTurn,
        index: int,
        face_of: Callable[[Tracklet], FaceId | None],
        active_speaker: ActiveSpeakerSettings,
    ) -> "VoiceCluster":
        """Make a cluster of one turn.

        Parameters
        ----------
        turn, index
            The turn, and its index in the recording.
        face_of
            Gives a tracklet's identity, or None if it is not a person's face, in which case its
            lips are ignored.
        active_speaker
            The settings of active speaker detection.
        """
        pairs = [(face_of(tracklet), evidence) for tracklet, evidence in turn.lips.items()]
        return cls(
            turns=frozenset([index]),
            continued_turns=frozenset([index - 1] if turn.continues else []),
            speaker_stats=turn.speaker_stats,
            lips=sum_by_face((face, evidence) for face, evidence in pairs if face),
            name=turn.name,
            active_speaker=active_speaker,
        )

    def __add__(self, other: "VoiceCluster") -> "VoiceCluster":
        return replace(
            self,
            turns=self.turns | other.turns,
            continued_turns=self.continued_turns | other.continued_turns,
            speaker_stats=self.speaker_stats + other.speaker_stats,
            lips=sum_by_face([*self.lips.items(), *other.lips.items()]),
        )

    def is_contiguous_with(self, other: "VoiceCluster") -> bool:
        """Return whether a turn of either cluster continues a turn of the other."""
        return bool(self.continued_turns & other.turns or other.continued_turns & self.turns)

    @cached_property
    def offset_log_likelihood(self) -> Array:
        """This voice's log likelihood of each audio-visual offset."""
        return offset_log_likelihood(self._log_odds_by_offset.values())

    def face_log_odds(self, offset_log_posterior: Array) -> dict[FaceId, float]:
        """Return each face's log odds of having spoken this voice, marginalised over the offset."""
        return {
            face: float(np.logaddexp.reduce(log_odds + offset_log_posterior))
            for face, log_odds in self._log_odds_by_offset.items()
        }

    @cached_property
    def _log_odds_by_offset(self) -> dict[FaceId, Array]:
        return {
            face: speaking_log_odds(evidence, self.speaker_stats.seconds, self.active_speaker)
            for face, evidence in self.lips.items()
        }


def speaker_linkage(
    offset_log_posterior: Array,
    settings: VoiceClusteringSettings,
    speaker_embedding: SpeakerEmbeddingSettings,
) -> Linkage[VoiceCluster]:
    """Make the linkage by which `agglomerate` clusters turns into voices.

    A pair's score is the log odds that the two clusters are one speaker's::

        sound + continuity + lips - min_merge_log_odds

    The lips keep an interviewer apart from a participant who sounds alike, and join a mumbled
    sentence to the clear ones of its voice. The user's names overrule the score: equal names must
    link, and a named cluster cannot link with one that has another name or none.

    Parameters
    ----------
    offset_log_posterior : (offsets,) array
        The log posterior of the recording's audio-visual offset.
    settings, speaker_embedding
        The settings of this stage, and of `voice_evidence`.
    """

    @cache
    def face_log_odds(cluster: VoiceCluster) -> dict[FaceId, float]:
        return cluster.face_log_odds(offset_log_posterior)

    def linkage(first: Sequence[VoiceCluster], second: Sequence[VoiceCluster]) -> Array:
        first_voices = [cluster.speaker_stats for cluster in first]
        second_voices = [cluster.speaker_stats for cluster in second]
        sound = voice_log_odds(first_voices, second_voices, settings, speaker_embedding)

        contiguous = [[row.is_contiguous_with(column) for column in second] for row in first]
        shorter_s = _shorter_speech_s(first_voices, second_voices)
        bonus = settings.continuity_log_odds / (1 + shorter_s / settings.continuity_half_s)
        continuity = np.multiply(contiguous, bonus)

        lips = _same_face_log_bayes_factor(
            [face_log_odds(cluster) for cluster in first],
            [face_log_odds(cluster) for cluster in second],
            settings,
        )
        scores = sound + continuity + lips - settings.min_merge_log_odds
        return _apply_name_constraints(scores, first, second)

    return linkage


def voice_log_odds(
    first: Sequence[SpeakerStats],
    second: Sequence[SpeakerStats],
    settings: VoiceClusteringSettings,
    speaker_embedding: SpeakerEmbeddingSettings,
) -> Array:
    """Calibrate `voice_evidence` into the log odds that two voices are one speaker's.

    The map is piecewise linear. A short voice gets a bonus before it, being likelier a known
    speaker than a new one, and its log odds are shrunk towards 0 after it.

    Parameters
    ----------
    first, second
        m voices and n voices, each with some speech.
    settings, speaker_embedding
        The settings of this stage, and of `voice_evidence`.

    Returns
    -------
    (m, n) array
    """
    shorter_s = _shorter_speech_s(first, second)
    bonus = settings.brief_voice_bonus / (1 + shorter_s / settings.brief_voice_s)
    evidence = voice_evidence(first, second, speaker_embedding) + bonus
    limit = settings.max_voice_log_odds
    log_odds = np.interp(
        evidence, [-1, 0, settings.knee_evidence, 1], [-limit, 0, settings.knee_log_odds, limit]
    )
    return log_odds / (1 + np.square(settings.half_trusted_voice_s / shorter_s))


def _shorter_speech_s(first: Sequence[SpeakerStats], second: Sequence[SpeakerStats]) -> Array:
    """Return the (m, n) seconds of speech of whichever voice of each pair has less."""
    return np.minimum.outer([voice.seconds for voice in first], [voice.seconds for voice in second])


def _apply_name_constraints(
    scores: Array, first: Sequence[VoiceCluster], second: Sequence[VoiceCluster]
) -> Array:
    """Where either cluster is named, score inf (must-link) for equal names, and else -inf."""
    row_names = np.array([cluster.name or "" for cluster in first])[:, None]
    column_names = np.array([cluster.name or "" for cluster in second])
    constraints = np.where(row_names == column_names, np.inf, -np.inf)
    both_unnamed = (row_names == "") & (column_names == "")
    return np.where(both_unnamed, scores, constraints)


class _SpeakerPosteriors(NamedTuple):
    """The posterior probabilities of who spoke each of some voice clusters.

    Attributes
    ----------
    offscreen : (clusters, 1) array
        The probability that it was no face in view.
    in_view : (clusters, faces) array
        The probability of each face, which is 0 for one that was never in view.
    out_of_view : (clusters, faces) array
        `offscreen` for the faces that were never in view, and 0 for the others.
    """

    offscreen: Array
    in_view: Array
    out_of_view: Array


def _speaker_posteriors(
    log_odds_by_cluster: Sequence[Mapping[FaceId, float]], faces: Sequence[FaceId]
) -> _SpeakerPosteriors:
    # The first column is for a speaker off screen, whose log odds are 0 by definition.
    logits = np.zeros((len(log_odds_by_cluster), 1 + len(faces)))
    for row, log_odds in enumerate(log_odds_by_cluster):
        logits[row, 1:] = [log_odds.get(face, -np.inf) for face in faces]
    offscreen, in_view = np.hsplit(softmax(logits), [1])
    return _SpeakerPosteriors(offscreen, in_view, offscreen * np.isneginf(logits[:, 1:]))


def _same_face_log_bayes_factor(
    first: Sequence[Mapping[FaceId, float]],
    second: Sequence[Mapping[FaceId, float]],
    settings: VoiceClusteringSettings,
) -> Array:
    """Return the lips' log Bayes factor for one speaker against two, from each `face_log_odds`.

    It adds up the ways in which two clusters can have one speaker: both are off screen, both are
    the same face's, or one is a face's and the other was spoken while that face was out of view.
    """
    faces = list(dict.fromkeys(chain(*first, *second)))
    rows, columns = _speaker_posteriors(first, faces), _speaker_posteriors(second, faces)
    both_offscreen = rows.offscreen @ columns.offscreen.T
    same_face = (np.exp(settings.same_lips_log_odds) * rows.in_view) @ columns.in_view.T
    out_of_view = rows.in_view @ columns.out_of_view.T + rows.out_of_view @ columns.in_view.T
    floor = np.exp(settings.other_lips_log_odds)
    return np.log(both_offscreen + same_face + out_of_view + floor)
