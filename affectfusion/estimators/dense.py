"""The base of our classifiers: dense layers, fitted with an offset on each sample's logits."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from affectfusion.core.arrays import Array, softmax

# As a logit offset, this masks a class out of a training sample's softmax. It is given to the
# classes that the sample's corpus lacks. A class that only one corpus has is then learned by
# contrast with that corpus's other classes, and not from that corpus's recording conditions.
RULED_OUT = -1e4
# Features of these types are used as they are, and any others are converted to the first.
_FLOAT_DTYPES = (np.float64, np.float32)


class DenseClassifier(ClassifierMixin, BaseEstimator):
    """A classifier of dense layers, with a ReLU between two layers and a softmax after the last.

    Attributes
    ----------
    layers_ : list of (n_inputs + 1, n_outputs) arrays
        Each layer's weights, with its bias as the last row.
    classes_ : (n_classes,) array
        The labels, sorted.
    """

    layers_: list[Array]

    def predict_proba(self, X: Any) -> Array:
        """Return (n_samples, n_classes) probabilities, in the order of `classes_`."""
        check_is_fitted(self)
        activations = validate_data(self, X, dtype=_FLOAT_DTYPES, reset=False).astype(float)
        for index, layer in enumerate(self.layers_):
            if index > 0:
                activations = np.maximum(activations, 0)
            weights, bias = layer[:-1], layer[-1]
            activations = activations @ weights + bias
        return softmax(activations)

    def predict(self, X: Any) -> Array:
        """Return each sample's likeliest label."""
        class_indices = self.predict_proba(X).argmax(axis=1)
        return self.classes_[class_indices]

    def _validate_fit_input(
        self, X: Any, y: Any, sample_weight: Any, classes: Any = None
    ) -> tuple[Array, Array, Array]:
        """Set `classes_`, and return the features, each sample's class index, and its weight.

        `classes` are further labels to include in `classes_`, even if `y` lacks them.
        """
        X, y = validate_data(self, X, y, dtype=_FLOAT_DTYPES)
        check_classification_targets(y)
        self.classes_ = np.unique(y) if classes is None else np.union1d(y, classes)
        weights = np.ones(len(y))
        if sample_weight is not None:
            weights = check_array(sample_weight, ensure_2d=False, dtype=float)
        if weights.shape != y.shape or weights.min() < 0 or not weights.any():
            raise ValueError("sample_weight needs a weight for each example, and not all zero.")
        return X, np.searchsorted(self.classes_, y), weights
