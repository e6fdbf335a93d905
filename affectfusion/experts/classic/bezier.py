"""The `bezier` expert: Bézier curves fitted to the facial features, with action-unit measures.

The choice of cubic curves, and of their control points as the features, is ours.
"""

from dataclasses import dataclass
from math import comb

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.networks import Network
from affectfusion.experts.standard import FrameExpert
from affectfusion.face import landmarks as at
from affectfusion.face.action_units import landmark_offsets
from affectfusion.face.average import normalise_proportions
from affectfusion.segments.segment import Segment


def _halves(ring: list[int]) -> list[list[int]]:
    """Split a closed contour of landmarks into two arcs that share their end points."""
    middle = len(ring) // 2
    return [ring[: middle + 1], [*ring[middle:], ring[0]]]


# The landmarks along each curve: the brows, and the upper and lower edge of each eye and lip.
_CURVES = [
    at.LEFT_BROW,
    at.RIGHT_BROW,
    *_halves(at.LEFT_EYE),
    *_halves(at.RIGHT_EYE),
    *_halves(at.OUTER_LIPS),
    *_halves(at.INNER_LIPS),
]


@dataclass(frozen=True)
class Bezier(FrameExpert):
    """Control points of cubic Bézier curves on brows, lids and lips."""

    modality = "face"
    needs = ("mesh",)

    def extract(self, segment: Segment, network: Network | None) -> Array:
        meshes = segment.tracks["mesh"].values
        shapes = normalise_proportions(meshes)
        curves = [
            control_points(shapes[:, curve, :2]).reshape(len(shapes), -1) for curve in _CURVES
        ]
        return np.hstack([*curves, landmark_offsets(meshes)])


def control_points(points: Array) -> Array:
    """Fit cubic Bézier curves by least squares.

    Parameters
    ----------
    points : (..., n, 2) array
        Points that are taken to lie at equal steps of the curve's parameter.

    Returns
    -------
    (..., 4, 2) array
        Each curve's control points.
    """
    t = np.linspace(0, 1, points.shape[-2])
    bernstein_basis = np.column_stack([comb(3, k) * t**k * (1 - t) ** (3 - k) for k in range(4)])
    return np.linalg.pinv(bernstein_basis) @ points
