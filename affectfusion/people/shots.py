"""Noticing that the picture changes all at once, as it does at a cut."""

from collections import deque

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.media.pixels import thumbnail

_CELLS, _SAMPLES = 16, 4
# In levels of 255: what changes a cell, and the share of the cells that a cut changes at least.
_CHANGED, _LEAST_SHARE = 20, 0.03
_ABOVE_USUAL = 2.5


class Suddenness:
    """Compares each frame with the one before, and that change with the last few."""

    def __init__(self) -> None:
        self._last: Array | None = None
        self._changes: deque[float] = deque(maxlen=4)

    def __call__(self, frame_rgb: Array) -> bool:
        before, self._last = self._last, thumbnail(frame_rgb, _CELLS, _SAMPLES)
        if before is None:
            return False
        change = np.abs(self._last - before).max(axis=0)
        usual = sorted(self._changes)[(len(self._changes) - 1) // 2] if self._changes else 0.0
        self._changes.append(float(change.mean()))
        return bool(
            (change > _CHANGED).mean() > _LEAST_SHARE and change.mean() > _ABOVE_USUAL * usual
        )
