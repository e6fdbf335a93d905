"""Evidence from a person's own labelled samples: which of them does this one resemble?"""

from collections.abc import Mapping, Sequence

import numpy as np

from affectfusion.arrays import Array
from affectfusion.fusion.profile import Sample
from affectfusion.model import Model

# Chosen on Javanese and CREMA-D speakers by tools/tune_profiles.py.
WIDTH, RIDGE, STRENGTH = 2.0, 0.3, 3.0


class Likeness:
    """A kernel ridge regression for each expert, from features to the samples' labels.

    Far from every sample it says nothing, so one correction changes only what resembles it.
    """

    def __init__(
        self, model: Model, samples: Sequence[Sample], width: float = WIDTH, ridge: float = RIDGE
    ) -> None:
        self._count, self._width = len(model.labels), width
        self._parts = {}
        for name, member in model.members.items():
            own = [sample for sample in samples if name in sample.vectors]
            # Neutral samples alone are a baseline, and no reason to favour neutral.
            if member.spread is not None and any(sample.label != "neutral" for sample in own):
                points = np.array([sample.vectors[name] for sample in own]) / member.spread
                kernel = np.array([self._kernel(points, point) for point in points])
                wanted = np.array(
                    [[s.label == label for label in model.labels] for s in own], float
                )
                taught = wanted.any(axis=0)
                if taught.sum() > 1:  # Being taught must not favour a class over untaught ones.
                    wanted -= taught / taught.sum()
                weights = np.linalg.solve(kernel + ridge * np.eye(len(own)), wanted)
                self._parts[name] = member.spread, points, weights

    def __call__(self, vectors: Mapping[str, Array]) -> Array:
        """What to add to the log probabilities, before `STRENGTH`, for one branch's vectors."""
        total = np.zeros(self._count)
        for name, (spread, points, weights) in self._parts.items():
            if name in vectors:
                total += self._kernel(points, vectors[name] / spread) @ weights
        return total

    def _kernel(self, points: Array, point: Array) -> Array:
        squares = np.minimum(np.nan_to_num(np.square(points - point)), 25)
        return np.exp(-squares.mean(axis=1) / self._width)
