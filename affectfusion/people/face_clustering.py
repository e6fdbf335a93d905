"""Face clustering: which tracklets show the same person."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.people.clustering import agglomerate
from affectfusion.people.embeddings import Appearance, Voice, appearance_evidence, voice_evidence
from affectfusion.people.static_faces import MotionCounts
from affectfusion.people.tracklets import Tracklet

# Added to the evidence for a face that is back where one just was, in the same shot.
SAME_PLACE = 0.15
# The faces' voices can only tip the balance: by this share of their evidence, within these limits.
_VOICE_SHARE, _VOICE_LIMITS = 0.3, (-0.06, 0.01)
# A face that was hardly seen is likelier someone known than someone new. This is added for it, and
# halves when the weight of its samples reaches the second.
_BENEFIT_OF_DOUBT, _HALVING_WEIGHT = 0.05, 1.0
# A face that varies much within its own tracklets is less like its others too. Where its evidence
# with itself falls short of the first, this share of the shortfall is added.
_STEADY, _OF_UNSTEADINESS = 0.25, 0.4
# Someone who has come back often will come again: this is added for each factor of e by which one
# cluster has more tracklets than the other, up to the second.
_RECURRENCE, _MOST_RECURRENCE = 0.04, 0.05
# The usual evidence between two strangers, which counts for this many of a recording's own pairs.
_USUAL_STRANGERS, _USUAL_PAIRS = -0.19, 4
# Where the odds against any two being one exceed the first, this much more evidence is needed for
# each factor of e.
_USUAL_ODDS, _PER_LOG_ODDS = 2.5, 0.042
# Both are estimated from this many appearances at most.
_COMPARED = 200
# A face that shows for less than the first, in a recording longer than the second, is a flicker.
_SHORTEST_S, _VIDEO_S = 0.35, 1.0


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


def cluster_faces(tracklets: Sequence[Tracklet], duration_s: float) -> list[FaceCluster]:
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
    threshold = match_threshold([tracklet.appearance for tracklet in ordered])
    clusters = agglomerate(singles, partial(_evidence, threshold=threshold))
    shortest_s = _SHORTEST_S if duration_s > _VIDEO_S else 0
    humans = [c for c in clusters if c.appearance.human > 0 and c.seconds >= shortest_s]
    someone_moves = any(cluster.motion.moves for cluster in humans)
    return [cluster for cluster in humans if not (someone_moves and cluster.motion.static)]


def face_evidence(first: Sequence[Appearance], second: Sequence[Appearance]) -> Array:
    """For each pair, above 0 where they are likelier one person, by their appearance alone."""
    weights = np.minimum.outer(*([seen.weight for seen in side] for side in (first, second)))
    steadiness = np.minimum.outer(*([seen.steadiness for seen in side] for side in (first, second)))
    doubt = 1 / (1 + np.square(weights / _HALVING_WEIGHT))
    allowance = _OF_UNSTEADINESS * np.maximum(_STEADY - steadiness, 0)
    return appearance_evidence(first, second) + doubt * _BENEFIT_OF_DOUBT + (1 - doubt) * allowance


def match_threshold(appearances: Sequence[Appearance]) -> float:
    """The evidence that a match needs among these (score normalisation). It is more in one
    studio's light, where strangers look more alike than in a film, and among many people, where
    some look alike by chance."""
    clearest = sorted(appearances, key=lambda seen: -seen.weight)[:_COMPARED]
    if not clearest:
        return 0.0
    evidence = appearance_evidence(clearest, clearest)[np.triu_indices(len(clearest), 1)]
    strangers = evidence[evidence < 0]
    level = (strangers.sum() + _USUAL_PAIRS * _USUAL_STRANGERS) / (len(strangers) + _USUAL_PAIRS)
    odds_against = (len(strangers) + _USUAL_PAIRS) / (len(evidence) - len(strangers) + _USUAL_PAIRS)
    return float(
        level - _USUAL_STRANGERS + _PER_LOG_ODDS * max(np.log(odds_against / _USUAL_ODDS), 0)
    )


def _evidence(
    first: Sequence[FaceCluster], second: Sequence[FaceCluster], threshold: float
) -> Array:
    faces = face_evidence([c.appearance for c in first], [c.appearance for c in second]) - threshold
    counts = (np.log([len(c.tracklets) for c in side]) for side in (first, second))
    faces += np.minimum(_RECURRENCE * np.abs(np.subtract.outer(*counts)), _MOST_RECURRENCE)
    voices = voice_evidence([c.voice for c in first], [c.voice for c in second])
    places = [[_by_place(ours, theirs) for theirs in second] for ours in first]
    return faces + (_VOICE_SHARE * voices).clip(*_VOICE_LIMITS) + places


def _by_place(first: FaceCluster, second: FaceCluster) -> float:
    if first.seen_with & second.tracklets:
        return -np.inf
    follows = first.predecessors & second.tracklets or second.predecessors & first.tracklets
    return SAME_PLACE if follows else 0.0
