"""Letting a clear change of expression begin a segment."""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.face.action_units import UNITS, activations, measures
from affectfusion.segments.records import Segment

# Smiling, wrinkling the nose, and raising or lowering the brows. Speech opens the mouth too.
_UNITS = ["AU01", "AU02", "AU04", "AU06", "AU09", "AU12"]
_SILENT_UNITS = [*_UNITS, "AU10", "AU26"]


class _Rule(NamedTuple):
    """The shortest expression, in time and in frames, and the least step in intensity."""

    seconds: float
    frames: int
    step: float


_SILENT, _SPEAKING = _Rule(0.4, 3, 1.5), _Rule(0.8, 6, 2.0)
# A step must also be this many times the movement on either side of it.
_CLEAR = 2.5


def divided(segment: Segment) -> list[Segment]:
    """The segment, or its parts between changes that are large, clear and held."""
    mesh = segment.uncovered().tracks.get("mesh")
    if mesh is None or len(mesh.times_s) < 2 * _SILENT.frames:
        return [segment]
    names, rule = (_UNITS, _SPEAKING) if segment.speaking else (_SILENT_UNITS, _SILENT)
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
    clear = steps >= np.maximum(rule.step, _CLEAR * movement)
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
