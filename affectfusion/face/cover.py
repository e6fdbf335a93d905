"""Whether a face can be read. The mesh invents what is hidden, so the pixels must say."""

import numpy as np

from affectfusion.core.arrays import Array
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
_TURNED_AWAY_DEGREES = 35
# Passed by 2% of FER+'s validation faces, most of them behind real hands or dark glasses.
_HIDDEN = 0.5


def hidden_parts(face: FaceObservation) -> Array:
    """Whether something covers each of `PARTS`, as (`EYES` or `MOUTH`, left or right)."""
    return face.cover[:-1].reshape(2, 2) > _HIDDEN


def visible_sides(face: FaceObservation) -> Array:
    """Whether the picture's left and right side of the face are uncovered, and turned to us."""
    sides, yaw = ~hidden_parts(face).any(axis=0), face.pose[0]
    if sides.all() and abs(yaw) > _TURNED_AWAY_DEGREES:
        return np.array([yaw > 0, yaw < 0])
    return np.asarray(sides)


def overturned(face: FaceObservation) -> float:
    """How likely it is that this mesh lies across its face, or upside down on it."""
    return float(face.cover[-1])
