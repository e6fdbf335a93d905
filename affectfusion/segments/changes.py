"""Letting a clear change of expression begin a segment."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.settings import StageSettings, setting
from affectfusion.face.action_units import UNITS, activations, measures
from affectfusion.segments.records import Segment

# Smiling, wrinkling the nose, and raising or lowering the brows. Speech opens the mouth too.
_UNITS = ["AU01", "AU02", "AU04", "AU06", "AU09", "AU12"]
_SILENT_UNITS = [*_UNITS, "AU10", "AU26"]


class _Rule(NamedTuple):
    """The shortest expression, in time and in frames, and the least step, in intensity and as a
    multiple of the movement on either side."""

    seconds: float
    frames: int
    step: float
    step_ratio: float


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
    """How many times the deviation on either side of it a step must also be. Raising it divides
    fewer restless faces."""


def divided(segment: Segment, settings: ExpressionChangeSettings) -> list[Segment]:
    """The segment, or its parts between changes that are large, clear and held."""
    mesh = segment.uncovered().tracks.get("mesh")
    min_frames = min(settings.silent_min_hold_frames, settings.speaking_min_hold_frames)
    if mesh is None or len(mesh.times_s) < 2 * min_frames:
        return [segment]
    if segment.speaking:
        names, min_step = _UNITS, settings.speaking_min_step
        hold = settings.speaking_min_hold_s, settings.speaking_min_hold_frames
    else:
        names, min_step = _SILENT_UNITS, settings.silent_min_step
        hold = settings.silent_min_hold_s, settings.silent_min_hold_frames
    rule = _Rule(*hold, min_step, settings.min_step_ratio)
    units = activations(measures(mesh.values))[:, [list(UNITS).index(name) for name in names]]
    edges_s = np.append(mesh.times_s, 2 * mesh.times_s[-1] - mesh.times_s[-2])
    cuts_s = [float(edges_s[frame]) for frame in _changes(units, edges_s, rule)]
    if not cuts_s:
        return [segment]
    parts = [segment.between(*ends) for ends in pairwise([segment.start_s, *cuts_s, np.inf])]
    closed = [replace(part, last=False) for part in parts[:-1]]
    return [*closed, replace(parts[-1], end_s=segment.end_s)]


def _changes(units: Array, edges_s: Array, rule: _Rule) -> list[int]:
    """The frames that begin a part: around the stretch that differs most from the rest, and so on
    within each part. `edges_s` has each frame's time, and the last one's end."""
    count = len(units)
    first, stop = np.triu_indices(count + 1, 1)

    def lasts(start: Array | int, end: Array | int) -> Array:
        long = edges_s[end] - edges_s[start] >= rule.seconds - 1e-3
        return long & (np.subtract(end, start) >= rule.frames)

    usable = lasts(first, stop) & lasts(stop, count) & ((first == 0) | lasts(0, first))
    if not usable.any():
        return []
    first, stop = first[usable], stop[usable]
    moments = np.stack([np.ones_like(units), units, np.square(units)], axis=1, dtype=float)
    sums = np.concatenate([np.zeros_like(moments[:1]), moments.cumsum(axis=0)])
    inside = sums[stop] - sums[first]
    # Each has the shape (inside or outside, stretches, units).
    frames, total, squares = np.moveaxis(np.array([inside, sums[-1] - inside]), 2, 0)
    steps = np.abs(np.subtract(*(total / frames)))
    movement = np.sqrt(np.maximum(squares / frames - np.square(total / frames), 0)).max(axis=0)
    clear = steps >= np.maximum(rule.step, rule.step_ratio * movement)
    if not clear.any():
        return []
    best = (np.square(steps) * frames.prod(axis=0) * clear).max(axis=1).argmax()
    bounds = sorted({0, int(first[best]), int(stop[best]), count})
    inner = [
        start + change
        for start, end in pairwise(bounds)
        for change in _changes(units[start:end], edges_s[start : end + 1], rule)
    ]
    return sorted([*bounds[1:-1], *inner])
