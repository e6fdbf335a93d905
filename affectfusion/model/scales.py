"""A continuous scale, such as valence: a linear head on each expert's features, and their fusion.

Each head's reading is taken to be the true value times a gain, plus noise. The fused value is the
likeliest true one, given whichever readings there are.
"""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.branches import FUSED, branch_masks, branch_names


class ScaleHead(NamedTuple):
    """At the scale's centre it reads `offset`, and `gain` more for each unit above that."""

    modality: str
    usual: Array
    weights: Array
    offset: float = 0.0
    gain: float = 1.0

    def __call__(self, features: Array) -> float:
        """From the mean over time. A feature that could not be measured counts as usual."""
        return float(np.nan_to_num(features - self.usual) @ self.weights)


@dataclass(frozen=True)
class Scale:
    """`noise` is the covariance of the heads' errors. Before any reading, values lie around the
    `centre` with `variance`. `zero` is the value of someone neutral, where that is known."""

    heads: Mapping[str, ScaleHead]
    noise: Array
    centre: float
    variance: float
    limits: tuple[float, float]
    zero: float | None = None

    @cached_property
    def result_names(self) -> list[str]:
        """The name of each value that a call gives: "fused", and then each branch's."""
        return [FUSED, *branch_names(head.modality for head in self.heads.values())]

    @cached_property
    def _branch_masks(self) -> Array:
        return branch_masks([head.modality for head in self.heads.values()])

    def __call__(
        self, features: Mapping[str, Array | None], baselines: Mapping[str, Array] | None = None
    ) -> Array:
        """Rate the features, for each of `result_names`; NaN without evidence.

        `baselines` are a person's neutral features, by expert, which set that person's zero.
        """
        own = baselines if baselines and self.zero is not None else {}
        origin = self.zero if own and self.zero is not None else self.centre
        readings = np.full(len(self.heads), np.nan)
        for index, (name, head) in enumerate(self.heads.items()):
            if (found := features.get(name)) is not None:
                expected = head.offset + head.gain * (origin - self.centre)
                at_origin = head(own[name]) if name in own else expected
                readings[index] = head(found.mean(axis=0)) - at_origin
        present = np.isfinite(readings)
        masks = (present, *(present & self._branch_masks))
        return np.clip([origin + self._fused(readings, mask) for mask in masks], *self.limits)

    def of(self, experts: Collection[str]) -> "Scale":
        """With only these experts' heads."""
        kept = [name in experts for name in self.heads]
        heads = {name: head for name, head in self.heads.items() if name in experts}
        return replace(self, heads=heads, noise=self.noise[np.ix_(kept, kept)])

    def _fused(self, readings: Array, kept: Array) -> float:
        if not kept.any():
            return math.nan
        gains = np.array([head.gain for head in self.heads.values()])[kept]
        trust = np.linalg.solve(self.noise[np.ix_(kept, kept)], gains)
        return float(trust @ readings[kept] / (trust @ gains + 1 / self.variance))
