"""Change-point detection on action units, so that a clear change of expression begins a segment."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.settings import StageSettings, setting
from affectfusion.face.action_units import ACTION_UNITS, au_activations, landmark_offsets
from affectfusion.segments.candidate import Candidate

# The action units that are examined in a speaking face: the brows, a smile, and a wrinkled nose.
_SPEAKING_UNITS = ["AU01", "AU02", "AU04", "AU06", "AU09", "AU12"]
# In a silent face the upper lip and the jaw are examined too. Speech would move them by itself.
_SILENT_UNITS = [*_SPEAKING_UNITS, "AU10", "AU26"]
# A duration may fall short of its minimum by this many seconds, since timestamps are rounded.
_TOLERANCE_S = 1e-3


class _Thresholds(NamedTuple):
    """The values of `ExpressionChangeSettings` for either a speaking or a silent face."""

    min_hold_s: float
    min_hold_frames: int
    min_step: float
    min_step_ratio: float


@dataclass(frozen=True)
class ExpressionChangeSettings(StageSettings):
    """When a change of expression begins a new segment. Steps are in action unit intensity, which
    runs from 0 to 5."""

    silent_min_step: float = setting(1.5, low=0.1, high=100)
    """The step in an action unit that divides a silent face's segment. Raising it gives fewer rows;
    100 divides none."""
    silent_min_hold_s: float = setting(0.4, low=0, high=10)
    """How long a silent face must hold each expression. Raising it ignores more brief
    expressions."""
    silent_min_hold_frames: int = setting(3, low=1, high=100)
    """The same in analysed frames. Raising it ignores more brief expressions at low frame rates."""
    speaking_min_step: float = setting(2.0, low=0.1, high=100)
    """The step that divides a speaking face's segment. Raising it gives fewer rows; 100 divides
    none."""
    speaking_min_hold_s: float = setting(0.8, low=0, high=10)
    """How long a speaking face must hold each expression. Raising it ignores more brief
    expressions."""
    speaking_min_hold_frames: int = setting(6, low=1, high=100)
    """The same in analysed frames. Raising it ignores more brief expressions at low frame rates."""
    min_step_ratio: float = setting(2.5, low=0, high=100)
    """The multiple of the intensity's standard deviation, on either side of a step, that the step
    must also reach. Raising it divides fewer restless faces."""


def split_at_expression_changes(
    candidate: Candidate, settings: ExpressionChangeSettings
) -> list[Candidate]:
    """Split a candidate wherever an action unit steps to a clearly different level, and holds it.

    Parameters
    ----------
    candidate
        It is not split if it has no face. Only unoccluded frames are examined.
    settings
        How large and how long a step must be.

    Returns
    -------
    list of Candidate
        The parts in order of time, each with its own frames and all of the speech; or just the
        candidate itself.
    """
    segment = candidate.segment
    mesh = segment.uncovered(both_sides=True).tracks.get("mesh")
    min_frames = min(settings.silent_min_hold_frames, settings.speaking_min_hold_frames)
    if mesh is None or len(mesh.times_s) < 2 * min_frames:
        return [candidate]
    if segment.speaking:
        unit_names, min_step = _SPEAKING_UNITS, settings.speaking_min_step
        hold_s, hold_frames = settings.speaking_min_hold_s, settings.speaking_min_hold_frames
    else:
        unit_names, min_step = _SILENT_UNITS, settings.silent_min_step
        hold_s, hold_frames = settings.silent_min_hold_s, settings.silent_min_hold_frames
    thresholds = _Thresholds(hold_s, hold_frames, min_step, settings.min_step_ratio)

    columns = [list(ACTION_UNITS).index(name) for name in unit_names]
    intensities = au_activations(landmark_offsets(mesh.values))[:, columns]
    # The last frame is taken to last as long as the one before it.
    edges_s = np.append(mesh.times_s, 2 * mesh.times_s[-1] - mesh.times_s[-2])
    changes_s = [
        float(edges_s[frame]) for frame in _change_points(intensities, edges_s, thresholds)
    ]
    if not changes_s:
        return [candidate]

    parts = [
        replace(candidate.between(start_s, end_s), is_last=False)
        for start_s, end_s in pairwise([segment.start_s, *changes_s])
    ]
    # The last part also takes a frame that lies exactly at the segment's end.
    last_part = candidate.between(changes_s[-1], np.inf).with_times(changes_s[-1], segment.end_s)
    return [*parts, last_part]


def _change_points(intensities: Array, edges_s: Array, thresholds: _Thresholds) -> list[int]:
    """Find the frames at which a new expression begins, by circular binary segmentation.

    The run of frames whose mean differs most from that of the other frames is split off, and the
    search is repeated within each part. This follows Olshen et al. (2004), but with fixed
    thresholds in place of their permutation test.

    Parameters
    ----------
    intensities : (frames, units) array
        Action unit intensities.
    edges_s : (frames + 1,) array
        Each frame's time, and then the last one's end.
    """
    frame_count = len(intensities)

    def is_held(start: Array | int, stop: Array | int) -> Array:
        """Tell whether the frames from `start` up to `stop` last long enough for an expression."""
        long_enough = edges_s[stop] - edges_s[start] >= thresholds.min_hold_s - _TOLERANCE_S
        return long_enough & (np.subtract(stop, start) >= thresholds.min_hold_frames)

    # List every run that is long enough, and that leaves long enough parts beside it.
    starts, stops = np.triu_indices(frame_count + 1, 1)
    valid = is_held(starts, stops) & is_held(stops, frame_count)
    valid &= (starts == 0) | is_held(0, starts)
    if not valid.any():
        return []
    starts, stops = starts[valid], stops[valid]

    # Cumulative sums of 1, x and x squared give every run's count, mean and variance.
    moments = np.stack(
        [np.ones_like(intensities), intensities, np.square(intensities)], axis=1, dtype=float
    )
    cumulative = np.concatenate([np.zeros_like(moments[:1]), moments.cumsum(axis=0)])
    inside = cumulative[stops] - cumulative[starts]
    outside = cumulative[-1] - inside
    # Each of these three has the shape (inside or outside, runs, units).
    counts, sums, sums_of_squares = np.moveaxis(np.array([inside, outside]), 2, 0)
    mean_inside, mean_outside = means = sums / counts
    steps = np.abs(mean_inside - mean_outside)
    deviations = np.sqrt(np.maximum(sums_of_squares / counts - np.square(means), 0)).max(axis=0)
    is_clear = steps >= np.maximum(thresholds.min_step, thresholds.min_step_ratio * deviations)
    if not is_clear.any():
        return []

    # The score is proportional to the variance between the two groups, in the run's best unit.
    best = (np.square(steps) * counts.prod(axis=0) * is_clear).max(axis=1).argmax()
    bounds = sorted({0, int(starts[best]), int(stops[best]), frame_count})
    change_points = bounds[1:-1]
    for start, stop in pairwise(bounds):
        within_part = _change_points(intensities[start:stop], edges_s[start : stop + 1], thresholds)
        change_points += [start + frame for frame in within_part]
    return sorted(change_points)
