"""The array type, and the few operations on arrays that every part needs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def softmax(logits: Array) -> Array:
    """Turn logits into probabilities along the last axis.

    SciPy has this too, but its import would slow the start of scoring.
    """
    exponentials = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return exponentials / exponentials.sum(axis=-1, keepdims=True)


def find_runs(flags: Array) -> list[tuple[int, int]]:
    """Find the runs of consecutive true values.

    Parameters
    ----------
    flags : (n,) array

    Returns
    -------
    list of (start, stop)
        Each run is ``flags[start:stop]``.
    """
    padded = np.zeros(len(flags) + 2, bool)
    padded[1:-1] = flags
    edges = (padded[1:] != padded[:-1]).nonzero()[0].tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def find_merged_runs(flags: Array, gap: int) -> list[tuple[int, int]]:
    """Find the runs of true values, bridging short gaps.

    Parameters
    ----------
    flags : (n,) array
    gap
        Runs with fewer false values than this between them become one.

    Returns
    -------
    list of (start, stop)
        As from `find_runs`.
    """
    merged: list[tuple[int, int]] = []
    for start, stop in find_runs(flags):
        if merged:
            previous_start, previous_stop = merged[-1]
            if start - previous_stop < gap:
                merged[-1] = previous_start, stop
                continue
        merged.append((start, stop))
    return merged


def l2_normalise(vectors: Array) -> Array:
    """Scale vectors to an L2 norm of 1 along the last axis. A zero vector stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
