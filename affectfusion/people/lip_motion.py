"""Visual voice activity detection: whether lips move as in speech, judged without the sound.

The measure is our own heuristic: the movement of the lips' gap after a high-pass filter, which
keeps syllables and removes expressions. Lengths are in *head sizes*, the unit of the frontal mesh,
which is about the distance between the pupils.
"""

import math
from dataclasses import dataclass

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.settings import StageSettings, setting
from affectfusion.face.geometry import mouth_opening
from affectfusion.people.feature_series import FeatureSeries


@dataclass(frozen=True)
class LipMotionSettings(StageSettings):
    """Whether lips move as in speech. Movement is the gap between the lips after a high-pass
    filter, in head sizes."""

    talking_movement_heads: float = setting(0.008, low=0.0001, high=1)
    """The RMS movement that is as likely speech as not. Raising it gives more speech to people off
    screen."""
    silent_movement_heads: float = setting(0.004, low=0, high=1)
    """The median movement above which a face counts as speaking even without sound. Raising it
    takes more movements of the mouth for expressions."""
    syllable_s: float = setting(0.1, low=0.02, high=2)
    """The standard deviation of the Gaussian whose smoothed opening is taken to be expression, and
    removed. Raising it counts slower movement as speech."""
    movement_smoothing_s: float = setting(0.2, low=0.02, high=2)
    """The standard deviation of the Gaussian over which movement is averaged. Raising it blurs when
    the lips start and stop."""


def lip_activity(mesh: FeatureSeries, settings: LipMotionSettings) -> Array:
    """Score each frame of a series of frontal meshes for talking.

    Returns
    -------
    (frames,) array
        ``log(local RMS movement / talking_movement_heads)``, clipped to the range from -1 for lips
        at rest to 1 for lips that talk.
    """
    sigma_s = max(settings.movement_smoothing_s, frame_step_s(mesh))
    smoothing = gaussian_smoothing_matrix(mesh.times_s, sigma_s)
    rms_movement = np.sqrt(smoothing @ np.square(_high_pass_opening(mesh, settings))) + 1e-9
    return np.log(rms_movement / settings.talking_movement_heads).clip(-1, 1)


def lips_move(mesh: FeatureSeries, settings: LipMotionSettings) -> bool:
    """Return whether the lips move in most frames, as in speech and unlike at a smile's onset."""
    movement = np.abs(_high_pass_opening(mesh, settings))
    return bool(np.median(movement) > settings.silent_movement_heads)


def frame_step_s(series: FeatureSeries) -> float:
    """Return the median time from one frame to the next, or infinity for a single frame."""
    return float(np.median(np.diff(series.times_s))) if len(series.times_s) > 1 else math.inf


def gaussian_smoothing_matrix(times_s: Array, sigma_s: float) -> Array:
    """Return the (frames, frames) matrix that smooths values at uneven times with a Gaussian."""
    weights = np.exp(-0.5 * np.square((times_s[:, None] - times_s) / sigma_s))
    return weights / weights.sum(axis=1, keepdims=True)


def _high_pass_opening(mesh: FeatureSeries, settings: LipMotionSettings) -> Array:
    """Return the mouth's opening without its slow changes, in head sizes."""
    opening = mouth_opening(mesh.values)
    sigma_s = max(settings.syllable_s, frame_step_s(mesh))
    return opening - gaussian_smoothing_matrix(mesh.times_s, sigma_s) @ opening
