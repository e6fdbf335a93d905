"""Intensities of facial action units (AUs), estimated by linear rules on the frontal mesh.

The units are those of the Facial Action Coding System (FACS; Ekman and Friesen, 1978). The rules
are written by hand, and were not fitted to FACS-coded data. There are two steps: `landmark_offsets`
takes signed distances between landmarks, and `au_intensities` weighs their change from a neutral
face. Lengths are in head sizes, of which one is about the distance between the pupils.

Stored models' experts learned from these rules, so they must not change. The units in the results
build on them, in `skin.py`.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.face import landmarks as lm
from affectfusion.face.average import AVERAGE_MESH, mirror_meshes, normalise_proportions
from affectfusion.face.landmarks import LEFT

# The top of the intensity scale, which starts at 0.
MAX_INTENSITY = 5
# The intensity from which a unit counts as active.
ACTIVE_INTENSITY = 2.0
# The axes of a frontal mesh: to the right, down, and away from the camera.
_X, _Y, _Z = range(3)


class _Offset(NamedTuple):
    """A signed distance: the mean of `points` minus the mean of `origin`, along `axis`."""

    points: list[int]
    origin: list[int]
    axis: int


_MOUTH_CORNER = [lm.MOUTH_CORNERS[LEFT]]
# The offsets are defined on the left side. The right side is measured on the mirrored mesh.
_OFFSETS = {
    "inner_brow": _Offset([lm.EYE_INNER_CORNERS[LEFT]], lm.LEFT_INNER_BROW, _Y),
    "outer_brow": _Offset([lm.EYE_OUTER_CORNERS[LEFT]], lm.LEFT_OUTER_BROW, _Y),
    "brow_slant": _Offset(lm.LEFT_BROW_ARCH, lm.LEFT_INNER_BROW, _Y),
    "above_iris": _Offset([lm.IRISES[LEFT]], [lm.UPPER_LIDS[LEFT]], _Y),
    "lid_fold": _Offset([lm.UPPER_LIDS[LEFT]], lm.LEFT_LID_FOLD, _Y),
    "eye": _Offset([lm.LOWER_LIDS[LEFT]], [lm.UPPER_LIDS[LEFT]], _Y),
    "lower_lid": _Offset([lm.LOWER_LIDS[LEFT]], lm.LEFT_EYE_CORNERS, _Y),
    "cheek": _Offset(lm.LEFT_CHEEK, lm.LEFT_EYE_CORNERS, _Y),
    "nose_wing": _Offset(lm.LEFT_NOSTRIL, [lm.NOSE_TIP], _Y),
    "nose_width": _Offset([lm.NOSE_BASE], [lm.NOSE_WINGS[LEFT]], _X),
    "upper_lip": _Offset(lm.LEFT_UPPER_LIP_EDGE, [lm.NOSE_BASE], _Y),
    "mouth_width": _Offset([lm.UPPER_LIP_INNER], _MOUTH_CORNER, _X),
    "corner_drop": _Offset(_MOUTH_CORNER, [lm.UPPER_LIP_INNER, lm.LOWER_LIP_INNER], _Y),
    "corner_below_top": _Offset(_MOUTH_CORNER, [lm.UPPER_LIP_INNER], _Y),
    "corner_depth": _Offset(_MOUTH_CORNER, [lm.UPPER_LIP_INNER], _Z),
    "lip_gap": _Offset([lm.LOWER_LIP_INNER], [lm.UPPER_LIP_INNER], _Y),
    "lip_thickness": _Offset(
        [lm.UPPER_LIP_INNER, lm.LOWER_LIP_BOTTOM], [lm.UPPER_LIP_TOP, lm.LOWER_LIP_INNER], _Y
    ),
    "lower_lip": _Offset([lm.LOWER_LIP_BOTTOM], [lm.NOSE_BASE], _Y),
    "jaw": _Offset([lm.CHIN], [lm.NOSE_BASE], _Y),
}


class ActionUnit(NamedTuple):
    """The rule for one action unit.

    Attributes
    ----------
    meaning
        The unit's name in FACS.
    weights
        The weight of each landmark offset's change from neutral, by the offset's name.
    full_scale
        The weighted change at which the intensity is 5, in head sizes.
    dead_zone
        The weighted change up to which the intensity is 0, in head sizes.
    """

    meaning: str
    weights: dict[str, float]
    full_scale: float
    dead_zone: float = 0.0


ACTION_UNITS = {
    "AU01": ActionUnit("inner brow raiser", {"inner_brow": 1, "brow_slant": 0.5}, 0.17),
    "AU02": ActionUnit("outer brow raiser", {"outer_brow": 1}, 0.14),
    "AU04": ActionUnit("brow lowerer", {"inner_brow": -1, "brow_slant": -0.5}, 0.15),
    "AU05": ActionUnit("upper lid raiser", {"above_iris": 1, "lid_fold": 0.5, "eye": 0.3}, 0.13),
    "AU06": ActionUnit("cheek raiser", {"cheek": -1, "lower_lid": -1, "nose_width": 2}, 0.25),
    "AU07": ActionUnit("lid tightener", {"lower_lid": -1, "eye": -0.3}, 0.08),
    "AU09": ActionUnit("nose wrinkler", {"nose_wing": -1, "nose_width": 1, "inner_brow": -1}, 0.25),
    "AU10": ActionUnit(
        "upper lip raiser", {"upper_lip": -1, "nose_wing": -1, "corner_below_top": 1}, 0.3
    ),
    "AU12": ActionUnit("lip corner puller", {"mouth_width": 1, "corner_drop": -1}, 0.36),
    "AU14": ActionUnit("dimpler", {"corner_depth": 1, "lip_gap": -0.5, "corner_drop": 0.5}, 0.12),
    "AU15": ActionUnit("lip corner depressor", {"corner_drop": 1}, 0.09),
    "AU17": ActionUnit("chin raiser", {"lower_lip": -1, "corner_drop": 1}, 0.22),
    "AU20": ActionUnit("lip stretcher", {"mouth_width": 1, "corner_drop": 1}, 0.16),
    "AU23": ActionUnit("lip tightener", {"lip_thickness": -1, "mouth_width": -0.3}, 0.08),
    "AU25": ActionUnit("lips part", {"lip_gap": 1}, 0.3),
    "AU26": ActionUnit("jaw drop", {"jaw": 0.5, "lip_gap": 0.5}, 0.4),
    "AU43": ActionUnit("eyes closed", {"eye": -1}, 0.125, dead_zone=0.04),
}


def weight_matrix(weights: Mapping[str, Mapping[str, float]]) -> Array:
    """Lay out weights, by unit and then by offset, as an (offsets, units) array."""
    by_unit = [weights.get(unit, {}) for unit in ACTION_UNITS]
    return np.array([[unit.get(name, 0) for unit in by_unit] for name in _OFFSETS])


# The same rules as arrays: (offsets, units), (units,) and (units,).
_WEIGHTS = weight_matrix({unit: rule.weights for unit, rule in ACTION_UNITS.items()})
_DEAD_ZONES = np.array([rule.dead_zone for rule in ACTION_UNITS.values()])
_FULL_SCALES = np.array([rule.full_scale for rule in ACTION_UNITS.values()])


def landmark_offsets(meshes: Array, sides: Array | None = None) -> Array:
    """Measure the landmark offsets that action units are computed from.

    Parameters
    ----------
    meshes : (frames, 478, 3) array
        From `frontal_mesh`.
    sides : (frames, 2) array, optional
        Whether the left and the right side are visible, from `visible_sides`. At least one must be.
        By default both are.

    Returns
    -------
    (frames, 19) array
        Signed distances in head sizes, averaged over the visible sides.
    """
    meshes = normalise_proportions(meshes)
    # Shape (frames, offsets, sides).
    by_side = np.array([_left_offsets(meshes), _left_offsets(mirror_meshes(meshes))]).T
    visible = np.ones((len(meshes), 2)) if sides is None else sides
    return (by_side * visible[:, None]).sum(axis=2) / visible.sum(axis=1, keepdims=True)


def _left_offsets(meshes: Array) -> list[Array]:
    """Measure each of `_OFFSETS`, as a (frames,) array."""
    return [
        meshes[:, points, axis].mean(1) - meshes[:, origin, axis].mean(1)
        for points, origin, axis in _OFFSETS.values()
    ]


# The (19,) offsets of the average neutral face, for people whose own neutral face is unknown.
AVERAGE_NEUTRAL = landmark_offsets(AVERAGE_MESH[None])[0]


def au_activations(offsets: Array, neutral: Array = AVERAGE_NEUTRAL) -> Array:
    """Compute action unit intensities without clipping them to the scale.

    Parameters
    ----------
    offsets : (frames, 19) array
        From `landmark_offsets`.
    neutral : (19,) array
        The same for the person's neutral face.

    Returns
    -------
    (frames, 17) array
        In the order of `ACTION_UNITS`. Movement in the opposite direction is negative.
    """
    change = (offsets - neutral) @ _WEIGHTS
    return MAX_INTENSITY * (change - _DEAD_ZONES) / (_FULL_SCALES - _DEAD_ZONES)


def au_intensities(offsets: Array, neutral: Array = AVERAGE_NEUTRAL) -> Array:
    """Compute (frames, 17) action unit intensities: the `au_activations`, clipped to 0 to 5."""
    return au_activations(offsets, neutral).clip(0, MAX_INTENSITY)


def active_units(intensities: Mapping[str, Any]) -> list[str]:
    """List the units that reach `ACTIVE_INTENSITY`, strongest first.

    Parameters
    ----------
    intensities
        By column name, such as "AU12_r". A missing one, or None, counts as 0.

    Returns
    -------
    list of str
        Keys of `ACTION_UNITS`, such as "AU12".
    """
    by_unit = {name: intensities.get(f"{name}_r") or 0.0 for name in ACTION_UNITS}
    active = [name for name in ACTION_UNITS if by_unit[name] >= ACTIVE_INTENSITY]
    return sorted(active, key=lambda name: -by_unit[name])
