"""Agglomerative clustering (hierarchical, or AHC), with cannot-link constraints.

Face clustering and speaker diarization both use it. The implementations in scikit-learn and SciPy
cannot be used, because our linkage is computed anew from the merged clusters' statistics, and may
forbid a merge.
"""

from collections.abc import Callable, Sequence
from typing import Protocol, Self, TypeVar

import numpy as np

from affectfusion.core.arrays import Array

# The number of items that are added at a time, which keeps the matrix of all pairs small.
_BLOCK_SIZE = 300


class Summable(Protocol):
    """A cluster that is merged with another by `+`."""

    def __add__(self, other: Self) -> Self: ...


Cluster = TypeVar("Cluster", bound=Summable)
# A function from m clusters and n clusters to the (m, n) scores for merging each pair.
Linkage = Callable[[Sequence[Cluster], Sequence[Cluster]], Array]


def agglomerate(
    items: Sequence[Cluster], linkage: Linkage[Cluster], n_clusters: int | None = None
) -> list[Cluster]:
    """Cluster items bottom-up, by repeatedly merging the pair with the highest score.

    This is standard agglomerative clustering, except that a long list is added block by block to
    the clusters of the earlier blocks.

    Parameters
    ----------
    items
        Clusters of one member each.
    linkage
        Scores pairs of clusters: above 0 where they belong together, and -inf for a cannot-link
        constraint.
    n_clusters
        How many clusters to leave, as far as the constraints allow. Without it, merging stops when
        no pair scores above 0.

    Returns
    -------
    list
        The clusters, in the order of their first members.
    """
    clusters: list[Cluster] = []
    for start in range(0, len(items), _BLOCK_SIZE):
        clusters.extend(items[start : start + _BLOCK_SIZE])
        clusters = _merge_best_pairs(clusters, linkage, n_clusters or 1, threshold=0)
    if n_clusters and clusters:
        clusters = _merge_best_pairs(clusters, linkage, n_clusters, threshold=-np.inf)
    return clusters


def _merge_best_pairs(
    clusters: list[Cluster], linkage: Linkage[Cluster], min_clusters: int, threshold: float
) -> list[Cluster]:
    """Merge until `min_clusters` remain, or no pair scores above `threshold`."""
    scores = linkage(clusters, clusters)
    np.fill_diagonal(scores, -np.inf)
    active = list(range(len(clusters)))
    while len(active) > min_clusters and scores.max() > threshold:
        best_pair = divmod(int(scores.argmax()), len(scores))
        merged, absorbed = sorted(best_pair)
        clusters[merged] += clusters[absorbed]
        active.remove(absorbed)
        new_scores = linkage([clusters[merged]], [clusters[index] for index in active])[0]
        scores[merged, active] = scores[active, merged] = new_scores
        scores[merged, merged] = scores[absorbed] = scores[:, absorbed] = -np.inf
    return [clusters[index] for index in active]
