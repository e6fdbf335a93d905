"""Whether a face can be read. The mesh invents what is hidden, so the pixels must say."""

from dataclasses import dataclass

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.settings import StageSettings, setting
from affectfusion.face.landmarks import LEFT_EYE, RIGHT_EYE
from affectfusion.face.observation import FaceObservation

# The network's outputs, with the points that make up each. A last one is for being overturned.
PARTS = {
    "left eye": LEFT_EYE,
    "right eye": RIGHT_EYE,
    "left of the mouth": [61, 40, 37, 84, 91, 78, 81, 178],
    "right of the mouth": [291, 270, 267, 314, 321, 308, 311, 402],
}
EYES, MOUTH = 0, 1


@dataclass(frozen=True)
class OcclusionSettings(StageSettings):
    """Which frames of a face are too small or too covered to read."""

    min_face_height_px: float = setting(32.0, low=0, high=1000)
    """The height below which a face is tracked but not read; benchmarks/small_faces.py measures the
    effect. Raising it gives fewer labels, from sharper faces."""
    occlusion_probability: float = setting(0.5, low=0, high=1)
    """The occlusion network's output above which an eye or a side of the mouth counts as covered.
    2% of FER+'s validation faces pass the default, most of them behind hands or dark glasses.
    Raising it reads more faces that are partly covered."""
    min_unoccluded_share: float = setting(0.3, low=0, high=1)
    """The share of a segment's frames in which the face must be readable; fewer are probably frames
    in which the network missed the cover. Raising it leaves more segments without a face label."""
    max_two_sided_yaw_deg: float = setting(35.0, low=0, high=90)
    """The yaw beyond which action units and gaze are measured on the near side of the face alone.
    Raising it trusts the far side for longer."""


def hidden_parts(face: FaceObservation, settings: OcclusionSettings) -> Array:
    """Whether something covers each of `PARTS`, as (`EYES` or `MOUTH`, left or right)."""
    return face.cover[:-1].reshape(2, 2) > settings.occlusion_probability


def visible_sides(face: FaceObservation, settings: OcclusionSettings) -> Array:
    """Whether the picture's left and right side of the face are uncovered, and turned to us."""
    sides, yaw = ~hidden_parts(face, settings).any(axis=0), face.pose[0]
    if sides.all() and abs(yaw) > settings.max_two_sided_yaw_deg:
        return np.array([yaw > 0, yaw < 0])
    return np.asarray(sides)


def overturned(face: FaceObservation) -> float:
    """How likely it is that this mesh lies across its face, or upside down on it."""
    return float(face.cover[-1])
