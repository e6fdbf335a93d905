"""What the four main experts share: a choice of classifier, and of pooling over time."""

from dataclasses import dataclass
from typing import Any, Literal

from affectfusion.arrays import Array
from affectfusion.experts.base import Expert, statistics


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
    """`pooling` classifies the frames' mean and deviation, their mean, or each frame."""

    pooling: Literal["statistics", "mean", "frames"] = "statistics"

    def rows(self, features: Array) -> Array:
        if self.pooling == "statistics":
            return statistics(features)
        return features.mean(axis=0, keepdims=True) if self.pooling == "mean" else features
