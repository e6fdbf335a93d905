"""Logistic regression that can start from given logits."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from affectfusion.core.arrays import Array
from affectfusion.estimators.dense import DenseClassifier


class OffsetLogistic(DenseClassifier):
    """Multinomial regression. `classes` names any that exist besides those in the examples."""

    def __init__(
        self, C: float = 1.0, *, max_iter: int = 100, classes: Sequence[Any] | None = None
    ) -> None:
        self.C, self.max_iter, self.classes = C, max_iter, classes

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Array | float = 0.0) -> Self:
        """`offset`, of shape (examples, `classes_`), is added to the logits while learning."""
        features, places, weights = self._checked(X, y, sample_weight, self.classes)
        count, kind, total = len(self.classes_), features.dtype, weights.sum()
        wanted = np.eye(count)[places] * weights[:, None]

        def loss(flat: Array) -> tuple[float, Array]:
            table = flat.reshape(-1, count)
            slopes = table[:-1]
            logs = log_softmax(features @ slopes.astype(kind) + table[-1] + offset, axis=1)
            error = np.exp(logs) * weights[:, None] - wanted
            slope_gradient = (error.T.astype(kind) @ features).T + slopes / self.C
            value = -(wanted * logs).sum() + np.square(slopes).sum() / (2 * self.C)
            return value / total, np.vstack([slope_gradient, error.sum(axis=0)]).ravel() / total

        start = np.zeros((features.shape[1] + 1) * count)
        options = {"maxiter": self.max_iter, "ftol": 1e-6}
        found = minimize(loss, start, jac=True, method="L-BFGS-B", options=options)
        self.layers_, self.n_iter_ = [found.x.reshape(-1, count)], max(found.nit, 1)
        return self

    @classmethod
    def from_table(cls, table: Array) -> Self:
        """One that is fitted, from (features + 1, classes) weights whose last row is the bias."""
        model = cls()
        model.layers_, model.classes_ = [table], np.arange(table.shape[1])
        model.n_features_in_ = len(table) - 1
        return model
