"""Evidence from a person's own labelled samples: which of them does this one resemble?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.settings import StageSettings, setting
from affectfusion.model.model import Model
from affectfusion.personal.profile import Sample


@dataclass(frozen=True)
class LikenessSettings(StageSettings):
    """How a profile's labelled examples count. The defaults were chosen on the Javanese speakers,
    and on CREMA-D actors whom the network never saw."""

    example_strength: float = setting(4.0, low=0, high=50)
    """The factor by which the likeness to examples shifts the log probabilities. Raising it trusts
    the profile more than the model."""
    example_ridge: float = setting(0.3, low=0.001, high=100)
    """The ridge of the kernel regression on the examples. Raising it lets each single example count
    less."""
    min_example_labels: int = setting(3, low=2, high=100)
    """The number of labels from which examples show how far apart a person's emotions lie; with
    fewer, they count as corrections. Raising it treats more profiles so."""


class Likeness:
    """A kernel ridge regression for each expert, from features to the samples' labels.

    Far from every sample it says nothing. The distances between the samples show how much this
    person varies, and set the kernel's width.
    """

    def __init__(self, model: Model, samples: Sequence[Sample], settings: LikenessSettings) -> None:
        self._strength, min_labels = settings.example_strength, settings.min_example_labels
        self._count = len(model.labels)
        self._parts = {}
        for name, fitted in model.experts.items():
            made_by = model.extractors[name]
            own = [one for one in samples if made_by in one.vectors and one.label in model.labels]
            if fitted.spread is not None and len({one.label for one in own}) >= min_labels:
                points = np.array([sample.vectors[made_by] for sample in own]) / fitted.spread
                apart = np.array([distances(points, point) for point in points])
                wanted = np.array([[s.label == k for k in model.labels] for s in own], float)
                taught = wanted.any(axis=0)
                width = max(apart.mean(), 1e-3)
                # Being taught must not favour a class over untaught ones.
                wanted -= taught / taught.sum()
                kernel = np.exp(-apart / width) + settings.example_ridge * np.eye(len(own))
                self._parts[name] = fitted.spread, points, width, np.linalg.solve(kernel, wanted)

    def __call__(self, vectors: Mapping[str, Array]) -> Array:
        """What to add to the log probabilities, given some experts' mean features."""
        total = np.zeros(self._count)
        for name, (spread, points, width, weights) in self._parts.items():
            if name in vectors:
                total += np.exp(-distances(points, vectors[name] / spread) / width) @ weights
        return self._strength * total


def distances(points: Array, point: Array) -> Array:
    """Mean squared differences, in which no single feature can dominate."""
    return np.minimum(np.nan_to_num(np.square(points - point)), 25).mean(axis=1)
