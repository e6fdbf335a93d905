"""Shot boundary detection, from a thumbnail of the whole picture."""

import statistics
from collections import deque
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from affectfusion.core.arrays import Array, unit
from affectfusion.media.pixels import thumbnail

_CELLS, _SAMPLES = 16, 4
# A sudden change moves this share of the cells by this many levels of 255, and is this many times
# the usual change of the last few frames.
_LEAST_SHARE, _CHANGED_LEVELS, _ABOVE_USUAL = 0.03, 20, 2.5
# Pictures correlate less than the first across a cut, and than the second across a dissolve. A
# change of light alone keeps the correlation.
_ACROSS_A_CUT, _ACROSS_A_DISSOLVE = 0.7, 0.8
# The lengths of dissolve that are looked for, and the pause after one has been found.
_DISSOLVE_SPANS_S, _AFTER_DISSOLVE_S = (0.4, 0.8, 1.6), 1.5
# Halfway through a dissolve, the picture is a blend of its ends to within this share of their
# difference. Motion leaves more unexplained.
_BLEND_RESIDUAL = 0.15


class Change(IntEnum):
    """How a frame differs from those before it. A `SUDDEN` change is in a part of the picture, or
    only in its light: a hand, a flash, or another caller in one tile."""

    NONE = 0
    SUDDEN = 1
    CUT = 2
    DISSOLVE = 3


class _Thumbnail(NamedTuple):
    """`pattern` is the `colours` at unit length without their mean, so that the product of two is
    their correlation. A blank picture correlates with nothing."""

    time_s: float
    colours: Array
    pattern: Array


class ShotDetector:
    """Finds cuts by an adaptive threshold, and dissolves as linear blends (Lienhart, 2001)."""

    def __init__(self) -> None:
        self._shot: deque[_Thumbnail] = deque()
        self._differences: deque[float] = deque(maxlen=4)
        self._dissolved_s = -np.inf

    def __call__(self, time_s: float, frame_rgb: Array) -> Change:
        colours = thumbnail(frame_rgb, _CELLS, _SAMPLES)
        picture = _Thumbnail(time_s, colours, unit((colours - colours.mean()).ravel()))
        change = self._abrupt_change(picture) if self._shot else Change.NONE
        if change < Change.CUT and self._ends_dissolve(picture):
            change, self._dissolved_s = Change.DISSOLVE, time_s
        if change >= Change.CUT:
            self._shot.clear()
        while self._shot and self._shot[0].time_s < time_s - max(_DISSOLVE_SPANS_S):
            self._shot.popleft()
        self._shot.append(picture)
        return change

    def _abrupt_change(self, picture: _Thumbnail) -> Change:
        previous = self._shot[-1]
        differences = np.abs(picture.colours - previous.colours).max(axis=0)
        usual = statistics.median_low(self._differences or [0.0])
        self._differences.append(difference := float(differences.mean()))
        if (
            difference <= _ABOVE_USUAL * usual
            or (differences > _CHANGED_LEVELS).mean() <= _LEAST_SHARE
        ):
            return Change.NONE
        return Change.CUT if previous.pattern @ picture.pattern < _ACROSS_A_CUT else Change.SUDDEN

    def _ends_dissolve(self, last: _Thumbnail) -> bool:
        if len(self._shot) < 2 or last.time_s - self._dissolved_s < _AFTER_DISSOLVE_S:
            return False
        if self._shot[0].pattern @ last.pattern >= _ACROSS_A_DISSOLVE:
            return False
        for span_s in _DISSOLVE_SPANS_S:
            first, middle = (
                self._nearest(last.time_s - span_s),
                self._nearest(last.time_s - span_s / 2),
            )
            other_shot = first.pattern @ last.pattern < _ACROSS_A_DISSOLVE
            if other_shot and _is_blend(first.colours, middle.colours, last.colours):
                return True
        return False

    def _nearest(self, time_s: float) -> _Thumbnail:
        return min(self._shot, key=lambda picture: abs(picture.time_s - time_s))


def _is_blend(first: Array, middle: Array, last: Array) -> bool:
    whole, part = (last - first).ravel(), (middle - first).ravel()
    squared_length = whole @ whole + 1e-6
    share = part @ whole / squared_length
    residual = np.square(part - share * whole).sum() / squared_length
    return bool(0.15 < share < 0.85 and residual < _BLEND_RESIDUAL**2)
