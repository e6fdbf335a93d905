"""Time regions, and arithmetic on (start, end) intervals in seconds."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from affectfusion.people.tracklets import Intervals


class TimeRegion(NamedTuple):
    """A part of a recording that is segmented on its own. The default is the whole recording.

    Attributes
    ----------
    start_s, end_s
        Seconds from the start of the recording.
    speaker
        The name of the person who speaks in it, if the user gave one.
    """

    start_s: float = 0.0
    end_s: float = math.inf
    speaker: str | None = None


def clip_intervals(intervals: Intervals, start_s: float, end_s: float) -> Intervals:
    """Intersect each (start, end) interval with [start_s, end_s], and drop the empty results."""
    parts = ((max(first_s, start_s), min(last_s, end_s)) for first_s, last_s in intervals)
    return tuple((first_s, last_s) for first_s, last_s in parts if last_s > first_s)


def total_duration_s(intervals: Intervals) -> float:
    """Sum the lengths of (start, end) intervals."""
    return sum(end_s - start_s for start_s, end_s in intervals)


def find_gaps(
    start_s: float, end_s: float, covered: Iterable[tuple[float, float]]
) -> Iterator[tuple[float, float]]:
    """Yield the intervals between `start_s` and `end_s` that lie in none of the `covered` ones."""
    for first_s, last_s in sorted(covered):
        if start_s < min(first_s, end_s):
            yield start_s, min(first_s, end_s)
        start_s = max(start_s, last_s)
    if start_s < end_s:
        yield start_s, end_s
