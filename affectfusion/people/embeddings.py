"""How someone has looked and sounded so far, and how much that says that two are one person.

Both are sums, so a cluster's is that of its members. They last only while a recording is read.
Evidence is a mean similarity, less the one at which one person is as likely as two.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.settings import StageSettings, setting
from affectfusion.face.appearance import appearance_embedding, appearance_similarity
from affectfusion.face.cover import OcclusionSettings, hidden_parts
from affectfusion.face.observation import FaceObservation


@dataclass(frozen=True)
class AppearanceSettings(StageSettings):
    """How much each sample of a face counts in its tracklet's appearance embedding."""

    sample_falloff_deg: float = setting(40.0, low=1, high=180)
    """The angle of the head at which a sample's weight falls to about a third. Raising it lets
    profiles count more."""
    min_sample_weight: float = setting(0.1, low=0.01, high=1)
    """The least weight of a turned face, and the factor for a covered one. Raising it lets both
    count more."""


@dataclass(frozen=True)
class SpeakerEmbeddingSettings(StageSettings):
    """How a turn's speaker embedding is made, and how two voices are compared."""

    resemblyzer_share: float = setting(0.4, low=0, high=1)
    """Resemblyzer's share in a similarity; the rest is our segmentation network's. Raising it tells
    more strangers apart, and takes more shouts for someone else."""
    speech_context_s: float = setting(0.3, low=0, high=0.5)
    """The sound on either side of a window's speech that the speech networks also get. Raising it
    gives them more context, and takes longer."""
    min_unoverlapped_s: float = setting(1.0, low=0.032, high=10)
    """Overlapped speech is left out of an embedding if this much, or half of the turn, remains.
    Raising it leaves more overlap in."""
    half_reliable_turn_s: float = setting(0.35, low=0, high=10)
    """The length of a turn whose squared similarity to its speaker is half that of a long turn.
    Raising it expects less similarity of short turns."""
    full_weight_turn_s: float = setting(1.2, low=0.1, high=10)
    """The length from which a turn has full weight in its voice; more of one turn is all in one
    mood. Raising it lets short turns count less."""
    same_voice_margin: float = setting(0.17, low=-1, high=1)
    """Two voices are one if they are within this of being as similar as each one's own turns are.
    Raising it finds fewer speakers."""
    prior_turn_similarity: float = setting(0.58, low=0, high=1)
    """The similarity of one speaker's turns that is assumed until their own turns show it. Raising
    it finds more speakers."""
    prior_turn_pairs: float = setting(1.0, low=0.01, high=100)
    """The number of pairs of turns that this assumption counts for. Raising it adapts more slowly
    to a speaker who varies."""
    live_embedding_s: int = setting(2, low=1, high=6)
    """The speech at an open segment's start from which live input guesses its speaker. Raising it
    guesses better, and takes longer."""


@dataclass(frozen=True)
class Appearance:
    """Weighted sums of appearance embeddings, and of the log odds that each was of a human."""

    total: Array | float = 0.0
    weight: float = 0.0
    human: float = 0.0

    @classmethod
    def of(
        cls,
        face: FaceObservation,
        human_log_odds: float,
        settings: AppearanceSettings,
        occlusion: OcclusionSettings,
    ) -> "Appearance":
        """One sample, which counts for less where the face is turned away or covered."""
        yaw, pitch, _ = face.pose
        frontality = math.exp(-(yaw**2 + pitch**2) / settings.sample_falloff_deg**2)
        weight = max(frontality, settings.min_sample_weight)
        weight *= settings.min_sample_weight if hidden_parts(face, occlusion).any() else 1
        return cls(weight * appearance_embedding(face), weight, weight * human_log_odds)

    def __add__(self, other: "Appearance") -> "Appearance":
        return Appearance(
            self.total + other.total, self.weight + other.weight, self.human + other.human
        )

    def __sub__(self, other: "Appearance") -> "Appearance":
        return self + Appearance(-other.total, -other.weight, -other.human)

    @cached_property
    def steadiness(self) -> float:
        """The mean evidence among its own samples."""
        return appearance_evidence([self], [self]).item()


@dataclass(frozen=True)
class Voice:
    """A weighted sum of turns' speaker embeddings. With the sums of the squares of their `lengths`
    and of their `weights`, it also says how alike those turns were."""

    total: Array | float = 0.0
    weight: float = 0.0
    lengths: float = 0.0
    weights: float = 0.0
    seconds: float = 0.0

    @classmethod
    def of(cls, embedding: Array, seconds: float, settings: SpeakerEmbeddingSettings) -> "Voice":
        length = min(seconds / settings.full_weight_turn_s, 1)
        weight = length * (1 + settings.half_reliable_turn_s / seconds) ** -0.5
        return cls(length * embedding, weight, length**2, weight**2, seconds)

    def __add__(self, other: "Voice") -> "Voice":
        return Voice(**{name: value + getattr(other, name) for name, value in vars(self).items()})

    def steadiness(self, settings: SpeakerEmbeddingSettings) -> float:
        """The mean similarity of its turns."""
        alike = (float(np.square(self.total).sum()) - self.lengths) / 2
        pairs = (self.weight**2 - self.weights) / 2
        prior_pairs = settings.prior_turn_pairs
        return (alike + settings.prior_turn_similarity * prior_pairs) / (pairs + prior_pairs)


def appearance_evidence(first: Sequence[Appearance], second: Sequence[Appearance]) -> Array:
    """For each pair, above 0 where they are likelier one person. All must have been seen."""
    return appearance_similarity(_means(first), _means(second))


def voice_evidence(
    first: Sequence[Voice], second: Sequence[Voice], settings: SpeakerEmbeddingSettings
) -> Array:
    """Likewise, and 0 where one was never heard. Someone who has shouted and whispered is allowed
    more than a calm reader."""
    evidence = np.zeros((len(first), len(second)))
    rows, columns = (
        np.flatnonzero([voice.seconds for voice in side]).tolist() for side in (first, second)
    )
    if rows and columns:
        ours, theirs = [first[row] for row in rows], [second[column] for column in columns]
        steadiness = np.add.outer(
            *([voice.steadiness(settings) for voice in side] for side in (ours, theirs))
        )
        similarity = _means(ours) @ _means(theirs).T
        evidence[np.ix_(rows, columns)] = similarity - steadiness / 2 + settings.same_voice_margin
    return evidence


def _means(sums: Sequence[Appearance | Voice]) -> Array:
    return np.array([np.divide(summed.total, summed.weight) for summed in sums])
