"""Where the eyes look."""

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.face.average import AVERAGE_MESH, mirrored, proportioned
from affectfusion.face.landmarks import IRISES, LEFT_EYE

# An eyeball's radius is about a fifth of the distance between the pupils.
_RADIUS = 0.19


def eye_direction(meshes: Array, sides: Array) -> Array:
    """Degrees to the picture's right and up, within the head, of shape (frames, 2)."""

    def offset(side: Array) -> Array:
        return side[:, IRISES[0], :2] - side[:, [LEFT_EYE[0], LEFT_EYE[4]], :2].mean(axis=1)

    even, ahead = proportioned(meshes), offset(AVERAGE_MESH[None])
    left, right = (offset(even) - ahead) * [1, -1], (offset(mirrored(even)) - ahead) * [-1, -1]
    mean = (left * sides[:, :1] + right * sides[:, 1:]) / sides.sum(axis=1, keepdims=True)
    return np.degrees(np.arcsin(np.clip(mean / _RADIUS, -1, 1)))
