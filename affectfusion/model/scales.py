"""Continuous scales, such as valence: a linear head on each expert's features, and their fusion.

The *reading* r[j] of head j is its regression's raw output, given the mean x[j] of its expert's
features over time::

    r[j] = weights[j] . (x[j] - feature_means[j])

The readings are modelled as noisy linear measurements of the true value y, with a Gaussian prior::

    r[j] = offset[j] + gain[j] * (y - centre) + error[j]
    error ~ Normal(0, noise),  y ~ Normal(centre, variance)

The fused value is the posterior mean of y, clipped to the scale's limits. With d = r - offset, and
with the gains g and the covariance N of only those heads that have a reading, it is::

    y = centre + (g' inv(N) d) / (g' inv(N) g + 1 / variance)

This is inverse-variance weighting with shrinkage towards the centre, which grows as the readings
become fewer or noisier. With a person's profile, the scale's `zero` takes the place of
the centre, and d is measured from each head's reading of that person's neutral features.

`training/fitting/scales.py` fits these parameters.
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
    """A linear regression from one expert's features to a scale.

    Attributes
    ----------
    modality
        The name of the expert's branch.
    feature_means : (features,) array
        The features' means in training.
    weights : (features,) array
        The regression's coefficients.
    offset
        The expected reading where the true value is the scale's centre.
    gain
        How much the expected reading rises for each unit of the true value.
    """

    modality: str
    feature_means: Array
    weights: Array
    offset: float = 0.0
    gain: float = 1.0

    def __call__(self, features: Array) -> float:
        """Compute the reading for (features,) means over time. NaN counts as the training mean."""
        return float(np.nan_to_num(features - self.feature_means) @ self.weights)


@dataclass(frozen=True)
class Scale:
    """The heads of one continuous rating, and the Gaussian model by which they are fused.

    Attributes
    ----------
    heads
        By expert.
    noise : (heads, heads) array
        The covariance of the heads' errors.
    centre, variance
        The mean and variance of the prior over the true value.
    limits
        The range to which the fused value is clipped.
    zero
        The rating of a neutral expression, which a person's neutral baseline is taken to have. If
        it is None, profiles do not affect this scale.
    """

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
        """Rate a segment from all experts, and from each branch alone.

        Parameters
        ----------
        features
            By expert, an array of shape (steps, features), or None if it abstained.
        baselines
            By expert, the person's neutral features, of shape (features,).

        Returns
        -------
        (1 + branches,) array
            The values in the order of `result_names`, with NaN where there is no reading.
        """
        if baselines and self.zero is not None:
            origin = self.zero
        else:
            origin, baselines = self.centre, {}
        deviations = np.full(len(self.heads), np.nan)
        for index, (name, head) in enumerate(self.heads.items()):
            steps = features.get(name)
            if steps is None:
                continue
            if name in baselines:
                reading_at_origin = head(baselines[name])
            else:
                reading_at_origin = head.offset + head.gain * (origin - self.centre)
            deviations[index] = head(steps.mean(axis=0)) - reading_at_origin
        present = np.isfinite(deviations)
        masks = (present, *(present & self._branch_masks))
        values = [origin + self._posterior_mean(deviations, mask) for mask in masks]
        return np.clip(values, *self.limits)

    def restricted_to(self, experts: Collection[str]) -> "Scale":
        """Return this scale with only the named experts' heads."""
        mask = [name in experts for name in self.heads]
        heads = {name: head for name, head in self.heads.items() if name in experts}
        return replace(self, heads=heads, noise=self.noise[np.ix_(mask, mask)])

    def _posterior_mean(self, deviations: Array, mask: Array) -> float:
        """Estimate the true value's distance from the origin, by the heads in `mask`."""
        if not mask.any():
            return math.nan
        gains = np.array([head.gain for head in self.heads.values()])[mask]
        head_weights = np.linalg.solve(self.noise[np.ix_(mask, mask)], gains)
        return float(head_weights @ deviations[mask] / (head_weights @ gains + 1 / self.variance))
