"""Whether lips move as in speech, whatever is heard."""

import math
from dataclasses import dataclass

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.settings import StageSettings, setting
from affectfusion.face.geometry import mouth_opening
from affectfusion.people.records import Track


@dataclass(frozen=True)
class LipMotionSettings(StageSettings):
    """Whether lips move as in speech. Movement is the quick part of the mouth's opening, in head
    sizes."""

    talking_movement_heads: float = setting(0.008, low=0.0001, high=1)
    """The RMS movement that is as likely speech as not. Raising it gives more speech to people off
    screen."""
    silent_movement_heads: float = setting(0.004, low=0, high=1)
    """The median movement above which a face counts as speaking even without sound. Raising it
    takes more movements of the mouth for expressions."""
    syllable_s: float = setting(0.1, low=0.02, high=2)
    """The deviation of the Gaussian whose smoothed opening is taken to be expression, and removed.
    Raising it counts slower movement as speech."""
    movement_smoothing_s: float = setting(0.2, low=0.02, high=2)
    """The deviation of the Gaussian over which movement is averaged. Raising it blurs when the lips
    start and stop."""


def lip_activity(mesh: Track, settings: LipMotionSettings) -> Array:
    """For each frame of frontal meshes, from -1 for lips at rest to 1 for lips that talk."""
    nearness = smoothing_matrix(
        mesh.times_s, max(settings.movement_smoothing_s, frame_step_s(mesh))
    )
    movement = np.sqrt(nearness @ np.square(_quick_opening(mesh, settings))) + 1e-9
    return np.log(movement / settings.talking_movement_heads).clip(-1, 1)


def lips_move(mesh: Track, settings: LipMotionSettings) -> bool:
    """Whether they move as in speech: most of the time, which the start of a smile does not."""
    return bool(np.median(np.abs(_quick_opening(mesh, settings))) > settings.silent_movement_heads)


def frame_step_s(mesh: Track) -> float:
    """The usual time from one frame to the next; infinite for a single frame."""
    return float(np.median(np.diff(mesh.times_s))) if len(mesh.times_s) > 1 else math.inf


def smoothing_matrix(times_s: Array, deviation_s: float) -> Array:
    """The (frames, frames) matrix that smooths values at these times with a Gaussian."""
    weights = np.exp(-0.5 * np.square((times_s[:, None] - times_s) / deviation_s))
    return weights / weights.sum(axis=1, keepdims=True)


def _quick_opening(mesh: Track, settings: LipMotionSettings) -> Array:
    opening = mouth_opening(mesh.values)
    deviation_s = max(settings.syllable_s, frame_step_s(mesh))
    return opening - smoothing_matrix(mesh.times_s, deviation_s) @ opening
