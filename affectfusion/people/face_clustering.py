"""Face clustering: which tracklets show the same person."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.settings import StageSettings, setting
from affectfusion.people.clustering import agglomerate
from affectfusion.people.embeddings import (
    Appearance,
    SpeakerEmbeddingSettings,
    Voice,
    appearance_evidence,
    voice_evidence,
)
from affectfusion.people.static_faces import MotionCounts, StaticFaceSettings
from affectfusion.people.tracklets import Tracklet

# The match threshold is estimated from this many appearances at most, which bounds its memory.
_COMPARED = 200


@dataclass(frozen=True)
class FaceClusteringSettings(StageSettings):
    """Which tracklets show the same person (re-identification). Margins and bonuses are in units of
    appearance similarity, where 0 is even odds."""

    face_match_margin: float = setting(0.0, low=-2, high=2)
    """The similarity that a match needs beyond the threshold that the recording's own strangers
    set. Raising it finds more people."""
    live_match_margin: float = setting(0.03, low=-2, high=2)
    """The further similarity that live input needs, since two people are easier to join later than
    one is to part. Raising it finds more people live."""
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
    """The most that unlike voices take away. Raising it parts more faces that sound different."""
    brief_face_bonus: float = setting(0.05, low=0, high=2)
    """The bonus for a face that was hardly seen, which is likelier someone known than someone new.
    Raising it finds fewer people."""
    brief_face_samples: float = setting(1.0, low=0.01, high=100)
    """The number of clear samples at which that bonus is halved. Raising it gives the bonus to more
    faces."""
    steady_face_similarity: float = setting(0.25, low=-2, high=2)
    """A face whose own samples are less similar than this is allowed a part of the shortfall.
    Raising it finds fewer people."""
    unsteady_face_weight: float = setting(0.4, low=0, high=2)
    """The part of that shortfall that is allowed. Raising it joins more faces that vary much."""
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
    """The time for which a face must show in all, or it is a flicker. Raising it drops more
    passers-by."""
    flicker_min_recording_s: float = setting(1.0, low=0, high=600)
    """Flickers are dropped only from recordings that are longer than this. Raising it keeps every
    face of longer clips."""


@dataclass(frozen=True)
class FaceCluster:
    """The sum of some tracklets, which it knows by their numbers."""

    tracklets: frozenset[int]
    seen_with: frozenset[int]
    predecessors: frozenset[int | None]
    appearance: Appearance
    voice: Voice
    motion: MotionCounts
    seconds: float

    @classmethod
    def of(cls, tracklet: Tracklet) -> "FaceCluster":
        return cls(
            frozenset([tracklet.number]),
            frozenset(tracklet.seen_with),
            frozenset([tracklet.predecessor]),
            tracklet.appearance,
            tracklet.voice,
            tracklet.motion,
            tracklet.seconds,
        )

    def __add__(self, other: "FaceCluster") -> "FaceCluster":
        return FaceCluster(
            self.tracklets | other.tracklets,
            self.seen_with | other.seen_with,
            self.predecessors | other.predecessors,
            self.appearance + other.appearance,
            self.voice + other.voice,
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

    Evidence has a rank. Two faces in one frame are two people. A face that returns to its place
    within a shot needs less likeness. Only then do appearance and voice count.

    Returns
    -------
    list
        The people, in the order in which they appear. Left out are flickers, what is not human,
        and, where someone moves, pictures of faces.
    """
    ordered = sorted(tracklets, key=lambda tracklet: tracklet.number)
    singles = [FaceCluster.of(tracklet) for tracklet in ordered]
    threshold = match_threshold([tracklet.appearance for tracklet in ordered], settings)
    evidence = partial(
        _evidence, threshold=threshold, settings=settings, speaker_embedding=speaker_embedding
    )
    clusters = agglomerate(singles, evidence)
    shortest_s = settings.min_person_s if duration_s > settings.flicker_min_recording_s else 0
    humans = [c for c in clusters if c.appearance.human > 0 and c.seconds >= shortest_s]
    if any(cluster.motion.moves(static_faces) for cluster in humans):
        return [cluster for cluster in humans if not cluster.motion.is_static(static_faces)]
    return humans


def face_evidence(
    first: Sequence[Appearance], second: Sequence[Appearance], settings: FaceClusteringSettings
) -> Array:
    """For each pair, above 0 where they are likelier one person, by their appearance alone."""
    weights = np.minimum.outer(*([seen.weight for seen in side] for side in (first, second)))
    steadiness = np.minimum.outer(*([seen.steadiness for seen in side] for side in (first, second)))
    doubt = 1 / (1 + np.square(weights / settings.brief_face_samples))
    allowance = settings.unsteady_face_weight * np.maximum(
        settings.steady_face_similarity - steadiness, 0
    )
    similarity = appearance_evidence(first, second)
    return similarity + doubt * settings.brief_face_bonus + (1 - doubt) * allowance


def match_threshold(appearances: Sequence[Appearance], settings: FaceClusteringSettings) -> float:
    """The evidence that a match needs among these (score normalisation). It is more in one
    studio's light, where strangers look more alike than in a film, and among many people, where
    some look alike by chance."""
    clearest = sorted(appearances, key=lambda seen: -seen.weight)[:_COMPARED]
    if not clearest:
        return 0.0
    evidence = appearance_evidence(clearest, clearest)[np.triu_indices(len(clearest), 1)]
    strangers = evidence[evidence < 0]
    prior, prior_pairs = settings.prior_stranger_similarity, settings.prior_stranger_pairs
    level = (strangers.sum() + prior_pairs * prior) / (len(strangers) + prior_pairs)
    odds_against = (len(strangers) + prior_pairs) / (len(evidence) - len(strangers) + prior_pairs)
    crowding = settings.crowd_margin * max(np.log(odds_against / settings.crowd_odds), 0)
    return float(level - prior + crowding) + settings.face_match_margin


def _evidence(
    first: Sequence[FaceCluster],
    second: Sequence[FaceCluster],
    threshold: float,
    settings: FaceClusteringSettings,
    speaker_embedding: SpeakerEmbeddingSettings,
) -> Array:
    faces = face_evidence([c.appearance for c in first], [c.appearance for c in second], settings)
    faces -= threshold
    counts = (np.log([len(c.tracklets) for c in side]) for side in (first, second))
    recurrence = settings.recurrence_bonus * np.abs(np.subtract.outer(*counts))
    faces += np.minimum(recurrence, settings.max_recurrence_bonus)
    voices = voice_evidence([c.voice for c in first], [c.voice for c in second], speaker_embedding)
    places = [
        [_by_place(ours, theirs, settings.same_place_bonus) for theirs in second] for ours in first
    ]
    voice_limits = -settings.max_voice_penalty, settings.max_voice_bonus
    return faces + (settings.voice_weight * voices).clip(*voice_limits) + places


def _by_place(first: FaceCluster, second: FaceCluster, bonus: float) -> float:
    if first.seen_with & second.tracklets:
        return -np.inf
    follows = first.predecessors & second.tracklets or second.predecessors & first.tracklets
    return bonus if follows else 0.0
