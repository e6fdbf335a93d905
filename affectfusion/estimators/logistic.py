"""Logistic regression that can start from given logits."""

from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression

from affectfusion.arrays import Array

RULED_OUT = -1e4


class OffsetLogistic(LogisticRegression):
    """Multinomial regression with an offset added to each training example's logits.

    An offset of `RULED_OUT` takes a class out of an example's competition. A class that only
    one corpus has is then learned from how it differs within that corpus, not from the room.
    """

    def fit(
        self,
        X: Array,
        y: Array,
        sample_weight: Array | None = None,
        offset: Array | float = 0.0,
    ) -> Self:
        """`y` holds class numbers, and `offset` has shape (examples, classes)."""
        count = offset.shape[1] if isinstance(offset, np.ndarray) else int(y.max()) + 1
        features = np.asarray(X, np.float32)
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        wanted = np.eye(count)[y] * weights[:, None]

        def loss(flat: Array) -> tuple[float, Array]:
            table = flat.reshape(-1, count)
            slopes = table[:-1]
            logs = log_softmax(features @ slopes.astype(np.float32) + table[-1] + offset, axis=1)
            error = np.exp(logs) * weights[:, None] - wanted
            slope_gradient = (error.T.astype(np.float32) @ features).T + slopes / self.C
            value = -(wanted * logs).sum() + np.square(slopes).sum() / (2 * self.C)
            return value / len(y), np.vstack([slope_gradient, error.sum(axis=0)]).ravel() / len(y)

        start = np.zeros((features.shape[1] + 1) * count)
        options = {"maxiter": self.max_iter, "ftol": 1e-6}
        table = minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x
        return self.with_weights(table.reshape(-1, count))

    def with_weights(self, table: Array) -> Self:
        """Become fitted, from a (features + 1, classes) table whose last row is the intercept."""
        self.classes_ = np.arange(table.shape[1])
        if table.shape[1] == 2:  # scikit-learn keeps one score for two classes.
            table = table[:, 1:] - table[:, :1]
        self.coef_, self.intercept_ = table[:-1].T, table[-1]
        self.n_features_in_ = len(table) - 1
        return self
