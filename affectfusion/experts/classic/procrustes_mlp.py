"""`procrustes_mlp`, after Silva, Sobral and Vieira."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from affectfusion.core.arrays import Array, softmax
from affectfusion.core.networks import Network
from affectfusion.experts.base import Expert, Head, TrainingSet, pooled
from affectfusion.face import landmarks as at
from affectfusion.segments.records import Segment

# Four points in each of five regions: the brows, the eyes and the mouth.
_POINTS = [
    *(brow[index] for brow in (at.LEFT_BROW, at.RIGHT_BROW) for index in (0, 1, 3, 4)),
    *at.LEFT_EYE[::2],
    *at.RIGHT_EYE[::2],
    *at.OUTER_LIPS[::3],
]


@dataclass(frozen=True)
class ProcrustesMlp(Expert):
    """20 landmarks, Procrustes-aligned, in a small network trained by conjugate gradient."""

    hidden: int = 16
    modality = "face"
    needs = ("mesh",)

    def extract(self, segment: Segment, network: Network | None) -> Array:
        return segment.tracks["mesh"].every(0.5)[:, _POINTS, :2].reshape(-1, 40)

    def fit(self, examples: TrainingSet) -> Head:
        shapes, classes = examples.steps()
        mean = shapes[0]
        for _ in range(5):
            mean = aligned(shapes, mean).mean(axis=0)
        inputs = aligned(shapes, mean) - mean
        scale = inputs.std(axis=0) + 1e-6
        first, second = _train(inputs / scale, classes, self.hidden, examples.seed)
        return Head(arrays={"mean": mean, "scale": scale, "first": first, "second": second})

    def predict(self, head: Head, features: Array, metadata: Mapping[str, str]) -> Array:
        own = head.arrays
        inputs = (aligned(features, own["mean"]) - own["mean"]) / own["scale"]
        return pooled(_forward(_with_bias(inputs), own["first"], own["second"])[1])


def aligned(shapes: Array, target: Array) -> Array:
    """(n, 40) shapes without position and size, turned or reflected onto `target`."""
    points = shapes.reshape(len(shapes), -1, 2)
    points = points - points.mean(axis=1, keepdims=True)
    points = points / np.linalg.norm(points, axis=(1, 2), keepdims=True)
    left, _, right = np.linalg.svd(points.transpose(0, 2, 1) @ target.reshape(-1, 2))
    return (points @ left @ right).reshape(shapes.shape)


def _with_bias(values: Array) -> Array:
    return np.column_stack([values, np.ones(len(values))])


def _forward(inputs: Array, first: Array, second: Array) -> tuple[Array, Array]:
    hidden = _with_bias(expit(inputs @ first))
    return hidden, softmax(hidden @ second)


def _train(inputs: Array, classes: Array, hidden: int, seed: int) -> tuple[Array, Array]:
    """SciPy's conjugate gradient is Polak and Ribière's."""
    inputs, wanted = _with_bias(inputs), np.eye(classes.max() + 1)[classes]
    split, decay = inputs.shape[1] * hidden, 1e-3

    def layers(flat: Array) -> tuple[Array, Array]:
        return flat[:split].reshape(-1, hidden), flat[split:].reshape(hidden + 1, -1)

    def loss(flat: Array) -> tuple[float, Array]:
        first, second = layers(flat)
        inner, outputs = _forward(inputs, first, second)
        error = (outputs - wanted) / len(inputs)
        back = (error @ second.T * inner * (1 - inner))[:, :-1]
        gradient = np.concatenate([(inputs.T @ back).ravel(), (inner.T @ error).ravel()])
        value = -np.log((outputs * wanted).sum(axis=1)).mean() + decay * flat @ flat / 2
        return value, gradient + decay * flat

    start = np.random.default_rng(seed).normal(0, 0.2, split + (hidden + 1) * wanted.shape[1])
    return layers(minimize(loss, start, jac=True, method="CG", options={"maxiter": 60}).x)
