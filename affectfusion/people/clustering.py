"""Agglomerative clustering of things that can be added."""

from collections.abc import Callable, Sequence
from typing import Protocol, Self, TypeVar

import numpy as np

from affectfusion.core.arrays import Array

# Items are taken in this many at a time, so that the table of all pairs stays small.
_BLOCK = 300


class Summable(Protocol):
    def __add__(self, other: Self) -> Self: ...


Cluster = TypeVar("Cluster", bound=Summable)
Evidence = Callable[[Sequence[Cluster], Sequence[Cluster]], Array]


def agglomerate(
    items: Sequence[Cluster], evidence: Evidence[Cluster], count: int | None = None
) -> list[Cluster]:
    """Merge the likeliest pair of clusters, again and again.

    Parameters
    ----------
    items
        Clusters of one member each. A merged cluster is the sum of two.
    evidence
        For all pairs from two lists: above 0 where they belong together, and -inf where they may
        not.
    count
        How many clusters are to be left, whatever the evidence. Without it, merging stops when no
        pair has evidence above 0.

    Returns
    -------
    list
        The clusters, in the order of their first members.
    """
    clusters: list[Cluster] = []
    for start in range(0, len(items), _BLOCK):
        clusters = _merged([*clusters, *items[start : start + _BLOCK]], evidence, count or 1, 0)
    return _merged(clusters, evidence, count, -np.inf) if count and clusters else clusters


def _merged(
    clusters: list[Cluster], evidence: Evidence[Cluster], fewest: int, least: float
) -> list[Cluster]:
    scores = evidence(clusters, clusters)
    np.fill_diagonal(scores, -np.inf)
    left = list(range(len(clusters)))
    while len(left) > fewest and scores.max() > least:
        kept, gone = sorted(divmod(int(scores.argmax()), len(scores)))
        clusters[kept] += clusters[gone]
        left.remove(gone)
        row = evidence([clusters[kept]], [clusters[index] for index in left])[0]
        scores[kept, left] = scores[left, kept] = row
        scores[kept, kept] = scores[gone] = scores[:, gone] = -np.inf
    return [clusters[index] for index in left]
