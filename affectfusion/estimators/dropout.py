"""A multilayer perceptron (MLP) with one hidden layer, trained briefly with dropout and AdamW."""

from typing import Any, Self

import numpy as np
import pandas

from affectfusion.core.arrays import Array, softmax
from affectfusion.estimators.dense import DenseClassifier

# The samples in each minibatch.
_BATCH_SIZE = 128
# The learning rate rises linearly to this peak, and then falls linearly to zero.
_PEAK_LEARNING_RATE = 1e-3
# The share of the steps during which it rises.
_WARMUP_SHARE = 0.3
# AdamW's decoupled weight decay.
_WEIGHT_DECAY = 0.3
# Adam's decay rates for the first and the second moment of the gradient.
_BETA_1 = 0.9
_BETA_2 = 0.999
# The probability that an input feature is dropped.
_INPUT_DROPOUT = 0.5
# The probability that a hidden unit is dropped.
_HIDDEN_DROPOUT = 0.3
# The standard deviation of the group augmentation, in multiples of a group's mean residual.
_GROUP_SHIFT_STD = 0.7


class DropoutMLP(DenseClassifier):
    """An MLP classifier with dropout, logit offsets and augmentation by group.

    scikit-learn's `MLPClassifier` has neither dropout nor offsets, and generalises less well to
    other recording conditions.

    Parameters
    ----------
    n_hidden
        The number of hidden units.
    n_steps
        The number of minibatches to train on, whatever the number of samples.
    random_state
        The seed for the initial weights, the minibatches, the augmentation and the dropout.

    References
    ----------
    Srivastava et al. (2014), "Dropout: a simple way to prevent neural networks from overfitting".
    Loshchilov and Hutter (2019), "Decoupled weight decay regularization".
    """

    def __init__(
        self, n_hidden: int = 512, *, n_steps: int = 1200, random_state: int | None = None
    ) -> None:
        self.n_hidden = n_hidden
        self.n_steps = n_steps
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        offset: Array | float = 0.0,
        groups: Array | None = None,
    ) -> Self:
        """Minimise the cross-entropy with AdamW.

        Parameters
        ----------
        X : (n_samples, n_features) array
        y : (n_samples,) array
        sample_weight : (n_samples,) array
            Samples are drawn into minibatches in proportion to it.
        offset : (n_samples, n_classes) array
            Added to the logits, in training only. See `RULED_OUT`.
        groups : (n_samples,) array
            Each sample's group, such as its speaker. A group's residual is the mean of its samples'
            differences from their class means. Each drawn sample gets a random multiple of a random
            group's residual added, so that the model learns to ignore speaker and channel.
        """
        features, y, sample_weight = self._validate_fit_input(X, y, sample_weight)
        features = np.asarray(features, np.float32)
        n_classes = len(self.classes_)
        one_hot = np.eye(n_classes, dtype=np.float32)[y]
        offsets = np.broadcast_to(offset, one_hot.shape).astype(np.float32)
        group_residuals = None
        if groups is not None:
            group_residuals = _group_means(features - _group_means(features, y), groups)

        rng = np.random.default_rng(self.random_state)
        parameters = [
            *_initialise_layer(features.shape[1], self.n_hidden, rng),
            *_initialise_layer(self.n_hidden, n_classes, rng),
        ]
        optimiser = _AdamW(parameters)
        # Samples are drawn from a sorted order, so that the order of the rows changes nothing.
        order = np.lexsort([features[:, 0], features.sum(axis=1), y])
        # Each step draws two sets of samples: the minibatch, and those whose groups' residuals are
        # added to it.
        draws = rng.choice(
            order, (self.n_steps, 2, _BATCH_SIZE), p=sample_weight[order] / sample_weight.sum()
        )
        for step, (batch, group_samples) in enumerate(draws, 1):
            inputs = features[batch]
            if group_residuals is not None:
                distances = _GROUP_SHIFT_STD * rng.standard_normal((_BATCH_SIZE, 1), np.float32)
                inputs += distances * group_residuals[group_samples]
            gradients = _backpropagate(parameters, inputs, one_hot[batch], offsets[batch], rng)
            optimiser.update(gradients, step, _learning_rate(step, self.n_steps))
        self.layers_ = [np.vstack(parameters[:2]), np.vstack(parameters[2:])]
        return self


class _AdamW:
    """Adam with decoupled weight decay, which updates the parameters in place."""

    def __init__(self, parameters: list[Array]) -> None:
        self._parameters = parameters
        self._first_moments = [np.zeros_like(parameter) for parameter in parameters]
        self._second_moments = [np.zeros_like(parameter) for parameter in parameters]

    def update(self, gradients: list[Array], step: int, learning_rate: float) -> None:
        bias_correction = (1 - _BETA_2**step) ** 0.5 / (1 - _BETA_1**step)
        for parameter, gradient, first_moment, second_moment in zip(
            self._parameters, gradients, self._first_moments, self._second_moments, strict=True
        ):
            first_moment += (1 - _BETA_1) * (gradient - first_moment)
            second_moment += (1 - _BETA_2) * (gradient * gradient - second_moment)
            direction = bias_correction * first_moment / (np.sqrt(second_moment) + 1e-8)
            parameter -= learning_rate * (_WEIGHT_DECAY * parameter + direction)


def _learning_rate(step: int, n_steps: int) -> float:
    rising = step / (_WARMUP_SHARE * n_steps)
    falling = (n_steps - step) / ((1 - _WARMUP_SHARE) * n_steps)
    return _PEAK_LEARNING_RATE * min(rising, falling)


def _initialise_layer(n_inputs: int, n_outputs: int, rng: np.random.Generator) -> list[Array]:
    """Return uniform weights, scaled by the fan-in, and a bias of zero."""
    layer = rng.uniform(-1, 1, (n_inputs + 1, n_outputs)) / n_inputs**0.5
    layer[-1] = 0
    return [layer[:-1].astype(np.float32), layer[-1:].astype(np.float32)]


def _group_means(features: Array, groups: Array) -> Array:
    """Replace each row by the mean of its group's rows."""
    return pandas.DataFrame(features).groupby(groups).transform("mean").to_numpy(np.float32)


def _dropout_mask(shape: tuple[int, ...], probability: float, rng: np.random.Generator) -> Array:
    """Return a mask for inverted dropout, whose mean is 1 on average."""
    return (rng.random(shape, np.float32) >= probability) / np.float32(1 - probability)


def _backpropagate(
    parameters: list[Array], inputs: Array, one_hot: Array, offsets: Array, rng: np.random.Generator
) -> list[Array]:
    """Return the gradient of a minibatch's mean cross-entropy for each parameter, under dropout."""
    hidden_weights, hidden_bias, output_weights, output_bias = parameters
    inputs = inputs * _dropout_mask(inputs.shape, _INPUT_DROPOUT, rng)
    preactivations = inputs @ hidden_weights + hidden_bias
    # One mask applies both the ReLU and the dropout, forwards and backwards.
    mask = (preactivations > 0) * _dropout_mask(preactivations.shape, _HIDDEN_DROPOUT, rng)
    hidden = preactivations * mask
    logits = hidden @ output_weights + output_bias + offsets
    logit_gradient = (softmax(logits) - one_hot) / len(inputs)
    hidden_gradient = logit_gradient @ output_weights.T * mask
    return [
        inputs.T @ hidden_gradient,
        hidden_gradient.sum(axis=0),
        hidden.T @ logit_gradient,
        logit_gradient.sum(axis=0),
    ]
