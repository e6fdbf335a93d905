"""How someone has looked so far, and how much that says that two are one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from affectfusion.core.arrays import Array

# The similarity at which one person is as likely as two.
_SAME = 0.5
# A face that is back where one just was needs so much less.
SAME_PLACE = 0.15


@dataclass(frozen=True)
class Looks:
    """A weighted sum of looks. It lasts only as long as the recording is read."""

    total: Array | float = 0.0
    weight: float = 0.0

    def __add__(self, other: "Looks") -> "Looks":
        return Looks(self.total + other.total, self.weight + other.weight)

    def __sub__(self, other: "Looks") -> "Looks":
        return self + Looks(-other.total, -other.weight)


def evidence(first: Sequence[Looks], second: Sequence[Looks]) -> Array:
    """For each pair, by the mean similarity of their looks: above 0 where they are likelier one."""
    if not (first and second):
        return np.zeros((len(first), len(second)))
    ours, theirs = (np.array([one.total / one.weight for one in own]) for own in (first, second))
    return ours @ theirs.T - _SAME
