"""The shape of the lips and jaw, as far as speech moves them."""

from affectfusion.core.arrays import Array
from affectfusion.face.average import MIRROR
from affectfusion.face.landmarks import NOSE_BASE

# The middle and left half of both lips' outer and inner edges, the cheek, the jaw and the chin.
_LIPS = [0, 13, 14, 17, 37, 82, 87, 84, 39, 81, 178, 181, 40, 80, 88, 91, 61, 78]
_POINTS = [*_LIPS, 152, 200, 18, 164, 205, 172, 150]


def lip_shape(meshes: Array) -> Array:
    """From (frames, 478, 3) frontal meshes to (frames, 50) coordinates below the base of the nose,
    with the two sides of the face averaged."""
    flat = meshes[..., :2] - meshes[:, [NOSE_BASE], :2] * [0, 1]
    averaged = (flat[:, _POINTS] + flat[:, MIRROR[_POINTS]] * [-1, 1]) / 2
    return averaged.reshape(len(meshes), -1)
