"""Multinomial logistic regression with an offset, as a generalised linear model has."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from affectfusion.core.arrays import Array
from affectfusion.estimators.dense import DenseClassifier


class OffsetLogistic(DenseClassifier):
    """L2-regularised logistic regression that can learn a correction to given logits.

    Parameters
    ----------
    C
        The inverse strength of the penalty on the coefficients, as in `LogisticRegression`.
    max_iter
        The most iterations of L-BFGS.
    classes
        Labels to include in `classes_` even if no sample has them.
    """

    def __init__(
        self, C: float = 1.0, *, max_iter: int = 100, classes: Sequence[Any] | None = None
    ) -> None:
        self.C = C
        self.max_iter = max_iter
        self.classes = classes

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Array | float = 0.0) -> Self:
        """Minimise the penalised cross-entropy with L-BFGS.

        Parameters
        ----------
        X : (n_samples, n_features) array
        y : (n_samples,) array
        sample_weight : (n_samples,) array
            Each sample's weight in the loss.
        offset : (n_samples, n_classes) array
            Added to the logits, in training only. See `RULED_OUT`.
        """
        features, y, weights = self._validate_fit_input(X, y, sample_weight, self.classes)
        n_classes = len(self.classes_)
        total_weight = weights.sum()
        weighted_one_hot = np.eye(n_classes)[y] * weights[:, None]
        # The large products are done in the features' type, so that float32 is never copied.
        dtype = features.dtype

        def loss_and_gradient(parameters: Array) -> tuple[float, Array]:
            layer = parameters.reshape(-1, n_classes)
            coef, intercept = layer[:-1], layer[-1]
            log_proba = log_softmax(features @ coef.astype(dtype) + intercept + offset, axis=1)
            loss = -(weighted_one_hot * log_proba).sum() + np.square(coef).sum() / (2 * self.C)
            logit_gradient = np.exp(log_proba) * weights[:, None] - weighted_one_hot
            coef_gradient = (logit_gradient.T.astype(dtype) @ features).T + coef / self.C
            gradient = np.vstack([coef_gradient, logit_gradient.sum(axis=0)]).ravel()
            return loss / total_weight, gradient / total_weight

        initial = np.zeros((features.shape[1] + 1) * n_classes)
        options = {"maxiter": self.max_iter, "ftol": 1e-6}
        result = minimize(loss_and_gradient, initial, jac=True, method="L-BFGS-B", options=options)
        self.layers_ = [result.x.reshape(-1, n_classes)]
        self.n_iter_ = max(result.nit, 1)
        return self

    @classmethod
    def from_weights(cls, weights: Array) -> Self:
        """Make a fitted model from (n_features + 1, n_classes) weights, with the intercept last."""
        model = cls()
        model.layers_ = [weights]
        model.classes_ = np.arange(weights.shape[1])
        model.n_features_in_ = len(weights) - 1
        return model
