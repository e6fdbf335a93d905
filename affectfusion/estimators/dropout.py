"""A perceptron with one hidden layer, trained briefly and with dropout."""

from typing import Any, Self

import numpy as np
import pandas

from affectfusion.core.arrays import Array, softmax
from affectfusion.estimators.dense import DenseClassifier

_BATCH = 128
_RATE, _DECAY = 1e-3, 0.3
_DROPPED = (0.5, 0.3)
_MOVED = 0.7


class DropoutMLP(DenseClassifier):
    """scikit-learn's own perceptron has neither dropout nor the `offset` of `OffsetLogistic`, and
    holds up less well in other rooms."""

    def __init__(
        self, hidden: int = 512, *, steps: int = 1200, random_state: int | None = None
    ) -> None:
        self.hidden, self.steps, self.random_state = hidden, steps, random_state

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        offset: Array | float = 0.0,
        groups: Array | None = None,
    ) -> Self:
        """Examples are drawn by their weight, and learned by AdamW.

        With `groups`, such as speakers, each is also moved a random way along the line by which
        some group differs from the rest. So what sets a voice or room apart comes to mean nothing.
        """
        features, y, shares = self._checked(X, y, sample_weight)
        rng, count = np.random.default_rng(self.random_state), len(self.classes_)
        features, wanted = np.asarray(features, np.float32), np.eye(count, dtype=np.float32)[y]
        offsets = np.broadcast_to(offset, wanted.shape).astype(np.float32)
        hidden, steps = self.hidden, self.steps
        shapes = [(features.shape[1], hidden), (1, hidden), (hidden, count), (1, count)]
        weights = [
            (rng.uniform(-1, 1, shape) * (place % 2 == 0) / shape[0] ** 0.5).astype(np.float32)
            for place, shape in enumerate(shapes)
        ]
        means, squares = ([np.zeros_like(own) for own in weights] for _ in range(2))
        apart = (
            None if groups is None else _group_means(features - _group_means(features, y), groups)
        )
        # Drawn in an order of their own, so that a table's order of rows changes nothing.
        order = np.lexsort([features[:, 0], features.sum(axis=1), y])
        drawn = rng.choice(order, (steps, 2, _BATCH), p=shares[order] / shares.sum())
        for step, (batch, others) in enumerate(drawn, 1):
            inputs = features[batch]
            if apart is not None:
                inputs += _MOVED * rng.standard_normal((_BATCH, 1), np.float32) * apart[others]
            slopes = _gradients(weights, inputs, wanted[batch], offsets[batch], rng)
            rate = _RATE * min(step / (0.3 * steps), (steps - step) / (0.7 * steps))
            unbiased = (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
            for own, slope, mean, square in zip(weights, slopes, means, squares, strict=True):
                mean += 0.1 * (slope - mean)
                square += 0.001 * (slope * slope - square)
                own -= rate * (_DECAY * own + unbiased * mean / (np.sqrt(square) + 1e-8))
        self.layers_ = [np.vstack(weights[:2]), np.vstack(weights[2:])]
        return self


def _group_means(table: Array, groups: Array) -> Array:
    """For each row, the mean of its group's rows."""
    return pandas.DataFrame(table).groupby(groups).transform("mean").to_numpy(np.float32)


def _gradients(
    weights: list[Array], inputs: Array, wanted: Array, offsets: Array, rng: np.random.Generator
) -> list[Array]:
    """Of the mean cross-entropy, with some inputs and hidden units left out."""

    def kept(values: Array, dropped: float) -> Array:
        return (rng.random(values.shape, np.float32) >= dropped) / np.float32(1 - dropped)

    inputs = inputs * kept(inputs, _DROPPED[0])
    sums = inputs @ weights[0] + weights[1]
    gates = (sums > 0) * kept(sums, _DROPPED[1])
    hidden = sums * gates
    error = (softmax(hidden @ weights[2] + weights[3] + offsets) - wanted) / len(inputs)
    back = error @ weights[2].T * gates
    return [inputs.T @ back, back.sum(axis=0), hidden.T @ error, error.sum(axis=0)]
