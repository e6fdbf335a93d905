"""Audio-visual synchrony, by canonical correlation (Slaney and Covell, 2000).

Two linear maps, from tools/fit_lip_sync.py, take speech and lips into one small space of
articulation. A face's own speech correlates with its lips there, at the recording's offset.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.shipped import PERCEPTION
from affectfusion.face.lips import lip_shape
from affectfusion.people.lip_motion import smoothing_matrix
from affectfusion.people.records import Track
from affectfusion.voice.speech_encoder import STEP_S

# The audio-visual offsets that are tried. A positive one has the sound after the picture.
OFFSETS_S = STEP_S * np.arange(-32, 33)
# What changes more slowly than this is posture and expression, not speech.
_SLOW_S = 0.22
# A nod bends the mesh too, so what the pose explains is taken out, under this ridge in degrees².
_POSE_RIDGE = 3.0
# The encoder's steps that each moment's articulation is read from, relative to that moment.
_LAGS = (-3, 0, 3)
# The correlation that a talker's lips usually reach with their own speech, and its limits.
_USUAL_CORRELATION, _CORRELATION_LIMITS = 0.4, (0.12, 0.6)
# What it depends on, by a regression on talkers in real video: each with its usual value, its
# limits, and the gain for each factor of e.
_FACE_HEIGHT_PX = 135, (20, 180), 0.12
_HEAD_SPEED_DEGREES_S = 10, (5, 50), -0.19
_ARTICULATION = 0.42, (0.1, 1.0), 0.45


class SyncModel(NamedTuple):
    """Projections of `speech_context` and of `lip_shape`, and the weight of each component."""

    from_speech: Array
    from_lips: Array
    weights: Array


@cache
def sync_model() -> SyncModel:
    return SyncModel(**np.load(PERCEPTION / "lip_sync.npz"))


def speech_context(encoded: Array) -> Array:
    """Each of the `encoder_steps`, smoothed, beside those just before and after it."""
    reach = max(_LAGS)
    padded = np.pad(encoded, [(reach + 1, reach + 1), (0, 0)], "edge")
    smoothed = (padded[:-2] + 2 * padded[1:-1] + padded[2:]) / 4
    return np.hstack([smoothed[reach + lag :][: len(encoded)] for lag in _LAGS])


def heard_articulation(encoded: Array, start_s: float) -> Track:
    """How the lips should move for the speech whose `encoder_steps` begin at `start_s`."""
    times_s = start_s + STEP_S * np.arange(len(encoded))
    return Track(times_s, speech_context(encoded) @ sync_model().from_speech)


def quick_part(times_s: Array, values: Array) -> Array:
    """(..., frames, n) values without their slow changes."""
    return values - smoothing_matrix(times_s, _SLOW_S) @ values


def sync_correlation(mesh: Track, poses: Array, heard: Track) -> tuple[Array, Array]:
    """Correlate a face's lips with speech, at each of `OFFSETS_S`.

    Parameters
    ----------
    mesh, poses
        The face's frontal meshes, and its (frames, 3) `head_pose` in them.
    heard
        The `heard_articulation`.

    Returns
    -------
    correlations, frames : (offsets,) arrays
        The weighted mean over the components, and how many frames had sound to compare with.
    """
    model = sync_model()
    steps = np.rint((mesh.times_s + OFFSETS_S[:, None] - heard.times_s[0]) / STEP_S).astype(int)
    compared = (steps >= 0) & (steps < len(heard.values))
    expected = quick_part(mesh.times_s, heard.values.take(steps, axis=0, mode="clip"))
    seen = quick_part(mesh.times_s, lip_shape(mesh.values) @ model.from_lips)
    turns = quick_part(mesh.times_s, poses[:, :2])
    seen -= turns @ np.linalg.solve(
        turns.T @ turns + _POSE_RIDGE * len(turns) * np.eye(2), turns.T @ seen
    )
    expected, seen = expected * compared[..., None], seen * compared[..., None]
    lengths = np.linalg.norm(expected, axis=1) * np.linalg.norm(seen, axis=1) + 1e-9
    return (expected * seen).sum(axis=1) / lengths @ model.weights, compared.sum(axis=1)


def expected_correlation(boxes: Track, poses: Track, heard: Track) -> float:
    """What `sync_correlation` should reach if this face said this. It is less for a face that is
    small or swings about, and for speech whose articulation is drowned."""
    turning = np.abs(np.diff(poses.values, axis=0)).mean(axis=1) / np.diff(poses.times_s)
    articulation = quick_part(heard.times_s[::3], heard.values[::3, 0]).std()
    expected = _USUAL_CORRELATION
    for value, (usual, limits, gain) in (
        (boxes.values[:, 3].mean(), _FACE_HEIGHT_PX),
        (turning.mean(), _HEAD_SPEED_DEGREES_S),
        (articulation, _ARTICULATION),
    ):
        expected += gain * np.log(np.clip(value, *limits) / usual)
    return float(np.clip(expected, *_CORRELATION_LIMITS))
