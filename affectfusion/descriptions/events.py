"""Nods, head shakes, blinks and micro-expressions."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from affectfusion.core.arrays import Array, runs
from affectfusion.descriptions.movements import Movements
from affectfusion.results.prediction import Gesture

_SWING_DEGREES = 5.0
_LONGEST_SWING_S = 0.6
_BRIEF_S = 0.5
_MICRO_RISE = 1.5
_MICRO_FPS = 20
_BLINK_RISE = 2.0
# The lids' units move with every blink, and the mouth's with every syllable.
_UPPER_UNITS = ("AU01", "AU02", "AU04", "AU09")
_MOUTH_UNITS = ("AU10", "AU12", "AU14", "AU15", "AU17", "AU20", "AU23")


def find_events(face: Movements, *, speaking: bool) -> list[Gesture]:
    """The events in order of time. Micro-expressions need 20 frames a second or more."""
    times_s = face.times_s
    if len(times_s) < 3:
        return []
    events = [
        *_swings("nod", times_s, face["pitch"], face["yaw"], fewest=2),
        *_swings("shake", times_s, face["yaw"], face["pitch"], fewest=3),
        *(
            Gesture("blink", *when)
            for when in _pulses(times_s, face["AU43_r"], _BLINK_RISE, peak=3)
        ),
    ]
    if np.median(np.diff(times_s)) <= 1 / _MICRO_FPS + 1e-3:
        # A blink drags the brows of the mesh down with it.
        open_eyes = face["AU43_r"] < 3
        for unit in _UPPER_UNITS + (() if speaking else _MOUTH_UNITS):
            for start, end in _pulses(times_s, face[f"{unit}_r"], _MICRO_RISE, frames=3):
                if open_eyes[(times_s >= start) & (times_s <= end)].all():
                    events.append(Gesture(f"micro {unit}", start, end))
    return sorted(events, key=lambda event: event.start)


def _pulses(
    times_s: Array, values: Array, rise: float, *, peak: float = 0.0, frames: int = 1
) -> Iterator[tuple[float, float]]:
    """When the values stand `rise` above their surroundings for half a second at most."""
    level = np.array([np.median(values[np.abs(times_s - time_s) <= 1.0]) for time_s in times_s])
    above = values - level
    for first, stop in runs(above > rise / 2):
        if first > 0 and stop < len(values) and stop - first >= frames:
            start, end = ((times_s[i - 1] + times_s[i]) / 2 for i in (first, stop))
            top = values[first:stop].max()
            high = above[first:stop].max() >= rise and top >= peak
            # Beside a held expression, it may be only the surroundings that changed.
            fell = top - max(values[first - 1], values[stop]) >= rise / 3
            if high and fell and end - start <= _BRIEF_S + 1e-3:
                yield float(start), float(end)


def _swings(
    kind: str, times_s: Array, along: Array, across: Array, *, fewest: int
) -> Iterator[Gesture]:
    """Stretches of at least `fewest` quick swings to and fro, mainly in this direction."""
    swings = list(_monotone_stretches(along))
    quick = [
        times_s[last] - times_s[first] <= _LONGEST_SWING_S
        and abs(along[last] - along[first]) > abs(across[last] - across[first])
        for first, last in swings
    ]
    chain: list[tuple[int, int]] = []
    for swing, is_quick in zip([*swings, (0, 0)], [*quick, False], strict=True):
        if chain and (not is_quick or times_s[swing[0]] - times_s[chain[-1][1]] > 0.35):
            if len(chain) >= fewest:
                yield Gesture(kind, float(times_s[chain[0][0]]), float(times_s[chain[-1][1]]))
            chain = []
        if is_quick:
            chain.append(swing)


def _monotone_stretches(angles: Array) -> Iterator[tuple[int, int]]:
    """From each extreme to the next that is a swing away, without the rests at either end."""
    turns, low, high, direction = [], 0, 0, 0
    for index, angle in enumerate(angles):
        low, high = index if angle < angles[low] else low, index if angle > angles[high] else high
        if direction <= 0 and angle - angles[low] >= _SWING_DEGREES:
            turns.append(low)
            direction, high = 1, index
        elif direction >= 0 and angles[high] - angle >= _SWING_DEGREES:
            turns.append(high)
            direction, low = -1, index
    turns.append(high if direction > 0 else low)
    for first, last in pairwise(turns):
        covered = (angles[first : last + 1] - angles[first]) / (angles[last] - angles[first])
        arrived = int(np.argmax(covered >= 0.85))
        yield first + int(np.flatnonzero(covered[:arrived] <= 0.15)[-1]), first + arrived
