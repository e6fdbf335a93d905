"""Key frame selection: summarising a clip as a few frames, by k-means on their landmark shapes."""

import numpy as np

from affectfusion.core.arrays import Array

# The iterations of k-means (Lloyd's algorithm).
_ITERATIONS = 10


def select_key_frames(shapes: Array, count: int) -> Array:
    """Cluster a clip's frames by k-means, and choose the frame nearest each centroid.

    Parameters
    ----------
    shapes : (frames, features) array
        A vector for each frame, in order of time.
    count
        The number of clusters.

    Returns
    -------
    (at most count,) int array
        Distinct frame indices, ascending. A clip of up to `count` frames gives them all.
    """
    if len(shapes) <= count:
        return np.arange(len(shapes))
    # The clusters start as equal intervals of time, so the result is deterministic. SciPy's k-means
    # is not used because its import would cost each process more than all of this clustering.
    labels = np.arange(len(shapes)) * count // len(shapes)
    for _ in range(_ITERATIONS):
        centroids = np.array([shapes[labels == label].mean(axis=0) for label in range(count)])
        squared_distances = np.square(shapes[:, None] - centroids).sum(axis=-1)
        labels = squared_distances.argmin(axis=1)
        # An empty cluster takes the largest cluster's most outlying frame.
        for empty in sorted(set(range(count)) - set(labels)):
            largest = np.bincount(labels).argmax()
            outlier = np.where(labels == largest, squared_distances[:, largest], -1).argmax()
            labels[outlier] = empty
    return np.unique(squared_distances.argmin(axis=0))
