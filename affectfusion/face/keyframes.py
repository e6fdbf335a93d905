"""Summarising a clip as a few frames."""

import cv2
import numpy as np

from affectfusion.arrays import Array


def key_frames(shapes: Array, count: int) -> Array:
    """Indices of the frames nearest the centres of `count` clusters of (frames, n) shapes."""
    if len(shapes) <= count:
        return np.arange(len(shapes))
    # Equal stretches of time as the first clusters, so that nothing is left to chance.
    first = (np.arange(len(shapes)) * count // len(shapes)).astype(np.int32)[:, None]
    stop = (cv2.TERM_CRITERIA_MAX_ITER, 10, 0.0)
    points = np.ascontiguousarray(shapes, np.float32)
    _, _, centres = cv2.kmeans(points, count, first, stop, 1, cv2.KMEANS_USE_INITIAL_LABELS)
    return np.unique(np.linalg.norm(points[:, None] - centres, axis=-1).argmin(axis=0))
