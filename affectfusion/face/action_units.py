"""Action units from the frontal mesh, as rules. No FACS-coded data stands behind them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.face.average import AVERAGE_MESH, mirrored, proportioned

ACTIVE = 2.0
_X, _Y, _Z = 0, 1, 2
_EYE_CORNERS = [33, 133]
# Each measure is how far the first points lie beyond the second along an axis (y is down),
# on the picture's left side. The right side is measured on the mirrored mesh.
_MEASURES = {
    "inner_brow": ([133], [107, 55], _Y),
    "outer_brow": ([33], [63, 70, 53], _Y),
    "brow_slant": ([63, 53], [107, 55], _Y),
    "above_iris": ([468], [159], _Y),
    "lid_fold": ([159], [27], _Y),
    "eye": ([145], [159], _Y),
    "lower_lid": ([145], _EYE_CORNERS, _Y),
    "cheek": ([50, 205, 101], _EYE_CORNERS, _Y),
    "nose_wing": ([129, 98], [1], _Y),
    "nose_width": ([2], [129], _X),
    "upper_lip": ([37, 39], [2], _Y),
    "mouth_width": ([13], [61], _X),
    "corner_drop": ([61], [13, 14], _Y),
    "corner_below_top": ([61], [13], _Y),
    "corner_depth": ([61], [13], _Z),
    "lip_gap": ([14], [13], _Y),
    "lips": ([13, 17], [0, 14], _Y),
    "lower_lip": ([17], [2], _Y),
    "jaw": ([152], [2], _Y),
}


class Unit(NamedTuple):
    """Intensity 5 is reached where the weighted change of the measures is `full`.
    It is 0 up to `slack`."""

    meaning: str
    weights: dict[str, float]
    full: float
    slack: float = 0.0


UNITS = {
    "AU01": Unit("inner brow raiser", {"inner_brow": 1, "brow_slant": 0.5}, 0.17),
    "AU02": Unit("outer brow raiser", {"outer_brow": 1}, 0.14),
    "AU04": Unit("brow lowerer", {"inner_brow": -1, "brow_slant": -0.5}, 0.15),
    "AU05": Unit("upper lid raiser", {"above_iris": 1, "lid_fold": 0.5, "eye": 0.3}, 0.13),
    "AU06": Unit("cheek raiser", {"cheek": -1, "lower_lid": -1, "nose_width": 2}, 0.25),
    "AU07": Unit("lid tightener", {"lower_lid": -1, "eye": -0.3}, 0.08),
    "AU09": Unit("nose wrinkler", {"nose_wing": -1, "nose_width": 1, "inner_brow": -1}, 0.25),
    "AU10": Unit(
        "upper lip raiser", {"upper_lip": -1, "nose_wing": -1, "corner_below_top": 1}, 0.3
    ),
    "AU12": Unit("lip corner puller", {"mouth_width": 1, "corner_drop": -1}, 0.36),
    "AU14": Unit("dimpler", {"corner_depth": 1, "lip_gap": -0.5, "corner_drop": 0.5}, 0.12),
    "AU15": Unit("lip corner depressor", {"corner_drop": 1}, 0.09),
    "AU17": Unit("chin raiser", {"lower_lip": -1, "corner_drop": 1}, 0.22),
    "AU20": Unit("lip stretcher", {"mouth_width": 1, "corner_drop": 1}, 0.16),
    "AU23": Unit("lip tightener", {"lips": -1, "mouth_width": -0.3}, 0.08),
    "AU25": Unit("lips part", {"lip_gap": 1}, 0.3),
    "AU26": Unit("jaw drop", {"jaw": 0.5, "lip_gap": 0.5}, 0.4),
    "AU43": Unit("eyes closed", {"eye": -1}, 0.125, slack=0.04),
}
_WEIGHTS = np.array([[unit.weights.get(name, 0) for unit in UNITS.values()] for name in _MEASURES])
_SLACK, _FULL = np.array([(unit.slack, unit.full) for unit in UNITS.values()]).T


def measures(meshes: Array, sides: Array | None = None) -> Array:
    """Shape (frames, measures): the mean over the sides that (frames, 2) `sides` marks as seen."""
    even = proportioned(meshes)
    both = np.array(
        [
            [
                side[:, a, axis].mean(1) - side[:, b, axis].mean(1)
                for a, b, axis in _MEASURES.values()
            ]
            for side in (even, mirrored(even))
        ]
    ).T
    seen = np.ones((len(meshes), 2)) if sides is None else sides
    return (both * seen[:, None]).sum(axis=2) / seen.sum(axis=1, keepdims=True)


AVERAGE_NEUTRAL = measures(AVERAGE_MESH[None])[0]


def activations(measured: Array, neutral: Array = AVERAGE_NEUTRAL) -> Array:
    """Shape (frames, units), against a person's neutral measures or the average; not bounded."""
    return 5 * ((measured - neutral) @ _WEIGHTS - _SLACK) / (_FULL - _SLACK)


def intensities(measured: Array, neutral: Array = AVERAGE_NEUTRAL) -> Array:
    """The `activations`, from 0 to 5."""
    return activations(measured, neutral).clip(0, 5)


def active_units(levels: Mapping[str, Any]) -> list[str]:
    """Of intensities named like "AU12_r", the units at `ACTIVE` or more, strongest first."""
    found = {unit: levels.get(f"{unit}_r") or 0.0 for unit in UNITS}
    return sorted((unit for unit in found if found[unit] >= ACTIVE), key=lambda u: -found[u])
