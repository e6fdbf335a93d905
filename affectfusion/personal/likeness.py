"""Evidence from a person's own labelled samples: which of them does this one resemble?"""

from collections.abc import Mapping, Sequence

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.model.model import Model
from affectfusion.personal.profile import Sample

# Chosen on the Javanese speakers and on CREMA-D actors whom the network never saw.
_RIDGE, _STRENGTH = 0.3, 4.0
# With fewer labels, nothing shows how far apart this person's emotions lie.
FEWEST_LABELS = 3


class Likeness:
    """A kernel ridge regression for each expert, from features to the samples' labels.

    Far from every sample it says nothing. The distances between the samples show how much this
    person varies, and set the kernel's width.
    """

    def __init__(self, model: Model, samples: Sequence[Sample]) -> None:
        self._count = len(model.labels)
        self._parts = {}
        for name, fitted in model.experts.items():
            made_by = model.extractors[name]
            own = [one for one in samples if made_by in one.vectors and one.label in model.labels]
            if fitted.spread is not None and len({one.label for one in own}) >= FEWEST_LABELS:
                points = np.array([sample.vectors[made_by] for sample in own]) / fitted.spread
                apart = np.array([distances(points, point) for point in points])
                wanted = np.array([[s.label == k for k in model.labels] for s in own], float)
                taught = wanted.any(axis=0)
                width = max(apart.mean(), 1e-3)
                # Being taught must not favour a class over untaught ones.
                wanted -= taught / taught.sum()
                kernel = np.exp(-apart / width) + _RIDGE * np.eye(len(own))
                self._parts[name] = fitted.spread, points, width, np.linalg.solve(kernel, wanted)

    def __call__(self, vectors: Mapping[str, Array]) -> Array:
        """What to add to the log probabilities, given some experts' mean features."""
        total = np.zeros(self._count)
        for name, (spread, points, width, weights) in self._parts.items():
            if name in vectors:
                total += np.exp(-distances(points, vectors[name] / spread) / width) @ weights
        return _STRENGTH * total


def distances(points: Array, point: Array) -> Array:
    """Mean squared differences, in which no single feature can dominate."""
    return np.minimum(np.nan_to_num(np.square(points - point)), 25).mean(axis=1)
