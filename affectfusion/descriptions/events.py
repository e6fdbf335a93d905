"""Nods, head shakes, blinks and micro-expressions."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from affectfusion.core.arrays import Array, runs
from affectfusion.core.settings import StageSettings, setting
from affectfusion.descriptions.movements import Movements
from affectfusion.results.prediction import Gesture

# The lids' units move with every blink, and the mouth's with every syllable.
_UPPER_UNITS = ("AU01", "AU02", "AU04", "AU09")
_MOUTH_UNITS = ("AU10", "AU12", "AU14", "AU15", "AU17", "AU20", "AU23")


@dataclass(frozen=True)
class EventSettings(StageSettings):
    """Nods and shakes, which are chains of quick swings of the head, and blinks and
    micro-expressions, which are brief pulses of an action unit. Intensities run from 0 to 5."""

    min_swing_deg: float = setting(5.0, low=0.1, high=90)
    """The turn of the head that is a swing. Raising it finds fewer nods and shakes."""
    max_swing_s: float = setting(0.6, low=0, high=10)
    """The longest that a swing may take. Raising it finds slower nods and shakes."""
    max_swing_gap_s: float = setting(0.35, low=0, high=10)
    """The longest rest between two swings of one movement. Raising it joins more swings."""
    swing_rest_share: float = setting(0.15, low=0, high=0.45)
    """The share of its angle, at either end, that is not counted in a swing's time. Raising it
    makes swings shorter, so that slower ones count."""
    min_nod_swings: int = setting(2, low=1, high=20)
    """The number of swings in a nod. Raising it finds fewer nods."""
    min_shake_swings: int = setting(3, low=1, high=20)
    """The number of swings in a shake. Raising it finds fewer shakes."""
    max_pulse_s: float = setting(0.5, low=0, high=5)
    """The longest blink or micro-expression. Raising it finds more of both."""
    pulse_baseline_s: float = setting(1.0, low=0.1, high=10)
    """The time on either side whose median is a pulse's baseline. Raising it follows a changing
    expression more slowly."""
    min_blink_rise: float = setting(2.0, low=0.1, high=5)
    """How far the closing of the eyes (AU43) rises above that baseline in a blink. Raising it finds
    fewer blinks."""
    closed_eye_intensity: float = setting(3.0, low=0, high=5)
    """The intensity of AU43 that a blink reaches, and that rules out a micro-expression. Raising it
    finds fewer blinks, and more micro-expressions."""
    min_micro_rise: float = setting(1.5, low=0.1, high=5)
    """How far an action unit rises above its baseline in a micro-expression. Raising it finds
    fewer."""
    min_micro_frames: int = setting(3, low=1, high=100)
    """The number of frames that a micro-expression lasts. Raising it finds fewer."""
    min_micro_fps: float = setting(20.0, low=1, high=1000)
    """The analysed frame rate from which micro-expressions are looked for. Raising it looks in
    fewer recordings."""
    event_lookback_s: float = setting(4.0, low=0, high=60)
    """How long before a segment the search starts, since an event may straddle the boundary.
    Raising it finds longer movements whole."""
    event_handover_s: float = setting(0.5, low=0, high=5)
    """A nod or shake that ends within this of a segment's end is left to the next, since it may go
    on. Raising it reports more events a row later."""


def find_events(face: Movements, settings: EventSettings, *, speaking: bool) -> list[Gesture]:
    """The events in order of time. Micro-expressions need a high frame rate."""
    times_s = face.times_s
    if len(times_s) < 3:
        return []
    blinks = _pulses(
        times_s,
        face["AU43_r"],
        settings.min_blink_rise,
        settings,
        peak=settings.closed_eye_intensity,
    )
    pitch, yaw = face["pitch"], face["yaw"]
    events = [
        *_swings("nod", times_s, pitch, yaw, settings, fewest=settings.min_nod_swings),
        *_swings("shake", times_s, yaw, pitch, settings, fewest=settings.min_shake_swings),
        *(Gesture("blink", start, end) for start, end in blinks),
    ]
    if np.median(np.diff(times_s)) <= 1 / settings.min_micro_fps + 1e-3:
        # A blink drags the brows of the mesh down with it.
        open_eyes = face["AU43_r"] < settings.closed_eye_intensity
        for unit in _UPPER_UNITS + (() if speaking else _MOUTH_UNITS):
            intensities = face[f"{unit}_r"]
            rise, frames = settings.min_micro_rise, settings.min_micro_frames
            for start, end in _pulses(times_s, intensities, rise, settings, frames=frames):
                if open_eyes[(times_s >= start) & (times_s <= end)].all():
                    events.append(Gesture(f"micro {unit}", start, end))
    return sorted(events, key=lambda event: event.start)


def _pulses(
    times_s: Array,
    values: Array,
    rise: float,
    settings: EventSettings,
    *,
    peak: float = 0.0,
    frames: int = 1,
) -> Iterator[tuple[float, float]]:
    """When the values stand `rise` above their surroundings for `max_pulse_s` at most."""
    reach_s = settings.pulse_baseline_s
    level = np.array([np.median(values[np.abs(times_s - time_s) <= reach_s]) for time_s in times_s])
    above = values - level
    for first, stop in runs(above > rise / 2):
        if first > 0 and stop < len(values) and stop - first >= frames:
            start, end = ((times_s[i - 1] + times_s[i]) / 2 for i in (first, stop))
            top = values[first:stop].max()
            high = above[first:stop].max() >= rise and top >= peak
            # Beside a held expression, it may be only the surroundings that changed.
            fell = top - max(values[first - 1], values[stop]) >= rise / 3
            if high and fell and end - start <= settings.max_pulse_s + 1e-3:
                yield float(start), float(end)


def _swings(
    kind: str, times_s: Array, along: Array, across: Array, settings: EventSettings, *, fewest: int
) -> Iterator[Gesture]:
    """Stretches of at least `fewest` quick swings to and fro, mainly in this direction."""
    swings = list(_monotone_stretches(along, settings))
    quick = [
        times_s[last] - times_s[first] <= settings.max_swing_s
        and abs(along[last] - along[first]) > abs(across[last] - across[first])
        for first, last in swings
    ]
    max_gap_s = settings.max_swing_gap_s
    chain: list[tuple[int, int]] = []
    for swing, is_quick in zip([*swings, (0, 0)], [*quick, False], strict=True):
        if chain and (not is_quick or times_s[swing[0]] - times_s[chain[-1][1]] > max_gap_s):
            if len(chain) >= fewest:
                yield Gesture(kind, float(times_s[chain[0][0]]), float(times_s[chain[-1][1]]))
            chain = []
        if is_quick:
            chain.append(swing)


def _monotone_stretches(angles: Array, settings: EventSettings) -> Iterator[tuple[int, int]]:
    """From each extreme to the next that is a swing away, without the rests at either end."""
    turns, low, high, direction = [], 0, 0, 0
    for index, angle in enumerate(angles):
        low, high = index if angle < angles[low] else low, index if angle > angles[high] else high
        if direction <= 0 and angle - angles[low] >= settings.min_swing_deg:
            turns.append(low)
            direction, high = 1, index
        elif direction >= 0 and angles[high] - angle >= settings.min_swing_deg:
            turns.append(high)
            direction, low = -1, index
    turns.append(high if direction > 0 else low)
    rest = settings.swing_rest_share
    for first, last in pairwise(turns):
        covered = (angles[first : last + 1] - angles[first]) / (angles[last] - angles[first])
        arrived = int(np.argmax(covered >= 1 - rest))
        yield first + int(np.flatnonzero(covered[:arrived] <= rest)[-1]), first + arrived
