"""Running statistics of appearance embeddings and speaker embeddings, and their comparison.

The statistics are sums, so a cluster's are those of its members added up. They exist only while a
recording is read. `face/appearance.py` and `voice/speaker_embedding.py` compute the embeddings.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.settings import StageSettings, setting
from affectfusion.face.appearance import appearance_embedding, appearance_similarity
from affectfusion.face.observation import FaceObservation
from affectfusion.face.occlusion import OcclusionSettings, occluded_parts


@dataclass(frozen=True)
class AppearanceSettings(StageSettings):
    """How much each sample of a face counts in its tracklet's appearance embedding."""

    sample_falloff_deg: float = setting(40.0, low=1, high=180)
    """The angle of the head at which a sample's weight falls to about a third. Raising it lets
    profiles count more."""
    min_sample_weight: float = setting(0.1, low=0.01, high=1)
    """The least weight of a turned face, and the factor by which an occluded one's is multiplied.
    Raising it lets both count more."""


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
    """The length from which a turn has full weight in its voice. A longer turn counts no more,
    since all of it is in the same mood. Raising it lets short turns count less."""
    same_voice_margin: float = setting(0.17, low=-1, high=1)
    """Two voices are one speaker's if their similarity is at most this far below the mean
    similarity of the turns within each. Raising it finds fewer speakers."""
    prior_turn_similarity: float = setting(0.58, low=0, high=1)
    """The similarity between one speaker's turns that is assumed until enough of their turns have
    been compared. Raising it finds more speakers."""
    prior_turn_pairs: float = setting(1.0, low=0.01, high=100)
    """The number of pairs of turns that this assumption counts for. Raising it adapts more slowly
    to a speaker who varies."""
    live_embedding_s: int = setting(2, low=1, high=6)
    """The speech at an open segment's start from which live input guesses its speaker. Raising it
    guesses better, and takes longer."""


@dataclass(frozen=True)
class AppearanceStats:
    """Weighted sums over samples of a face, for re-identification.

    Attributes
    ----------
    total : (n,) array, or 0 without samples
        The weighted sum of the appearance embeddings.
    weight
        The sum of the weights. A frontal, unoccluded sample weighs 1.
    human_log_odds
        The weighted sum of the samples' log odds of being a human face.
    """

    total: Array | float = 0.0
    weight: float = 0.0
    human_log_odds: float = 0.0

    @classmethod
    def from_face(
        cls,
        face: FaceObservation,
        human_log_odds: float,
        settings: AppearanceSettings,
        occlusion: OcclusionSettings,
    ) -> "AppearanceStats":
        """Embed one face, as a sample that weighs less if it is turned away or occluded.

        Parameters
        ----------
        face
            The face in one frame.
        human_log_odds
            The log odds that it is a human's.
        settings, occlusion
            How a sample is weighted, and what counts as occluded.
        """
        yaw, pitch, _ = face.pose
        frontality = math.exp(-(yaw**2 + pitch**2) / settings.sample_falloff_deg**2)
        weight = max(frontality, settings.min_sample_weight)
        if occluded_parts(face, occlusion).any():
            weight *= settings.min_sample_weight
        return cls(weight * appearance_embedding(face), weight, weight * human_log_odds)

    def __add__(self, other: "AppearanceStats") -> "AppearanceStats":
        return AppearanceStats(
            self.total + other.total,
            self.weight + other.weight,
            self.human_log_odds + other.human_log_odds,
        )

    def __sub__(self, other: "AppearanceStats") -> "AppearanceStats":
        return self + AppearanceStats(-other.total, -other.weight, -other.human_log_odds)

    @cached_property
    def self_similarity(self) -> float:
        """The mean similarity between the face's samples, which is low if it varies much."""
        return mean_appearance_similarity([self], [self]).item()


@dataclass(frozen=True)
class SpeakerStats:
    """Weighted sums over the speaker embeddings of turns, for diarization.

    A turn with the unit embedding ``e`` and ``t`` seconds of speech has::

        scale  = min(t / full_weight_turn_s, 1)
        weight = scale / sqrt(1 + half_reliable_turn_s / t)

    A short turn's embedding is noisy, so its similarity to any other is too low. The square root
    makes up for that, by lengthening the mean embedding ``total / weight``. This weighting is our
    own.

    Attributes
    ----------
    total : (n,) array, or 0 without turns
        The sum of ``scale * e``.
    weight
        The sum of the weights.
    squared_scales, squared_weights
        The sums of ``scale**2`` and of ``weight**2``, from which `self_similarity` follows.
    seconds
        The total length of the turns' speech.
    """

    total: Array | float = 0.0
    weight: float = 0.0
    squared_scales: float = 0.0
    squared_weights: float = 0.0
    seconds: float = 0.0

    @classmethod
    def from_embedding(
        cls, embedding: Array, seconds: float, settings: SpeakerEmbeddingSettings
    ) -> "SpeakerStats":
        """Make the statistics of one turn.

        Parameters
        ----------
        embedding : (n,) array
            Its speaker embedding, of unit length.
        seconds
            The length of the speech that was embedded.
        settings
            How a turn is weighted.
        """
        scale = min(seconds / settings.full_weight_turn_s, 1)
        weight = scale * (1 + settings.half_reliable_turn_s / seconds) ** -0.5
        return cls(scale * embedding, weight, scale**2, weight**2, seconds)

    def __add__(self, other: "SpeakerStats") -> "SpeakerStats":
        return SpeakerStats(
            self.total + other.total,
            self.weight + other.weight,
            self.squared_scales + other.squared_scales,
            self.squared_weights + other.squared_weights,
            self.seconds + other.seconds,
        )

    def self_similarity(self, settings: SpeakerEmbeddingSettings) -> float:
        """Return the mean similarity between its different turns, shrunk towards a prior."""
        # The sum of x_i * x_j over the pairs i < j is ((sum of x)² - sum of x²) / 2.
        similarity_sum = (float(np.square(self.total).sum()) - self.squared_scales) / 2
        pairs = (self.weight**2 - self.squared_weights) / 2
        prior, prior_pairs = settings.prior_turn_similarity, settings.prior_turn_pairs
        return (similarity_sum + prior * prior_pairs) / (pairs + prior_pairs)


def mean_appearance_similarity(
    first: Sequence[AppearanceStats], second: Sequence[AppearanceStats]
) -> Array:
    """Compare m faces with n faces by the mean similarity of their samples (average linkage).

    Returns
    -------
    (m, n) array
        Above 0 where one person is likelier than two. Every face must have a sample.
    """
    return appearance_similarity(_mean_embeddings(first), _mean_embeddings(second))


def voice_evidence(
    first: Sequence[SpeakerStats],
    second: Sequence[SpeakerStats],
    settings: SpeakerEmbeddingSettings,
) -> Array:
    """Score pairs of voices for being one speaker's, by the cosine similarity of their turns.

    ::

        evidence = similarity(a, b) - (self_similarity(a) + self_similarity(b)) / 2 + margin

    Subtracting the self-similarities is our own normalisation. It allows more variation to someone
    who has both shouted and whispered than to a calm reader.

    Parameters
    ----------
    first, second
        m voices and n voices.
    settings
        The margin, and the prior of the self-similarity.

    Returns
    -------
    (m, n) array
        Above 0 where one speaker is likelier than two, and 0 where either voice has no speech.
    """
    evidence = np.zeros((len(first), len(second)))
    rows = [index for index, voice in enumerate(first) if voice.seconds]
    columns = [index for index, voice in enumerate(second) if voice.seconds]
    if rows and columns:
        row_voices = [first[row] for row in rows]
        column_voices = [second[column] for column in columns]
        self_similarities = np.add.outer(
            [voice.self_similarity(settings) for voice in row_voices],
            [voice.self_similarity(settings) for voice in column_voices],
        )
        similarity = _mean_embeddings(row_voices) @ _mean_embeddings(column_voices).T
        evidence[np.ix_(rows, columns)] = (
            similarity - self_similarities / 2 + settings.same_voice_margin
        )
    return evidence


def _mean_embeddings(statistics: Sequence[AppearanceStats | SpeakerStats]) -> Array:
    return np.array([np.divide(stats.total, stats.weight) for stats in statistics])
