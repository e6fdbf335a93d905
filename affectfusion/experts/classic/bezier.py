"""`bezier`: curves through the facial features, with action-unit measurements."""

from dataclasses import dataclass
from math import comb

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.networks import Network
from affectfusion.experts.standard import FrameExpert
from affectfusion.face import landmarks as at
from affectfusion.face.action_units import measures
from affectfusion.face.average import proportioned
from affectfusion.segments.records import Segment


def _halves(ring: list[int]) -> list[list[int]]:
    middle = len(ring) // 2
    return [ring[: middle + 1], [*ring[middle:], ring[0]]]


_CURVES = [
    at.LEFT_BROW,
    at.RIGHT_BROW,
    *(
        half
        for ring in (at.LEFT_EYE, at.RIGHT_EYE, at.OUTER_LIPS, at.INNER_LIPS)
        for half in _halves(ring)
    ),
]


@dataclass(frozen=True)
class Bezier(FrameExpert):
    """Control points of cubic Bézier curves on brows, lids and lips."""

    modality = "face"
    needs = ("mesh",)

    def extract(self, segment: Segment, network: Network | None) -> Array:
        meshes = segment.tracks["mesh"].values
        even = proportioned(meshes)
        curves = [control_points(even[:, curve, :2]).reshape(len(even), -1) for curve in _CURVES]
        return np.hstack([*curves, measures(meshes)])


def control_points(points: Array) -> Array:
    """The (..., 4, 2) cubic nearest to (..., n, 2) points at equal steps along it."""
    t = np.linspace(0, 1, points.shape[-2])
    basis = np.column_stack([comb(3, k) * t**k * (1 - t) ** (3 - k) for k in range(4)])
    return np.linalg.pinv(basis) @ points
