"""Shot boundary detection (scene cut detection), on a thumbnail of each frame.

A hard cut is a frame difference above an adaptive threshold, together with a low correlation
between the two frames. A dissolve is modelled as a linear blend of two shots, as in Lienhart
(2001), "Reliable transition detection in videos". The particular tests and their thresholds are our
own.
"""

import statistics
from collections import deque
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from affectfusion.core.arrays import Array, l2_normalise
from affectfusion.core.settings import StageSettings, setting
from affectfusion.media.pixels import thumbnail

# The side of the thumbnail, in cells.
_THUMBNAIL_CELLS = 16
# The number of pixels, each way, that are averaged for one cell.
_SAMPLES_PER_CELL = 4
# The lengths of dissolve that are tried, as shares of `max_dissolve_s`.
_DISSOLVE_LENGTH_SHARES = (0.25, 0.5, 1.0)


@dataclass(frozen=True)
class ShotDetectionSettings(StageSettings):
    """Shot boundary detection, on a thumbnail of 16 by 16 cells. At a shot boundary tracklets may
    end. If they do, the boundaries of nearby segments and turns are moved to it."""

    cell_change_levels: float = setting(20.0, low=0, high=255)
    """The difference between two frames, in levels of 255, above which a cell has changed. Raising
    it finds fewer sudden changes, and so fewer cuts."""
    min_changed_share: float = setting(0.03, low=0, high=1)
    """The share of the cells above which their change can be a sudden change. Raising it ignores
    more changes in a part of the picture."""
    min_change_ratio: float = setting(2.5, low=0, high=100)
    """The multiple of the usual difference between frames that a sudden change must exceed. Raising
    it finds fewer cuts amid movement."""
    usual_change_frames: int = setting(4, low=1, high=100)
    """The number of recent frames whose median difference is the usual one. Raising it adapts more
    slowly to movement."""
    max_cut_correlation: float = setting(0.7, low=-1, high=1)
    """The correlation of two frames below which a sudden change is a cut. A change of light alone
    keeps the correlation. Raising it finds more cuts."""
    max_dissolve_correlation: float = setting(0.8, low=-1, high=1)
    """The correlation between the two ends of a dissolve, at most. Raising it finds more
    dissolves."""
    max_dissolve_s: float = setting(1.6, low=0.2, high=10)
    """The longest dissolve that is looked for; half and a quarter of it are tried too. Raising it
    finds slower dissolves, and misses quick ones."""
    dissolve_cooldown_s: float = setting(1.5, low=0, high=60)
    """The time after a dissolve in which no other is looked for. Raising it counts fewer slow
    dissolves twice."""
    max_blend_residual: float = setting(0.15, low=0, high=1)
    """How far a dissolve's middle frame may be from a blend of its ends, as a share of their
    difference. Raising it takes more movement for a dissolve."""
    min_blend_share: float = setting(0.15, low=0, high=0.5)
    """The share that each end must have in that middle frame. Raising it finds fewer dissolves."""


class FrameChange(IntEnum):
    """How a frame differs from those before it. Only `NONE` is false.

    `CUT` and `DISSOLVE` are shot boundaries. A `SUDDEN` change is not: it affects only a part of
    the picture or its light, as a hand, a flash, or another caller in one tile does.
    """

    NONE = 0
    SUDDEN = 1
    CUT = 2
    DISSOLVE = 3

    @property
    def is_shot_boundary(self) -> bool:
        """Whether a new shot begins."""
        return self >= FrameChange.CUT


class _Thumbnail(NamedTuple):
    """A frame's (3, cells, cells) `colours`, and the same `normalised` to mean 0 and length 1."""

    time_s: float
    colours: Array
    normalised: Array

    def correlation(self, other: "_Thumbnail") -> Array:
        """Return Pearson's correlation of the two pictures, which is 0 if either is blank."""
        return self.normalised @ other.normalised


class ShotDetector:
    """Finds cuts and dissolves. Call it with each frame, in order."""

    def __init__(self, settings: ShotDetectionSettings) -> None:
        self._settings = settings
        # The current shot's frames, as far back as the longest dissolve.
        self._history: deque[_Thumbnail] = deque()
        self._recent_differences: deque[float] = deque(maxlen=settings.usual_change_frames)
        self._last_dissolve_s = -np.inf

    def __call__(self, time_s: float, frame_rgb: Array) -> FrameChange:
        """Classify the next frame. A dissolve is reported some frames after it begins."""
        colours = thumbnail(frame_rgb, _THUMBNAIL_CELLS, _SAMPLES_PER_CELL)
        current = _Thumbnail(time_s, colours, l2_normalise((colours - colours.mean()).ravel()))

        change = self._detect_abrupt_change(current) if self._history else FrameChange.NONE
        if not change.is_shot_boundary and self._ends_dissolve(current):
            change = FrameChange.DISSOLVE
            self._last_dissolve_s = time_s

        if change.is_shot_boundary:
            self._history.clear()
        while self._history and self._history[0].time_s < time_s - self._settings.max_dissolve_s:
            self._history.popleft()
        self._history.append(current)
        return change

    def _detect_abrupt_change(self, current: _Thumbnail) -> FrameChange:
        """Compare a frame with the previous one, for a cut or a sudden change."""
        settings, previous = self._settings, self._history[-1]
        cell_differences = np.abs(current.colours - previous.colours).max(axis=0)
        difference = float(cell_differences.mean())
        usual_difference = statistics.median_low(self._recent_differences or [0.0])
        self._recent_differences.append(difference)
        if difference <= settings.min_change_ratio * usual_difference:
            return FrameChange.NONE
        if (cell_differences > settings.cell_change_levels).mean() <= settings.min_changed_share:
            return FrameChange.NONE
        if previous.correlation(current) < settings.max_cut_correlation:
            return FrameChange.CUT
        return FrameChange.SUDDEN

    def _ends_dissolve(self, current: _Thumbnail) -> bool:
        """Return whether an earlier frame is unlike this one, and the one midway is their blend."""
        settings = self._settings
        if len(self._history) < 2:
            return False
        if current.time_s - self._last_dissolve_s < settings.dissolve_cooldown_s:
            return False
        if self._history[0].correlation(current) >= settings.max_dissolve_correlation:
            return False
        for share in _DISSOLVE_LENGTH_SHARES:
            length_s = share * settings.max_dissolve_s
            first = self._nearest_frame(current.time_s - length_s)
            middle = self._nearest_frame(current.time_s - length_s / 2)
            ends_differ = first.correlation(current) < settings.max_dissolve_correlation
            if ends_differ and _is_blend(first.colours, middle.colours, current.colours, settings):
                return True
        return False

    def _nearest_frame(self, time_s: float) -> _Thumbnail:
        return min(self._history, key=lambda frame: abs(frame.time_s - time_s))


def _is_blend(first: Array, middle: Array, last: Array, settings: ShotDetectionSettings) -> bool:
    """Test ``middle = (1 - alpha) * first + alpha * last``, with alpha fitted by least squares."""
    full_change, partial_change = (last - first).ravel(), (middle - first).ravel()
    squared_length = full_change @ full_change + 1e-6
    alpha = partial_change @ full_change / squared_length
    squared_residual = np.square(partial_change - alpha * full_change).sum() / squared_length
    has_both_ends = min(alpha, 1 - alpha) > settings.min_blend_share
    return bool(has_both_ends and squared_residual < settings.max_blend_residual**2)
