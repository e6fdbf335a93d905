"""The `procrustes_mlp` expert: aligned landmarks in a perceptron (Silva, Sobral and Vieira).

Generalised Procrustes analysis removes position, scale, rotation and reflection. The multilayer
perceptron has one sigmoid hidden layer, and is trained by Polak-Ribière conjugate gradient.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from affectfusion.core.arrays import Array, softmax
from affectfusion.core.networks import Network
from affectfusion.experts.base import Expert, Head, TrainingSet, geometric_mean
from affectfusion.face import landmarks as at
from affectfusion.segments.segment import Segment

# Four points in each of five regions: the brows, the eyes and the mouth.
_POINTS = [
    *(at.LEFT_BROW[index] for index in (0, 1, 3, 4)),
    *(at.RIGHT_BROW[index] for index in (0, 1, 3, 4)),
    *at.LEFT_EYE[::2],
    *at.RIGHT_EYE[::2],
    *at.OUTER_LIPS[::3],
]
# The factor of the L2 penalty on the network's weights.
_WEIGHT_DECAY = 1e-3


@dataclass(frozen=True)
class ProcrustesMlp(Expert):
    """20 landmarks, Procrustes-aligned, in a small network trained by conjugate gradient.

    Attributes
    ----------
    hidden
        The number of hidden units.
    """

    hidden: int = 16
    modality = "face"
    needs = ("mesh",)

    def extract(self, segment: Segment, network: Network | None) -> Array:
        return segment.tracks["mesh"].every(0.5)[:, _POINTS, :2].reshape(-1, 2 * len(_POINTS))

    def fit(self, examples: TrainingSet) -> Head:
        shapes, classes = examples.steps()
        # Generalised Procrustes analysis aligns all shapes to their mean, and averages again.
        mean = shapes[0]
        for _ in range(5):
            mean = procrustes_align(shapes, mean).mean(axis=0)
        inputs = procrustes_align(shapes, mean) - mean
        scale = inputs.std(axis=0) + 1e-6
        first, second = _train(inputs / scale, classes, self.hidden, examples.seed)
        return Head(arrays={"mean": mean, "scale": scale, "first": first, "second": second})

    def predict(self, head: Head, features: Array, metadata: Mapping[str, str]) -> Array:
        arrays = head.arrays
        inputs = (procrustes_align(features, arrays["mean"]) - arrays["mean"]) / arrays["scale"]
        _, confidences = _forward(_with_bias(inputs), arrays["first"], arrays["second"])
        return geometric_mean(confidences)


def procrustes_align(shapes: Array, target: Array) -> Array:
    """Align shapes to a target, by the orthogonal Procrustes solution.

    Parameters
    ----------
    shapes : (n, 2 * points) array
        Each shape's x and y coordinates, interleaved.
    target : (2 * points,) array
        The shape to rotate or reflect them onto.

    Returns
    -------
    (n, 2 * points) array
        The shapes, also centred and scaled to unit norm.
    """
    points = shapes.reshape(len(shapes), -1, 2)
    points = points - points.mean(axis=1, keepdims=True)
    points = points / np.linalg.norm(points, axis=(1, 2), keepdims=True)
    left, _, right = np.linalg.svd(points.transpose(0, 2, 1) @ target.reshape(-1, 2))
    return (points @ left @ right).reshape(shapes.shape)


def _with_bias(values: Array) -> Array:
    return np.column_stack([values, np.ones(len(values))])


def _forward(inputs: Array, first: Array, second: Array) -> tuple[Array, Array]:
    """Return hidden activations and class probabilities. `first` and `second` are the weights."""
    hidden = _with_bias(expit(inputs @ first))
    return hidden, softmax(hidden @ second)


def _train(inputs: Array, classes: Array, hidden_units: int, seed: int) -> tuple[Array, Array]:
    """Return the two layers' weights that minimise cross-entropy with an L2 penalty."""
    inputs = _with_bias(inputs)
    targets = np.eye(classes.max() + 1)[classes]
    first_size = inputs.shape[1] * hidden_units
    second_size = (hidden_units + 1) * targets.shape[1]

    def unflatten(weights: Array) -> tuple[Array, Array]:
        first, second = weights[:first_size], weights[first_size:]
        return first.reshape(-1, hidden_units), second.reshape(hidden_units + 1, -1)

    def loss_and_gradient(weights: Array) -> tuple[float, Array]:
        first, second = unflatten(weights)
        activations, outputs = _forward(inputs, first, second)
        output_error = (outputs - targets) / len(inputs)
        # Backpropagation drops the last column, which is the hidden layer's constant bias unit.
        hidden_error = (output_error @ second.T * activations * (1 - activations))[:, :-1]
        gradient = np.concatenate(
            [(inputs.T @ hidden_error).ravel(), (activations.T @ output_error).ravel()]
        )
        cross_entropy = -np.log((outputs * targets).sum(axis=1)).mean()
        penalty = _WEIGHT_DECAY * weights @ weights / 2
        return cross_entropy + penalty, gradient + _WEIGHT_DECAY * weights

    initial = np.random.default_rng(seed).normal(0, 0.2, first_size + second_size)
    # SciPy's "CG" is the Polak-Ribière variant of conjugate gradient.
    result = minimize(loss_and_gradient, initial, jac=True, method="CG", options={"maxiter": 60})
    return unflatten(result.x)
