"""Shot boundary detection, from a thumbnail of the whole picture."""

import statistics
from collections import deque
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from affectfusion.core.arrays import Array, unit
from affectfusion.core.settings import StageSettings, setting
from affectfusion.media.pixels import thumbnail

_CELLS, _SAMPLES = 16, 4


@dataclass(frozen=True)
class ShotDetectionSettings(StageSettings):
    """Shot boundary detection, on a thumbnail of 16 by 16 cells. A shot boundary ends tracklets,
    and attracts the boundaries of segments and turns."""

    cell_change_levels: float = setting(20.0, low=0, high=255)
    """The difference between two frames, in levels of 255, above which a cell has changed. Raising
    it finds fewer sudden changes, and so fewer cuts."""
    min_changed_share: float = setting(0.03, low=0, high=1)
    """The share of the cells that change in a sudden change. Raising it ignores more changes in a
    part of the picture."""
    min_change_ratio: float = setting(2.5, low=0, high=100)
    """How many times the usual difference between frames a sudden change is. Raising it finds fewer
    cuts amid movement."""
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
    """The time after a dissolve in which no other is looked for. Raising it counts a slow dissolve
    less often twice."""
    max_blend_residual: float = setting(0.15, low=0, high=1)
    """How far a dissolve's middle frame may be from a blend of its ends, as a share of their
    difference. Raising it takes more movement for a dissolve."""
    min_blend_share: float = setting(0.15, low=0, high=0.5)
    """The share that each end must have in that middle frame. Raising it finds fewer dissolves."""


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

    def __init__(self, settings: ShotDetectionSettings) -> None:
        self._settings = settings
        self._shot: deque[_Thumbnail] = deque()
        self._differences: deque[float] = deque(maxlen=settings.usual_change_frames)
        self._dissolved_s = -np.inf

    def __call__(self, time_s: float, frame_rgb: Array) -> Change:
        colours = thumbnail(frame_rgb, _CELLS, _SAMPLES)
        picture = _Thumbnail(time_s, colours, unit((colours - colours.mean()).ravel()))
        change = self._abrupt_change(picture) if self._shot else Change.NONE
        if change < Change.CUT and self._ends_dissolve(picture):
            change, self._dissolved_s = Change.DISSOLVE, time_s
        if change >= Change.CUT:
            self._shot.clear()
        while self._shot and self._shot[0].time_s < time_s - self._settings.max_dissolve_s:
            self._shot.popleft()
        self._shot.append(picture)
        return change

    def _abrupt_change(self, picture: _Thumbnail) -> Change:
        settings, previous = self._settings, self._shot[-1]
        differences = np.abs(picture.colours - previous.colours).max(axis=0)
        usual = statistics.median_low(self._differences or [0.0])
        self._differences.append(difference := float(differences.mean()))
        if (
            difference <= settings.min_change_ratio * usual
            or (differences > settings.cell_change_levels).mean() <= settings.min_changed_share
        ):
            return Change.NONE
        correlation = previous.pattern @ picture.pattern
        return Change.CUT if correlation < settings.max_cut_correlation else Change.SUDDEN

    def _ends_dissolve(self, last: _Thumbnail) -> bool:
        settings = self._settings
        if len(self._shot) < 2 or last.time_s - self._dissolved_s < settings.dissolve_cooldown_s:
            return False
        if self._shot[0].pattern @ last.pattern >= settings.max_dissolve_correlation:
            return False
        for share in (0.25, 0.5, 1.0):
            span_s = share * settings.max_dissolve_s
            first, middle = (
                self._nearest(last.time_s - span_s),
                self._nearest(last.time_s - span_s / 2),
            )
            other_shot = first.pattern @ last.pattern < settings.max_dissolve_correlation
            if other_shot and _is_blend(first.colours, middle.colours, last.colours, settings):
                return True
        return False

    def _nearest(self, time_s: float) -> _Thumbnail:
        return min(self._shot, key=lambda picture: abs(picture.time_s - time_s))


def _is_blend(first: Array, middle: Array, last: Array, settings: ShotDetectionSettings) -> bool:
    whole, part = (last - first).ravel(), (middle - first).ravel()
    squared_length = whole @ whole + 1e-6
    share = part @ whole / squared_length
    residual = np.square(part - share * whole).sum() / squared_length
    has_both_ends = min(share, 1 - share) > settings.min_blend_share
    return bool(has_both_ends and residual < settings.max_blend_residual**2)
