"""A regular grid of times, on which segments are laid."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from affectfusion.segments.records import Segment, Span

_ROUNDING_S = 1e-6


def step_at(time_s: float, step_s: float) -> Span:
    index = math.floor((time_s + _ROUNDING_S) / step_s)
    return Span(index * step_s, (index + 1) * step_s)


def on_grid(segment: Segment, step_s: float, reach_s: float) -> Iterator[Segment]:
    """The part of a segment in each step. One between frames gets the nearest within `reach_s`."""
    start_s = segment.start_s
    while True:
        end_s = min(step_at(start_s, step_s).end_s, segment.end_s)
        part = segment.between(start_s, end_s)
        if segment.has("box") and not part.has("box"):
            times_s = segment.tracks["box"].times_s
            nearest_s = times_s[np.abs(times_s - start_s).argmin()]
            if abs(nearest_s - start_s) < reach_s:
                part = replace(part, tracks=segment.between(nearest_s, nearest_s + 1e-4).tracks)
        yield part
        if end_s >= segment.end_s - _ROUNDING_S:
            return
        start_s = end_s
