"""The `manifold` expert: an expression manifold of LBP features, filtered over time (Shan).

It is learned by the supervised form of locality preserving projections (He and Niyogi, 2003).
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import kneighbors_graph

from affectfusion.core.arrays import Array
from affectfusion.core.networks import Network
from affectfusion.estimators.export import export_graph
from affectfusion.experts.base import Expert, Head, TrainingSet
from affectfusion.face.texture import lbp_histograms
from affectfusion.segments.segment import Segment

# A frame is linked to at most this many nearest neighbours in its class.
_NEIGHBOURS = 200


@dataclass(frozen=True)
class Manifold(Expert):
    """Supervised locality preserving projections of LBP, and a Bayesian filter over time.

    Attributes
    ----------
    dimensions
        The number of dimensions of the manifold.
    persistence
        The probability that an expression carries over from one half second to the next. Raising it
        smooths more.
    """

    dimensions: int = 15
    persistence: float = 0.9
    modality = "face"
    needs = ("crop",)

    def extract(self, segment: Segment, network: Network | None) -> Array:
        return lbp_histograms(segment.tracks["crop"].every(0.5))

    def fit(self, examples: TrainingSet) -> Head:
        frames, classes = examples.steps()
        pca = PCA(min(80, len(frames) // 2), random_state=examples.seed).fit(frames)
        segment_ids = np.repeat(np.arange(len(examples.classes)), list(map(len, examples.features)))
        projection = slpp(pca.transform(frames), classes, segment_ids, self.dimensions)
        axes = pca.components_.T @ projection
        # The classes are Gaussians with one covariance. Their priors are equal, so that the
        # posterior is proportional to the likelihood that the filter needs.
        count = len(examples.labels)
        gaussians = LinearDiscriminantAnalysis(priors=np.full(count, 1 / count))
        gaussians.fit((frames - pca.mean_) @ axes, classes)
        arrays = {"mean": pca.mean_, "axes": axes.astype(np.float32)}
        return Head({"likelihood": export_graph(gaussians, axes.shape[1])}, arrays)

    def predict(self, head: Head, features: Array, metadata: Mapping[str, str]) -> Array:
        points = (features - head.arrays["mean"]) @ head.arrays["axes"]
        return bayes_filter(head.graphs["likelihood"](points), self.persistence).mean(axis=0)


def slpp(points: Array, classes: Array, segment_ids: Array, dimensions: int) -> Array:
    """Learn supervised locality preserving projections (SLPP).

    Parameters
    ----------
    points : (n, features) array
        The frames' features.
    classes : (n,) array
        Each frame's class. Only neighbours of the same class are kept close.
    segment_ids : (n,) array
        Each frame's segment. Frames of one segment are not linked, since they are alike anyway.
    dimensions
        The number of axes to return.

    Returns
    -------
    (features, dimensions) array
        Axes along which the points have unit variance.
    """
    blocks = []
    for label in np.unique(classes):
        members, member_ids = points[classes == label], segment_ids[classes == label]
        graph = kneighbors_graph(members, min(_NEIGHBOURS, len(members)), include_self=True)
        links = sparse.coo_array(graph)
        links.data *= member_ids[links.row] != member_ids[links.col]
        blocks.append(links + links.T + sparse.eye_array(len(members)))
    affinity = sparse.block_diag(blocks, "csr")
    by_class = points[np.argsort(classes, kind="stable")]
    # With the affinities W and their degrees D, the axes solve X'(D - W)X a = λ X'DX a for the
    # smallest λ. A small ridge keeps X'DX positive definite.
    degree = by_class.T @ (by_class * np.asarray(affinity.sum(axis=1)).reshape(-1, 1))
    degree += 1e-6 * np.trace(degree) * np.eye(len(degree))
    laplacian = degree - by_class.T @ (affinity @ by_class)
    _, eigenvectors = linalg.eigh(laplacian, degree)
    axes = eigenvectors[:, :dimensions]
    return axes / (points @ axes).std(axis=0)


def bayes_filter(likelihoods: Array, persistence: float) -> Array:
    """Run a recursive Bayesian filter over the classes, from a uniform prior.

    Parameters
    ----------
    likelihoods : (steps, classes) array
        Each class's likelihood at each step.
    persistence
        The probability that the class persists for a step. Otherwise it is uniformly random.

    Returns
    -------
    (steps, classes) array
        The posterior after each step.
    """
    class_count = likelihoods.shape[1]
    posterior = np.full(class_count, 1 / class_count)
    posteriors = []
    for likelihood in likelihoods:
        prior = persistence * posterior + (1 - persistence) / class_count
        posterior = prior * (likelihood + 1e-9)
        posterior = posterior / posterior.sum()
        posteriors.append(posterior)
    return np.array(posteriors)
