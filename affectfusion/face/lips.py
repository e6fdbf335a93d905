"""Visual speech features for lip sync: the coordinates of the landmarks that speaking moves."""

from affectfusion.core.arrays import Array
from affectfusion.face import landmarks as lm
from affectfusion.face.average import MIRROR_INDEX

# 25 landmarks on the midline and the left side. The fitted lip-sync weights depend on their order.
_ARTICULATORS = [
    *lm.LEFT_LIP_EDGES,
    lm.CHIN,
    lm.ABOVE_CHIN,
    lm.BELOW_LOWER_LIP,
    lm.PHILTRUM,
    lm.CHEEKS[lm.LEFT],
    *lm.LEFT_LOWER_JAW,
]


def lip_shape(meshes: Array) -> Array:
    """Describe the shape of the lips, cheeks and jaw, with the face's two sides averaged.

    Parameters
    ----------
    meshes : (frames, 478, 3) array
        From `frontal_mesh`.

    Returns
    -------
    (frames, 50) array
        The x and y of 25 landmarks, in head sizes. y is measured from the base of the nose.
    """
    xy = meshes[..., :2] - meshes[:, [lm.NOSE_BASE], :2] * [0, 1]
    left = xy[:, _ARTICULATORS]
    mirrored_right = xy[:, MIRROR_INDEX[_ARTICULATORS]] * [-1, 1]
    return ((left + mirrored_right) / 2).reshape(len(meshes), -1)
