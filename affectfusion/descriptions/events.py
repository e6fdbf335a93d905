"""Detection of head gestures (nods and shakes), blinks and micro-expressions.

A head gesture is a chain of quick *swings*: rotations from one extreme of pitch or yaw to the next.
A blink or a micro-expression is a *pulse*: a brief rise of a FACS action unit above its running
median.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from affectfusion.core.arrays import Array, find_runs
from affectfusion.core.settings import StageSettings, setting
from affectfusion.descriptions.movements import FaceMovements
from affectfusion.results.prediction import Gesture

# The action units of the brows and the nose, which are always searched for micro-expressions.
# Those of the eyelids never are, because they move with every blink.
_UPPER_FACE_UNITS = ("AU01", "AU02", "AU04", "AU09")
# The action units of the mouth. They move with every syllable, so they are skipped during speech.
_MOUTH_UNITS = ("AU10", "AU12", "AU14", "AU15", "AU17", "AU20", "AU23")
# The allowance, in seconds, for the rounding of frames' time stamps.
_TIME_TOLERANCE_S = 1e-3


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


class _Swing(NamedTuple):
    """A rotation of the head in one direction, as the indices of its first and last frames."""

    first: int
    last: int


def find_events(face: FaceMovements, settings: EventSettings, *, speaking: bool) -> list[Gesture]:
    """Detect a face's nods, head shakes, blinks and micro-expressions.

    Parameters
    ----------
    face
        Its action units and head pose. Fewer than three frames give no events, and a frame rate
        below `settings.min_micro_fps` gives no micro-expressions.
    settings
        The thresholds on swings and pulses.
    speaking
        Whether the person speaks. If so, the mouth is not searched for micro-expressions.

    Returns
    -------
    list of Gesture
        In order of their starts. Their kinds are "nod", "shake", "blink", and "micro" with an
        action unit, such as "micro AU12".
    """
    times_s = face.times_s
    if len(times_s) < 3:
        return []
    pitch, yaw = face["pitch"], face["yaw"]
    events = [
        *_head_gestures("nod", times_s, pitch, yaw, settings.min_nod_swings, settings),
        *_head_gestures("shake", times_s, yaw, pitch, settings.min_shake_swings, settings),
        *_blinks(face, settings),
        *_micro_expressions(face, settings, speaking=speaking),
    ]
    return sorted(events, key=lambda event: event.start)


def _blinks(face: FaceMovements, settings: EventSettings) -> Iterator[Gesture]:
    """Yield the pulses of AU43 (eye closure) in which the eyes close."""
    pulses = _find_pulses(
        face.times_s,
        face["AU43_r"],
        settings,
        min_rise=settings.min_blink_rise,
        min_peak=settings.closed_eye_intensity,
    )
    for start_s, end_s in pulses:
        yield Gesture("blink", start_s, end_s)


def _micro_expressions(
    face: FaceMovements, settings: EventSettings, *, speaking: bool
) -> Iterator[Gesture]:
    """Yield the pulses of single action units during which the eyes stay open."""
    times_s = face.times_s
    frame_interval_s = np.median(np.diff(times_s))
    if frame_interval_s > 1 / settings.min_micro_fps + _TIME_TOLERANCE_S:
        return
    # A blink drags the mesh's brows down with it, which would pass for a micro-expression.
    eyes_open = face["AU43_r"] < settings.closed_eye_intensity
    units = _UPPER_FACE_UNITS if speaking else _UPPER_FACE_UNITS + _MOUTH_UNITS
    for unit in units:
        pulses = _find_pulses(
            times_s,
            face[f"{unit}_r"],
            settings,
            min_rise=settings.min_micro_rise,
            min_frames=settings.min_micro_frames,
        )
        for start_s, end_s in pulses:
            if eyes_open[(times_s >= start_s) & (times_s <= end_s)].all():
                yield Gesture(f"micro {unit}", start_s, end_s)


def _find_pulses(
    times_s: Array,
    intensities: Array,
    settings: EventSettings,
    *,
    min_rise: float,
    min_peak: float = 0.0,
    min_frames: int = 1,
) -> Iterator[tuple[float, float]]:
    """Find where an action unit rises briefly above its running median, and falls back.

    Parameters
    ----------
    times_s, intensities : (frames,) arrays
        The frames' times, and the action unit's intensity in each.
    settings
        The running median's window, and the longest pulse.
    min_rise
        How far above the median a pulse must reach. It lasts while it is above half of that.
    min_peak
        The intensity that it must reach.
    min_frames
        The number of frames that it must last.

    Yields
    ------
    start_s, end_s
        Each lies midway between the pulse's outermost frame and the next frame outside it.
    """
    half_window_s = settings.pulse_baseline_s
    baseline = np.array(
        [np.median(intensities[np.abs(times_s - time_s) <= half_window_s]) for time_s in times_s]
    )
    rise = intensities - baseline
    for first, stop in find_runs(rise > min_rise / 2):
        onset_or_offset_unseen = first == 0 or stop == len(intensities)
        if onset_or_offset_unseen or stop - first < min_frames:
            continue
        start_s = (times_s[first - 1] + times_s[first]) / 2
        end_s = (times_s[stop - 1] + times_s[stop]) / 2
        is_brief = end_s - start_s <= settings.max_pulse_s + _TIME_TOLERANCE_S
        peak = intensities[first:stop].max()
        is_high = rise[first:stop].max() >= min_rise and peak >= min_peak
        # At the edge of a held expression, the median can move while the intensity does not. So
        # the intensity itself must also be lower on both sides.
        falls_back = peak - max(intensities[first - 1], intensities[stop]) >= min_rise / 3
        if is_brief and is_high and falls_back:
            yield float(start_s), float(end_s)


def _head_gestures(
    kind: str,
    times_s: Array,
    main_deg: Array,
    cross_deg: Array,
    min_swings: int,
    settings: EventSettings,
) -> Iterator[Gesture]:
    """Yield each unbroken chain of at least `min_swings` quick swings, as a gesture of this kind.

    `main_deg` is the head's angle in the gesture's direction, such as the pitch for a nod, and
    `cross_deg` the other angle. A swing counts only if the first changes more than the second.
    """
    chains: list[list[_Swing]] = [[]]
    for swing in _find_swings(main_deg, settings):
        first, last = swing
        is_quick = times_s[last] - times_s[first] <= settings.max_swing_s
        is_on_axis = abs(main_deg[last] - main_deg[first]) > abs(cross_deg[last] - cross_deg[first])
        chain = chains[-1]
        if not (is_quick and is_on_axis):
            chains.append([])
        elif chain and times_s[first] - times_s[chain[-1].last] > settings.max_swing_gap_s:
            chains.append([swing])
        else:
            chain.append(swing)
    for chain in chains:
        if len(chain) >= min_swings:
            yield Gesture(kind, float(times_s[chain[0].first]), float(times_s[chain[-1].last]))


def _find_swings(angles_deg: Array, settings: EventSettings) -> Iterator[_Swing]:
    """Yield the movement from each turning point to the next, without the rests at either end."""
    rest_share = settings.swing_rest_share
    for origin, target in pairwise(_turning_points(angles_deg, settings.min_swing_deg)):
        total_deg = angles_deg[target] - angles_deg[origin]
        progress = (angles_deg[origin : target + 1] - angles_deg[origin]) / total_deg
        arrival = int(np.argmax(progress >= 1 - rest_share))
        departure = int(np.flatnonzero(progress[:arrival] <= rest_share)[-1])
        yield _Swing(origin + departure, origin + arrival)


def _turning_points(angles_deg: Array, min_swing_deg: float) -> list[int]:
    """List the indices of alternating minima and maxima, by peak detection with hysteresis.

    An extreme is confirmed once the angle has moved `min_swing_deg` away from it. The list ends
    with the extreme that the last swing reached.
    """
    turning_points = []
    lowest = highest = 0
    direction = 0  # This is 1 while the angle rises, -1 while it falls, and 0 before any swing.
    for index, angle in enumerate(angles_deg):
        if angle < angles_deg[lowest]:
            lowest = index
        if angle > angles_deg[highest]:
            highest = index
        if direction <= 0 and angle - angles_deg[lowest] >= min_swing_deg:
            turning_points.append(lowest)
            direction, highest = 1, index
        elif direction >= 0 and angles_deg[highest] - angle >= min_swing_deg:
            turning_points.append(highest)
            direction, lowest = -1, index
    turning_points.append(highest if direction > 0 else lowest)
    return turning_points
