"""What our classifiers share: dense layers, and an offset to each training example's logits."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from affectfusion.core.arrays import Array, softmax

# As an offset, this takes a class out of an example's competition. A class that only one corpus
# has is then learned from how it differs within that corpus, and not from the room.
RULED_OUT = -1e4
_FLOATS = (np.float64, np.float32)


class DenseClassifier(ClassifierMixin, BaseEstimator):
    """Once fitted, `layers_` holds a table for each layer, whose last row is the bias.

    A rectifier stands between two layers, and a softmax after the last.
    """

    layers_: list[Array]

    def predict_proba(self, X: Any) -> Array:
        check_is_fitted(self)
        values = validate_data(self, X, dtype=_FLOATS, reset=False).astype(float)
        for index, table in enumerate(self.layers_):
            values = (np.maximum(values, 0) if index else values) @ table[:-1] + table[-1]
        return softmax(values)

    def predict(self, X: Any) -> Array:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _checked(
        self, X: Any, y: Any, sample_weight: Any, classes: Any = None
    ) -> tuple[Array, Array, Array]:
        """The features, each example's place in `classes_`, and its weight."""
        X, y = validate_data(self, X, y, dtype=_FLOATS)
        check_classification_targets(y)
        self.classes_ = np.unique(y) if classes is None else np.union1d(y, classes)
        weights = np.ones(len(y))
        if sample_weight is not None:
            weights = check_array(sample_weight, ensure_2d=False, dtype=float)
        if weights.shape != y.shape or weights.min() < 0 or not weights.any():
            raise ValueError("sample_weight needs a weight for each example, and not all zero.")
        return X, np.searchsorted(self.classes_, y), weights
