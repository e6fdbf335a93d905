"""Base classes of the four main experts: a choice of classifier, and of temporal pooling."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.experts.base import Expert, Head, TrainingSet, geometric_mean, mean_and_std

# Added to each frame's weight in "peaks" pooling, so that the weights cannot sum to zero.
_MIN_FRAME_WEIGHT = 1e-6


@dataclass(frozen=True)
class StandardExpert(Expert):
    """An expert whose head is a standard classifier on standardised features.

    Attributes
    ----------
    classifier
        The kind of classifier.
    c
        The inverse strength of regularisation, as in scikit-learn.
    """

    classifier: Literal["logistic", "svm", "mlp", "dropout_mlp", "forest"] = "logistic"
    c: float = 0.01
    personal = True

    def estimator(self, seed: int) -> Any:
        from affectfusion.estimators.classifiers import make_scaled_classifier

        return make_scaled_classifier(self.classifier, self.c, seed)


@dataclass(frozen=True)
class FrameExpert(StandardExpert):
    """A standard expert that has features for each frame, and pools them over time.

    Attributes
    ----------
    pooling
        "statistics" classifies the frames' mean and standard deviation, "mean" their mean, and
        "frames" each frame. "peaks" is fitted on the mean, but classifies each frame and weights it
        by its probability of not being neutral, since a talking face shows an emotion only now
        and then.
    """

    pooling: Literal["statistics", "mean", "frames", "peaks"] = "statistics"

    def rows(self, features: Array) -> Array:
        if self.pooling == "statistics":
            return mean_and_std(features)
        return features if self.pooling == "frames" else features.mean(axis=0, keepdims=True)

    def fit(self, examples: TrainingSet) -> Head:
        head = super().fit(examples)
        if self.pooling != "peaks":
            return head
        return replace(head, arrays={"expressive": np.array(examples.labels) != "neutral"})

    def predict(self, head: Head, features: Array, metadata: Mapping[str, str]) -> Array:
        if self.pooling != "peaks":
            return super().predict(head, features, metadata)
        confidences = head.graphs["classifier"](features)
        non_neutral = confidences @ head.arrays["expressive"]
        return geometric_mean(confidences, weights=non_neutral + _MIN_FRAME_WEIGHT)
