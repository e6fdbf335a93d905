"""The mean face shape, and the mirroring and aspect correction of frontal meshes.

tools/average_face.py makes the shape from the neutral faces among FER+'s training pictures.
"""

from pathlib import Path

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.face.landmarks import FOREHEAD, NOSE_BASE

_STORED = np.load(Path(__file__).with_name("average_face.npz"))
# The (478, 3) frontal mesh of the average neutral face, in head sizes. It is symmetric.
AVERAGE_MESH: Array = _STORED["mesh"]
# For each of the 478 landmarks, the index of its counterpart on the other side of the face.
MIRROR_INDEX: Array = _STORED["mirror"]


def mirror_meshes(meshes: Array) -> Array:
    """Exchange left and right in (frames, 478, 3) frontal meshes."""
    return meshes[:, MIRROR_INDEX] * np.array([-1, 1, 1], np.float32)


def normalise_proportions(meshes: Array) -> Array:
    """Scale (frames, 478, 3) frontal meshes vertically to the average face's proportions.

    This undoes a picture's wrong aspect ratio. The height that is matched, from the forehead to the
    base of the nose, barely changes with expression.
    """
    scaled = meshes.copy()
    scaled[..., 1] *= (_upper_face_height(AVERAGE_MESH) / _upper_face_height(meshes))[:, None]
    return scaled


def _upper_face_height(meshes: Array) -> Array:
    return meshes[..., NOSE_BASE, 1] - meshes[..., FOREHEAD, 1]
