"""Whether lips move as in speech, whatever is heard."""

import math

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.face.geometry import mouth_opening
from affectfusion.people.records import Track

# Quick movement of the lips, in head sizes: a silent face's jitter stays below the first, and the
# second is as likely speech as not.
_STILL, _BETWEEN = 0.006, 0.008
# What changes more slowly than the first is expression. Movement is averaged over the second.
_SYLLABLE_S, _AROUND_S = 0.1, 0.2


def lip_activity(mesh: Track) -> Array:
    """For each frame of frontal meshes, from -1 for lips at rest to 1 for lips that talk."""
    nearness = smoothing_matrix(mesh.times_s, max(_AROUND_S, frame_step_s(mesh)))
    movement = np.sqrt(nearness @ np.square(_quick_opening(mesh))) + 1e-9
    return np.log(movement / _BETWEEN).clip(-1, 1)


def lips_move(mesh: Track) -> bool:
    """Whether they move as in speech: most of the time, which the start of a smile does not."""
    return bool(np.median(np.abs(_quick_opening(mesh))) > 2 / 3 * _STILL)


def frame_step_s(mesh: Track) -> float:
    """The usual time from one frame to the next; infinite for a single frame."""
    return float(np.median(np.diff(mesh.times_s))) if len(mesh.times_s) > 1 else math.inf


def smoothing_matrix(times_s: Array, deviation_s: float) -> Array:
    """The (frames, frames) matrix that smooths values at these times with a Gaussian."""
    weights = np.exp(-0.5 * np.square((times_s[:, None] - times_s) / deviation_s))
    return weights / weights.sum(axis=1, keepdims=True)


def _quick_opening(mesh: Track) -> Array:
    opening = mouth_opening(mesh.values)
    return opening - smoothing_matrix(mesh.times_s, max(_SYLLABLE_S, frame_step_s(mesh))) @ opening
