"""The average neutral face of FER+'s training pictures, made by tools/average_face.py."""

from pathlib import Path

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.face.landmarks import FOREHEAD, NOSE_BASE

_STORED = np.load(Path(__file__).with_name("average_face.npz"))
AVERAGE_MESH: Array = _STORED["mesh"]
# For each point, the one that takes its place in a mirror.
MIRROR: Array = _STORED["mirror"]


def mirrored(meshes: Array) -> Array:
    """Frontal meshes of shape (frames, 478, 3), with left and right exchanged."""
    return meshes[:, MIRROR] * np.array([-1, 1, 1], np.float32)


def proportioned(meshes: Array) -> Array:
    """The meshes at the average face's proportions, which undoes a stretched picture."""
    height, usual = (m[..., NOSE_BASE, 1] - m[..., FOREHEAD, 1] for m in (meshes, AVERAGE_MESH))
    even = meshes.copy()
    even[..., 1] *= (usual / height)[:, None]
    return even
