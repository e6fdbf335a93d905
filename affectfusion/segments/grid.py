"""A regular time grid, as `--every` asks for, and the splitting of segments at its steps."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from affectfusion.segments.intervals import TimeRegion
from affectfusion.segments.segment import Segment

# A time within this many seconds of a step's edge counts as on it, to absorb rounding errors.
_TOLERANCE_S = 1e-6
# An interval of this many seconds from a frame's time contains that frame and no other.
_SINGLE_FRAME_S = 1e-4


def grid_step_at(time_s: float, step_s: float) -> TimeRegion:
    """Return the step that contains `time_s`, on a grid that starts at 0."""
    index = math.floor((time_s + _TOLERANCE_S) / step_s)
    return TimeRegion(index * step_s, (index + 1) * step_s)


def split_on_grid(segment: Segment, step_s: float, reach_s: float) -> Iterator[Segment]:
    """Yield the part of a segment that lies in each step of the grid.

    Parameters
    ----------
    segment
        Its frames are divided among the parts. Each part keeps all of the speech.
    step_s
        The length of a step.
    reach_s
        A part without a frame of its own borrows the frame nearest to its start, if that is closer
        than this.
    """
    start_s = segment.start_s
    while True:
        end_s = min(grid_step_at(start_s, step_s).end_s, segment.end_s)
        part = segment.between(start_s, end_s)
        if segment.has("box") and not part.has("box"):
            times_s = segment.tracks["box"].times_s
            nearest_s = times_s[np.abs(times_s - start_s).argmin()]
            if abs(nearest_s - start_s) < reach_s:
                nearest_frame = segment.between(nearest_s, nearest_s + _SINGLE_FRAME_S)
                part = replace(part, tracks=nearest_frame.tracks)
        yield part
        if end_s >= segment.end_s - _TOLERANCE_S:
            return
        start_s = end_s
