"""What the four main experts share: a choice of classifier, and of pooling over time."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.experts.base import Expert, Head, TrainingSet, pooled, statistics


@dataclass(frozen=True)
class StandardExpert(Expert):
    """`c` is the inverse strength of regularisation, as in scikit-learn."""

    classifier: Literal["logistic", "svm", "mlp", "dropout_mlp", "forest"] = "logistic"
    c: float = 0.01
    personal = True

    def estimator(self, seed: int) -> Any:
        from affectfusion.estimators.classifiers import standardised

        return standardised(self.classifier, self.c, seed)


@dataclass(frozen=True)
class FrameExpert(StandardExpert):
    """`pooling` classifies the frames' mean and deviation, their mean, or each frame.

    `peaks` learns from the mean, and then counts each frame by how far it is from neutral: a
    talking face shows an emotion only now and then.
    """

    pooling: Literal["statistics", "mean", "frames", "peaks"] = "statistics"

    def rows(self, features: Array) -> Array:
        if self.pooling == "statistics":
            return statistics(features)
        return features if self.pooling == "frames" else features.mean(axis=0, keepdims=True)

    def fit(self, examples: TrainingSet) -> Head:
        head = super().fit(examples)
        if self.pooling != "peaks":
            return head
        return replace(head, arrays={"expressive": np.array(examples.labels) != "neutral"})

    def predict(self, head: Head, features: Array, metadata: Mapping[str, str]) -> Array:
        if self.pooling != "peaks":
            return super().predict(head, features, metadata)
        frames = head.graphs["classifier"](features)
        return pooled(frames, weights=frames @ head.arrays["expressive"] + 1e-6)
