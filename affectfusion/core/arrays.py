"""The array type, and the few operations on arrays that every part needs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def softmax(logits: Array) -> Array:
    """Probabilities along the last axis. SciPy has this, but scoring is spared its import."""
    scaled = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return scaled / scaled.sum(axis=-1, keepdims=True)


def runs(flags: Array) -> list[tuple[int, int]]:
    """The (start, stop) indices of each stretch of true values."""
    framed = np.zeros(len(flags) + 2, bool)
    framed[1:-1] = flags
    edges = (framed[1:] != framed[:-1]).nonzero()[0].tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def joined_runs(flags: Array, gap: int) -> list[tuple[int, int]]:
    """The `runs`, with those that are less than `gap` apart as one."""
    joined: list[tuple[int, int]] = []
    for start, stop in runs(flags):
        if joined and start - joined[-1][1] < gap:
            joined[-1] = joined[-1][0], stop
        else:
            joined.append((start, stop))
    return joined


def unit(vectors: Array) -> Array:
    """At length 1 along the last axis. Zeros stay zeros."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
