"""Summarising a clip as a few frames."""

import numpy as np

from affectfusion.core.arrays import Array

_ROUNDS = 10


def key_frames(shapes: Array, count: int) -> Array:
    """Indices of the frames nearest the centres of `count` clusters of (frames, n) shapes."""
    if len(shapes) <= count:
        return np.arange(len(shapes))
    # K-means from equal stretches of time, so that nothing is left to chance. Importing SciPy's
    # would cost each process more than all its clustering.
    clusters = np.arange(len(shapes)) * count // len(shapes)
    for _ in range(_ROUNDS):
        centres = np.array([shapes[clusters == own].mean(axis=0) for own in range(count)])
        distances = np.square(shapes[:, None] - centres).sum(axis=-1)
        clusters = distances.argmin(axis=1)
        for empty in sorted(set(range(count)) - set(clusters)):
            largest = np.bincount(clusters).argmax()
            clusters[np.where(clusters == largest, distances[:, largest], -1).argmax()] = empty
    return np.unique(distances.argmin(axis=0))
