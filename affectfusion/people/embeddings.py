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
from affectfusion.face.appearance import appearance_embedding, appearance_similarity
from affectfusion.face.cover import hidden_parts
from affectfusion.face.observation import FaceObservation

# The similarity at which two appearances are as likely one person's as two people's.
_SAME_APPEARANCE = 0.0
# A sample's weight falls to a third at this angle of the head, and to the least under a cover.
_CLEAR_DEGREES, _LEAST_WEIGHT = 40, 0.1
# Two voices are one if they are within this much as alike as each one's own turns are. Until those
# show it, they are taken to be as alike as is usual, which counts for this many pairs of turns.
_LEEWAY, _USUAL, _USUAL_PAIRS = 0.17, 0.58, 1.0
# A turn of the first length is, squared, half as like its speaker as a long one. Beyond the second,
# more of one turn adds little, since it is all in one mood.
_HALF_HEARD_S, _WELL_HEARD_S = 0.35, 1.2


@dataclass(frozen=True)
class Appearance:
    """Weighted sums of appearance embeddings, and of the log odds that each was of a human."""

    total: Array | float = 0.0
    weight: float = 0.0
    human: float = 0.0

    @classmethod
    def of(cls, face: FaceObservation, human_log_odds: float) -> "Appearance":
        """One sample, which counts for less where the face is turned away or covered."""
        yaw, pitch, _ = face.pose
        weight = max(math.exp(-(yaw**2 + pitch**2) / _CLEAR_DEGREES**2), _LEAST_WEIGHT)
        weight *= _LEAST_WEIGHT if hidden_parts(face).any() else 1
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
    def of(cls, embedding: Array, seconds: float) -> "Voice":
        length = min(seconds / _WELL_HEARD_S, 1)
        weight = length * (1 + _HALF_HEARD_S / seconds) ** -0.5
        return cls(length * embedding, weight, length**2, weight**2, seconds)

    def __add__(self, other: "Voice") -> "Voice":
        return Voice(**{name: value + getattr(other, name) for name, value in vars(self).items()})

    @property
    def steadiness(self) -> float:
        """The mean similarity of its turns."""
        alike = (float(np.square(self.total).sum()) - self.lengths) / 2
        pairs = (self.weight**2 - self.weights) / 2
        return (alike + _USUAL * _USUAL_PAIRS) / (pairs + _USUAL_PAIRS)


def appearance_evidence(first: Sequence[Appearance], second: Sequence[Appearance]) -> Array:
    """For each pair, above 0 where they are likelier one person. All must have been seen."""
    return appearance_similarity(_means(first), _means(second)) - _SAME_APPEARANCE


def voice_evidence(first: Sequence[Voice], second: Sequence[Voice]) -> Array:
    """Likewise, and 0 where one was never heard. Someone who has shouted and whispered is allowed
    more than a calm reader."""
    evidence = np.zeros((len(first), len(second)))
    rows, columns = (
        np.flatnonzero([voice.seconds for voice in side]).tolist() for side in (first, second)
    )
    if rows and columns:
        ours, theirs = [first[row] for row in rows], [second[column] for column in columns]
        steadiness = np.add.outer(
            *([voice.steadiness for voice in side] for side in (ours, theirs))
        )
        evidence[np.ix_(rows, columns)] = _means(ours) @ _means(theirs).T - steadiness / 2 + _LEEWAY
    return evidence


def _means(sums: Sequence[Appearance | Voice]) -> Array:
    return np.array([np.divide(summed.total, summed.weight) for summed in sums])
