"""`manifold`, after Shan."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import kneighbors_graph

from affectfusion.core.arrays import Array
from affectfusion.core.networks import Network
from affectfusion.estimators.storing import as_graph
from affectfusion.experts.base import Expert, Head, TrainingSet
from affectfusion.face.texture import lbp_histograms
from affectfusion.segments.records import Segment


@dataclass(frozen=True)
class Manifold(Expert):
    """Supervised locality preserving projections of LBP, and a Bayesian filter over time."""

    dimensions: int = 15
    persistence: float = 0.9
    modality = "face"
    needs = ("crop",)

    def extract(self, segment: Segment, network: Network | None) -> Array:
        return lbp_histograms(segment.tracks["crop"].every(0.5))

    def fit(self, examples: TrainingSet) -> Head:
        frames, classes = examples.steps()
        pca = PCA(min(80, len(frames) // 2), random_state=examples.seed).fit(frames)
        owners = np.repeat(np.arange(len(examples.classes)), list(map(len, examples.features)))
        axes = pca.components_.T @ slpp(pca.transform(frames), classes, owners, self.dimensions)
        # Gaussians with one covariance and equal priors, so that their posterior is a likelihood.
        count = len(examples.labels)
        gaussians = LinearDiscriminantAnalysis(priors=np.full(count, 1 / count))
        gaussians.fit((frames - pca.mean_) @ axes, classes)
        arrays = {"mean": pca.mean_, "axes": axes.astype(np.float32)}
        return Head({"likelihood": as_graph(gaussians, axes.shape[1])}, arrays)

    def predict(self, head: Head, features: Array, metadata: Mapping[str, str]) -> Array:
        points = (features - head.arrays["mean"]) @ head.arrays["axes"]
        return filtered(head.graphs["likelihood"](points), self.persistence).mean(axis=0)


def slpp(points: Array, classes: Array, owners: Array, dimensions: int) -> Array:
    """Axes along which neighbours of the same class, from different clips, stay together."""
    blocks, order = [], np.argsort(classes, kind="stable")
    for label in np.unique(classes):
        own, clips = points[classes == label], owners[classes == label]
        near = sparse.coo_array(kneighbors_graph(own, min(200, len(own)), include_self=True))
        near.data *= clips[near.row] != clips[near.col]
        blocks.append(near + near.T + sparse.eye_array(len(own)))
    weights, ordered = sparse.block_diag(blocks, "csr"), points[order]
    degree = ordered.T @ (ordered * np.asarray(weights.sum(axis=1)).reshape(-1, 1))
    degree += 1e-6 * np.trace(degree) * np.eye(len(degree))
    axes = linalg.eigh(degree - ordered.T @ (weights @ ordered), degree)[1][:, :dimensions]
    return axes / (points @ axes).std(axis=0)


def filtered(likelihoods: Array, persistence: float) -> Array:
    """The belief after each of (steps, classes), where an expression tends to persist."""
    count = likelihoods.shape[1]
    belief, beliefs = np.full(count, 1 / count), []
    for likelihood in likelihoods:
        belief = (persistence * belief + (1 - persistence) / count) * (likelihood + 1e-9)
        beliefs.append(belief := belief / belief.sum())
    return np.array(beliefs)
