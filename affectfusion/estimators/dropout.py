"""A perceptron with one hidden layer, trained briefly and with dropout."""

from typing import Self

import numpy as np
import pandas
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import LabelBinarizer

from affectfusion.arrays import Array, softmax

_HIDDEN, _STEPS, _BATCH = 512, 1200, 128
_RATE, _DECAY = 1e-3, 0.3
_DROPPED = (0.5, 0.3)
_MOVED = 0.7


class DropoutMLP(MLPClassifier):
    """scikit-learn's perceptron predicts and is stored, but its own training has neither dropout
    nor the `offset` of `OffsetLogistic`, and holds up less well in other rooms."""

    def fit(
        self,
        X: Array,
        y: Array,
        sample_weight: Array | None = None,
        offset: Array | float = 0.0,
        groups: Array | None = None,
    ) -> Self:
        """`y` holds class numbers. Examples are drawn by their weight, and learned by AdamW.

        With `groups`, such as speakers, each is also moved a random way along the line by which
        some group differs from the rest. So what sets a voice or room apart comes to mean nothing.
        """
        rng, count = np.random.default_rng(self.random_state), int(y.max()) + 1
        features, wanted = np.asarray(X, np.float32), np.eye(count, dtype=np.float32)[y]
        offsets = np.broadcast_to(offset, wanted.shape).astype(np.float32)
        chances = None if sample_weight is None else sample_weight / sample_weight.sum()
        shapes = [(features.shape[1], _HIDDEN), (1, _HIDDEN), (_HIDDEN, count), (1, count)]
        weights = [
            (rng.uniform(-1, 1, shape) * (shape[0] > 1) / shape[0] ** 0.5).astype(np.float32)
            for shape in shapes
        ]
        means, squares = ([np.zeros_like(own) for own in weights] for _ in range(2))
        apart = (
            None if groups is None else _group_means(features - _group_means(features, y), groups)
        )
        for step, (batch, others) in enumerate(
            rng.choice(len(y), (_STEPS, 2, _BATCH), p=chances), 1
        ):
            inputs = features[batch]
            if apart is not None:
                inputs += _MOVED * rng.standard_normal((_BATCH, 1), np.float32) * apart[others]
            slopes = _gradients(weights, inputs, wanted[batch], offsets[batch], rng)
            rate = _RATE * min(step / (0.3 * _STEPS), (_STEPS - step) / (0.7 * _STEPS))
            unbiased = (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
            for own, slope, mean, square in zip(weights, slopes, means, squares, strict=True):
                mean += 0.1 * (slope - mean)
                square += 0.001 * (slope * slope - square)
                own -= rate * (_DECAY * own + unbiased * mean / (np.sqrt(square) + 1e-8))
        if count == 2:  # scikit-learn keeps one score for two classes.
            weights[2:] = [np.diff(own, axis=1) for own in weights[2:]]
        self.coefs_, self.intercepts_ = weights[::2], [own[0] for own in weights[1::2]]
        self.out_activation_ = "logistic" if count == 2 else "softmax"
        self._label_binarizer = LabelBinarizer().fit(y)
        self.classes_, self.n_features_in_ = np.arange(count), features.shape[1]
        self.n_layers_, self.n_outputs_ = 3, weights[2].shape[1]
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
