"""Exemplar-based adaptation: favouring the labels of the person's samples that are most similar."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.settings import StageSettings, setting
from affectfusion.model.model import Model
from affectfusion.personal.profile import Sample

# The cap on one feature's squared difference: five within-person standard deviations, squared.
_MAX_SQUARED_DIFFERENCE = 25
# The floor on the kernel's width, which would be zero if all exemplars were equal.
_MIN_KERNEL_WIDTH = 1e-3


@dataclass(frozen=True)
class ExemplarSettings(StageSettings):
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


class ExemplarRegression:
    """A kernel ridge regression for each expert, from mean features to the exemplars' labels.

    The kernel is exp(-distance / width), so a segment far from every exemplar gets no shift. The
    width is the mean distance between the exemplars, so it scales with this person's variation.

    Parameters
    ----------
    model
        The model whose experts and labels are used.
    exemplars
        The person's labelled samples. An expert is left out if it cannot be personalised, or if its
        samples have fewer than `settings.min_example_labels` labels.
    settings
        The ridge, and the strength of the shift.
    """

    def __init__(
        self, model: Model, exemplars: Sequence[Sample], settings: ExemplarSettings
    ) -> None:
        self._strength = settings.example_strength
        self._label_count = len(model.labels)
        self._regressors: dict[str, _KernelRidge] = {}
        for name, fitted in model.experts.items():
            extractor = model.extractors[name]
            usable = [
                sample
                for sample in exemplars
                if extractor in sample.vectors and sample.label in model.labels
            ]
            labels = [sample.label for sample in usable]
            if fitted.spread is None or len(set(labels)) < settings.min_example_labels:
                continue
            vectors = np.array([sample.vectors[extractor] for sample in usable])
            one_hot = np.eye(self._label_count)[[model.labels.index(label) for label in labels]]
            self._regressors[name] = _KernelRidge.fit(
                vectors, one_hot, fitted.spread, settings.example_ridge
            )

    def log_shift(self, vectors: Mapping[str, Array]) -> Array:
        """Compute the exemplars' evidence for each label.

        Parameters
        ----------
        vectors
            A segment's (features,) mean features, by expert. Absent experts add nothing.

        Returns
        -------
        (labels,) array
            What to add to the log probabilities.
        """
        total = np.zeros(self._label_count)
        for name, regressor in self._regressors.items():
            if name in vectors:
                total += regressor.predict(vectors[name])
        return self._strength * total


class _KernelRidge(NamedTuple):
    """One expert's regression.

    Attributes
    ----------
    spread : (features,) array
        Each feature's within-person standard deviation, by which vectors are divided.
    exemplars : (exemplars, features) array
        The exemplars' vectors, already divided by `spread`.
    width
        The distance at which the kernel falls to 1/e.
    dual_coefficients : (exemplars, labels) array
        Each exemplar's contribution to each label, at a distance of zero.
    """

    spread: Array
    exemplars: Array
    width: float
    dual_coefficients: Array

    @classmethod
    def fit(cls, vectors: Array, one_hot: Array, spread: Array, ridge: float) -> "_KernelRidge":
        """Regress the (exemplars, labels) one-hot labels on the (exemplars, features) vectors."""
        exemplars = vectors / spread
        pairwise = np.array([capped_distances(exemplars, exemplar) for exemplar in exemplars])
        width = max(pairwise.mean(), _MIN_KERNEL_WIDTH)
        # The targets are centred over the labels that have exemplars, so that these labels as a
        # group gain nothing over the labels that have none.
        has_exemplars = one_hot.any(axis=0)
        targets = one_hot - has_exemplars / has_exemplars.sum()
        kernel = np.exp(-pairwise / width) + ridge * np.eye(len(exemplars))
        return cls(spread, exemplars, width, np.linalg.solve(kernel, targets))

    def predict(self, vector: Array) -> Array:
        """Return the (labels,) scores of a (features,) vector."""
        distances = capped_distances(self.exemplars, vector / self.spread)
        return np.exp(-distances / self.width) @ self.dual_coefficients


def capped_distances(points: Array, query: Array) -> Array:
    """Compute mean squared differences, with each feature's capped so that none can dominate.

    Parameters
    ----------
    points : (points, features) array
        In units of each feature's within-person standard deviation.
    query : (features,) array
        In the same units.

    Returns
    -------
    (points,) array
        A feature that is NaN on either side counts as no difference.
    """
    squared = np.nan_to_num(np.square(points - query))
    return np.minimum(squared, _MAX_SQUARED_DIFFERENCE).mean(axis=1)
