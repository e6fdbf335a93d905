"""Geometric features of a face: distances and angles between landmarks, and their coordinates.

Every function takes `meshes`, a (frames, 478, 3) array from `frontal_mesh`. Stored models depend on
the order of the features.
"""

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.face import landmarks as lm
from affectfusion.face.landmarks import LEFT, RIGHT


def _pairs_on_side(side: int) -> list[tuple[int, int]]:
    """List the landmark pairs whose distances are measured on the `LEFT` or the `RIGHT` side."""
    return [
        (lm.UPPER_LIDS[side], lm.LOWER_LIDS[side]),
        (lm.EYE_OUTER_CORNERS[side], lm.EYE_INNER_CORNERS[side]),
        (lm.BROW_OUTER_ENDS[side], lm.EYE_OUTER_CORNERS[side]),
        (lm.BROW_MIDDLES[side], lm.UPPER_LIDS[side]),
        (lm.BROW_INNER_ENDS[side], lm.EYE_INNER_CORNERS[side]),
        (lm.NOSE_WINGS[side], lm.EYE_INNER_CORNERS[side]),
        (lm.CHEEKS[side], lm.LOWER_LIDS[side]),
        (lm.MOUTH_CORNERS[side], lm.EYE_OUTER_CORNERS[side]),
        (lm.MOUTH_CORNERS[side], lm.NOSE_WINGS[side]),
        (lm.MOUTH_CORNERS[side], lm.CHIN),
    ]


# The (29, 2) pairs of landmarks whose distances are measured.
_PAIRS = np.array(
    [
        *_pairs_on_side(LEFT),
        *_pairs_on_side(RIGHT),
        lm.BROW_INNER_ENDS,
        lm.NOSE_WINGS,
        lm.MOUTH_CORNERS,
        (lm.NOSE_BASE, lm.UPPER_LIP_TOP),
        (lm.UPPER_LIP_TOP, lm.UPPER_LIP_INNER),
        (lm.UPPER_LIP_INNER, lm.LOWER_LIP_INNER),
        (lm.LOWER_LIP_INNER, lm.LOWER_LIP_BOTTOM),
        (lm.LOWER_LIP_BOTTOM, lm.CHIN),
        (lm.NOSE_BASE, lm.CHIN),
    ]
)
# The (14, 3) triples of landmarks whose angles are measured. The middle one is the vertex.
_TRIPLES = np.array(
    [
        # The arch of each brow.
        (lm.BROW_OUTER_ENDS[LEFT], lm.BROW_MIDDLES[LEFT], lm.BROW_INNER_ENDS[LEFT]),
        (lm.BROW_OUTER_ENDS[RIGHT], lm.BROW_MIDDLES[RIGHT], lm.BROW_INNER_ENDS[RIGHT]),
        # The slant of each brow towards the nose.
        (lm.BROW_MIDDLES[LEFT], lm.BROW_INNER_ENDS[LEFT], lm.NOSE_BRIDGE),
        (lm.BROW_MIDDLES[RIGHT], lm.BROW_INNER_ENDS[RIGHT], lm.NOSE_BRIDGE),
        # The opening at each corner of the eyes.
        (lm.UPPER_LIDS[LEFT], lm.EYE_OUTER_CORNERS[LEFT], lm.LOWER_LIDS[LEFT]),
        (lm.UPPER_LIDS[LEFT], lm.EYE_INNER_CORNERS[LEFT], lm.LOWER_LIDS[LEFT]),
        (lm.UPPER_LIDS[RIGHT], lm.EYE_OUTER_CORNERS[RIGHT], lm.LOWER_LIDS[RIGHT]),
        (lm.UPPER_LIDS[RIGHT], lm.EYE_INNER_CORNERS[RIGHT], lm.LOWER_LIDS[RIGHT]),
        # The opening at each corner of the mouth.
        (lm.UPPER_LIP_TOP, lm.MOUTH_CORNERS[LEFT], lm.LOWER_LIP_BOTTOM),
        (lm.UPPER_LIP_TOP, lm.MOUTH_CORNERS[RIGHT], lm.LOWER_LIP_BOTTOM),
        # The mouth's width, as seen from four points on the midline.
        (lm.MOUTH_CORNERS[LEFT], lm.NOSE_BASE, lm.MOUTH_CORNERS[RIGHT]),
        (lm.MOUTH_CORNERS[LEFT], lm.UPPER_LIP_TOP, lm.MOUTH_CORNERS[RIGHT]),
        (lm.MOUTH_CORNERS[LEFT], lm.LOWER_LIP_BOTTOM, lm.MOUTH_CORNERS[RIGHT]),
        (lm.MOUTH_CORNERS[LEFT], lm.CHIN, lm.MOUTH_CORNERS[RIGHT]),
    ]
)


def landmark_distances(meshes: Array) -> Array:
    """Measure (frames, 29) distances between landmarks, in three dimensions and in head sizes."""
    starts, ends = _PAIRS.T
    return np.linalg.norm(meshes[:, starts] - meshes[:, ends], axis=-1)


def landmark_angles(meshes: Array) -> Array:
    """Measure (frames, 14) angles between landmarks, in radians from 0 to pi."""
    starts, vertices, ends = _TRIPLES.T
    first = meshes[:, starts] - meshes[:, vertices]
    second = meshes[:, ends] - meshes[:, vertices]
    return np.arctan2(np.linalg.norm(np.cross(first, second), axis=-1), (first * second).sum(-1))


def landmark_coordinates(meshes: Array) -> Array:
    """Flatten the x and y of the `EXPRESSIVE` landmarks into (frames, 124), in head sizes."""
    return meshes[:, lm.EXPRESSIVE, :2].reshape(len(meshes), -1)


def mouth_opening(meshes: Array) -> Array:
    """Measure the (frames,) vertical gap between the lips, in head sizes."""
    return meshes[:, lm.LOWER_LIP_INNER, 1] - meshes[:, lm.UPPER_LIP_INNER, 1]
