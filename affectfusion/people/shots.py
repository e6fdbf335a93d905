"""Noticing that the picture changes all at once, as it does at a cut."""

from collections import deque

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.media.pixels import padded

_CELLS, _SAMPLES = 16, 4
_PLACES = (np.arange(_CELLS * _SAMPLES) + 0.5) / (_CELLS * _SAMPLES)
_MEANS = np.eye(_CELLS, dtype=np.float32).repeat(_SAMPLES, axis=1) / _SAMPLES
# In levels of 255: what changes a cell, and the share of the cells that a cut changes at least.
_CHANGED, _LEAST_SHARE = 20, 0.03
_ABOVE_USUAL = 2.5


class Suddenness:
    """Compares each frame with the one before, and that change with the last few."""

    def __init__(self) -> None:
        self._last: Array | None = None
        self._changes: deque[float] = deque(maxlen=4)

    def __call__(self, frame_rgb: Array) -> bool:
        pixels = padded(frame_rgb).view(np.uint32)
        rows, columns = ((_PLACES * side).astype(int) for side in pixels.shape[:2])
        spots = pixels[rows[:, None], columns].view(np.uint8).astype(np.float32)
        bands = (_MEANS @ spots.reshape(len(rows), -1)).reshape(_CELLS, len(columns), 4)
        before, self._last = self._last, (_MEANS @ bands)[..., :3]
        if before is None:
            return False
        change = np.abs(self._last - before).max(axis=2)
        usual = sorted(self._changes)[(len(self._changes) - 1) // 2] if self._changes else 0.0
        self._changes.append(float(change.mean()))
        return bool(
            (change > _CHANGED).mean() > _LEAST_SHARE and change.mean() > _ABOVE_USUAL * usual
        )
