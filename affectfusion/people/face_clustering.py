"""Person re-identification (re-ID) by face clustering: which tracklets show the same person.

The method is the usual one for faces in video: agglomerative clustering of the tracklets'
appearance embeddings, with a cannot-link constraint between faces that share a frame. The bonuses
and the adaptive threshold are our own heuristics. People are linked within one recording only.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.settings import StageSettings, setting
from affectfusion.people.clustering import agglomerate
from affectfusion.people.embeddings import (
    AppearanceStats,
    SpeakerEmbeddingSettings,
    SpeakerStats,
    mean_appearance_similarity,
    voice_evidence,
)
from affectfusion.people.static_faces import MotionCounts, StaticFaceSettings
from affectfusion.people.tracklets import Tracklet

# The most faces from which `match_threshold` is estimated, which bounds its memory.
_MAX_COHORT_SIZE = 200


@dataclass(frozen=True)
class FaceClusteringSettings(StageSettings):
    """Which tracklets show the same person (re-identification). Margins and bonuses are in units of
    appearance similarity, where 0 is even odds."""

    face_match_margin: float = setting(0.0, low=-2, high=2)
    """The similarity that a match needs beyond the threshold that is estimated from the recording's
    pairs of strangers. Raising it finds more people."""
    live_match_margin: float = setting(0.03, low=-2, high=2)
    """The further similarity that live input needs, since a wrong split is easier to undo later
    than a wrong merge. Raising it finds more people live."""
    live_deciding_samples: int = setting(4, low=1, high=100)
    """The number of appearance samples after which a live tracklet keeps its person. Raising it
    corrects more first guesses."""
    same_place_bonus: float = setting(0.15, low=0, high=2)
    """The bonus for a face that is back where one just was, in the same shot. Raising it joins more
    people who swap seats."""
    voice_weight: float = setting(0.3, low=0, high=10)
    """The weight of the evidence from the two faces' voices. Raising it lets the voices reach their
    limits sooner."""
    max_voice_bonus: float = setting(0.01, low=0, high=2)
    """The most that like voices add. Raising it joins more faces that sound alike."""
    max_voice_penalty: float = setting(0.06, low=0, high=2)
    """The most that unlike voices take away. Raising it separates more faces that sound
    different."""
    brief_face_bonus: float = setting(0.05, low=0, high=2)
    """The bonus for a face that was hardly seen, which is likelier someone known than someone new.
    Raising it finds fewer people."""
    brief_face_samples: float = setting(1.0, low=0.01, high=100)
    """The number of clear samples at which that bonus is halved. Raising it gives the bonus to more
    faces."""
    steady_face_similarity: float = setting(0.25, low=-2, high=2)
    """A face whose samples are less similar to each other than this gets a bonus, which is a share
    of the shortfall. Raising it finds fewer people."""
    unsteady_face_weight: float = setting(0.4, low=0, high=2)
    """The share of that shortfall that becomes the bonus. Raising it joins more faces that vary
    much."""
    recurrence_bonus: float = setting(0.04, low=0, high=2)
    """The bonus for each factor of e by which one cluster has more tracklets than the other, since
    someone who came back often will come again. Raising it gives more tracklets to the main
    people."""
    max_recurrence_bonus: float = setting(0.05, low=0, high=2)
    """The limit of that bonus. Raising it gives more tracklets to the main people."""
    prior_stranger_similarity: float = setting(-0.19, low=-2, high=0)
    """The usual similarity of two strangers; the threshold follows how far a recording's strangers
    lie above it. Raising it finds fewer people."""
    prior_stranger_pairs: float = setting(4.0, low=0.01, high=1000)
    """The number of a recording's own pairs that this prior counts for. Raising it adapts the
    threshold less to the recording."""
    crowd_odds: float = setting(2.5, low=0.01, high=1000)
    """The odds against any two tracklets being one person above which the threshold rises. Raising
    it finds fewer people in a crowd."""
    crowd_margin: float = setting(0.042, low=0, high=2)
    """How much the threshold rises for each factor of e in those odds. Raising it finds more people
    in a crowd."""
    min_person_s: float = setting(0.35, low=0, high=600)
    """The total time for which a face must be in view; a briefer one is dropped as a flicker.
    Raising it drops more passers-by."""
    flicker_min_recording_s: float = setting(1.0, low=0, high=600)
    """Flickers are dropped only from recordings that are longer than this. Raising it keeps every
    face of longer clips."""


@dataclass(frozen=True)
class FaceCluster:
    """The tracklets that are taken to show one person. `+` merges two clusters.

    Attributes
    ----------
    tracklets
        The tracklets' numbers.
    cannot_link
        The numbers of the tracklets that shared a frame with one of them.
    predecessors
        The numbers of the tracklets whose place one of them took within a shot. It includes None if
        one of them had no predecessor.
    appearance, speaker_stats, motion, seconds
        The sums of the tracklets' fields of the same names.
    """

    tracklets: frozenset[int]
    cannot_link: frozenset[int]
    predecessors: frozenset[int | None]
    appearance: AppearanceStats
    speaker_stats: SpeakerStats
    motion: MotionCounts
    seconds: float

    @classmethod
    def from_tracklet(cls, tracklet: Tracklet) -> "FaceCluster":
        """Make a cluster of one tracklet."""
        return cls(
            frozenset([tracklet.number]),
            frozenset(tracklet.cannot_link),
            frozenset([tracklet.predecessor]),
            tracklet.appearance,
            tracklet.speaker_stats,
            tracklet.motion,
            tracklet.seconds,
        )

    def __add__(self, other: "FaceCluster") -> "FaceCluster":
        return FaceCluster(
            self.tracklets | other.tracklets,
            self.cannot_link | other.cannot_link,
            self.predecessors | other.predecessors,
            self.appearance + other.appearance,
            self.speaker_stats + other.speaker_stats,
            self.motion + other.motion,
            self.seconds + other.seconds,
        )


def cluster_faces(
    tracklets: Sequence[Tracklet],
    duration_s: float,
    settings: FaceClusteringSettings,
    static_faces: StaticFaceSettings,
    speaker_embedding: SpeakerEmbeddingSettings,
) -> list[FaceCluster]:
    """Group a recording's tracklets into people, by constrained agglomerative clustering.

    Two faces in one frame are always two people. A face that returns to another's place within a
    shot needs less similarity. Otherwise appearance decides, with a little help from the voice.

    Parameters
    ----------
    tracklets
        All of the recording's tracklets.
    duration_s
        The recording's length.
    settings, static_faces, speaker_embedding
        The settings of this stage, of the static-face filter, and of `voice_evidence`.

    Returns
    -------
    list
        The people, in order of first appearance. Faces that are not human or were in view too
        briefly are left out, and so are photos and posters if another face moves.
    """
    # 1. Adapt the threshold to this recording.
    tracklets = sorted(tracklets, key=lambda tracklet: tracklet.number)
    threshold = match_threshold([tracklet.appearance for tracklet in tracklets], settings)

    # 2. Cluster.
    linkage = partial(
        _face_linkage, threshold=threshold, settings=settings, speaker_embedding=speaker_embedding
    )
    clusters = agglomerate([FaceCluster.from_tracklet(tracklet) for tracklet in tracklets], linkage)

    # 3. Drop what is not human, and faces that only flickered.
    min_seconds = settings.min_person_s if duration_s > settings.flicker_min_recording_s else 0
    people = [
        cluster
        for cluster in clusters
        if cluster.appearance.human_log_odds > 0 and cluster.seconds >= min_seconds
    ]

    # 4. Drop photos and posters, unless no face moves.
    if any(cluster.motion.is_moving(static_faces) for cluster in people):
        return [cluster for cluster in people if not cluster.motion.is_static(static_faces)]
    return people


def face_match_scores(
    first: Sequence[AppearanceStats],
    second: Sequence[AppearanceStats],
    settings: FaceClusteringSettings,
) -> Array:
    """Score pairs of faces for being one person, by their appearance alone.

    The score is the similarity plus a bonus. A face with few samples gets `brief_face_bonus`. One
    with many instead gets a bonus that grows as its samples differ among themselves. The first
    depends on the pair's lower weight, and the second on its lower self-similarity.

    Parameters
    ----------
    first, second
        m faces and n faces, each with at least one sample.
    settings
        The sizes of the bonuses.

    Returns
    -------
    (m, n) array
        Scores to be compared with `match_threshold`.
    """
    weight = np.minimum.outer([face.weight for face in first], [face.weight for face in second])
    self_similarity = np.minimum.outer(
        [face.self_similarity for face in first], [face.self_similarity for face in second]
    )
    # This runs from 1 for a face that was hardly seen to 0 for one with many samples.
    brevity = 1 / (1 + np.square(weight / settings.brief_face_samples))
    shortfall = np.maximum(settings.steady_face_similarity - self_similarity, 0)
    unsteady_bonus = settings.unsteady_face_weight * shortfall
    similarity = mean_appearance_similarity(first, second)
    return similarity + brevity * settings.brief_face_bonus + (1 - brevity) * unsteady_bonus


def match_threshold(
    appearances: Sequence[AppearanceStats], settings: FaceClusteringSettings
) -> float:
    """Estimate the score that a match needs among a recording's faces (score normalisation).

    Pairs with a negative similarity are taken to be strangers (impostors). The threshold rises with
    their mean similarity, since strangers look more alike in one studio's light than in a film. It
    also rises with their share of all pairs, since among many people some look alike by chance.
    """
    cohort = sorted(appearances, key=lambda face: -face.weight)[:_MAX_COHORT_SIZE]
    if not cohort:
        return 0.0
    similarities = mean_appearance_similarity(cohort, cohort)[np.triu_indices(len(cohort), 1)]
    strangers = similarities[similarities < 0]
    match_count = len(similarities) - len(strangers)
    prior, prior_pairs = settings.prior_stranger_similarity, settings.prior_stranger_pairs
    stranger_mean = (strangers.sum() + prior_pairs * prior) / (len(strangers) + prior_pairs)
    odds_against_match = (len(strangers) + prior_pairs) / (match_count + prior_pairs)
    crowding = settings.crowd_margin * max(np.log(odds_against_match / settings.crowd_odds), 0)
    return float(stranger_mean - prior + crowding) + settings.face_match_margin


def _face_linkage(
    first: Sequence[FaceCluster],
    second: Sequence[FaceCluster],
    threshold: float,
    settings: FaceClusteringSettings,
    speaker_embedding: SpeakerEmbeddingSettings,
) -> Array:
    """Score pairs of clusters as ``appearance - threshold + recurrence + voice + position``."""
    scores = face_match_scores(
        [cluster.appearance for cluster in first],
        [cluster.appearance for cluster in second],
        settings,
    )
    scores -= threshold

    # A small cluster gets a bonus for joining a large one, since someone who has come back often is
    # likely to come back again.
    log_size_ratio = np.subtract.outer(
        np.log([len(cluster.tracklets) for cluster in first]),
        np.log([len(cluster.tracklets) for cluster in second]),
    )
    recurrence = settings.recurrence_bonus * np.abs(log_size_ratio)
    scores += np.minimum(recurrence, settings.max_recurrence_bonus)

    voice = settings.voice_weight * voice_evidence(
        [cluster.speaker_stats for cluster in first],
        [cluster.speaker_stats for cluster in second],
        speaker_embedding,
    )
    voice = voice.clip(-settings.max_voice_penalty, settings.max_voice_bonus)

    bonus = settings.same_place_bonus
    position = [[_position_score(row, column, bonus) for column in second] for row in first]
    return scores + voice + position


def _position_score(first: FaceCluster, second: FaceCluster, same_place_bonus: float) -> float:
    """Return -inf if the two shared a frame (cannot-link), or a bonus if they shared a place."""
    if first.cannot_link & second.tracklets:
        return -np.inf
    if first.predecessors & second.tracklets or second.predecessors & first.tracklets:
        return same_place_bonus
    return 0.0
