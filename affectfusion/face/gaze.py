"""Gaze estimation within the head, from where each iris lies between its eye's corners."""

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.face.average import AVERAGE_MESH, mirror_meshes, normalise_proportions
from affectfusion.face.landmarks import IRISES, LEFT, LEFT_EYE_CORNERS

# In head sizes. An eyeball's radius is about a fifth of the distance between the pupils.
_EYEBALL_RADIUS = 0.19


def estimate_gaze(meshes: Array, sides: Array) -> Array:
    """Estimate where the eyes point, relative to the head.

    Parameters
    ----------
    meshes : (frames, 478, 3) array
        From `frontal_mesh`.
    sides : (frames, 2) array
        Whether the left and the right eye count, from `visible_sides`. At least one must.

    Returns
    -------
    (frames, 2) array
        Degrees to the picture's right, and up. The average face's gaze is zero.
    """
    meshes = normalise_proportions(meshes)
    straight_ahead = _left_iris_offset(AVERAGE_MESH[None])
    # The signs turn y upwards, and undo the mirroring of the right eye.
    left = (_left_iris_offset(meshes) - straight_ahead) * [1, -1]
    right = (_left_iris_offset(mirror_meshes(meshes)) - straight_ahead) * [-1, -1]
    offset = (left * sides[:, :1] + right * sides[:, 1:]) / sides.sum(axis=1, keepdims=True)
    return np.degrees(np.arcsin(np.clip(offset / _EYEBALL_RADIUS, -1, 1)))


def _left_iris_offset(meshes: Array) -> Array:
    """Return the left iris's (frames, 2) x and y from the middle of its eye's corners."""
    return meshes[:, IRISES[LEFT], :2] - meshes[:, LEFT_EYE_CORNERS, :2].mean(axis=1)
