"""`geometry`: distances, angles and aligned shape of the pose-corrected mesh."""

from dataclasses import dataclass

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.networks import Network
from affectfusion.experts.standard import FrameExpert
from affectfusion.face.average import normalise_proportions
from affectfusion.face.geometry import landmark_angles, landmark_coordinates, landmark_distances
from affectfusion.segments.segment import Segment


@dataclass(frozen=True)
class Geometry(FrameExpert):
    """Landmark distances, angles and aligned shape over time."""

    modality = "face"
    needs = ("mesh",)

    def extract(self, segment: Segment, network: Network | None) -> Array:
        meshes = normalise_proportions(segment.tracks["mesh"].values)
        return np.hstack(
            [landmark_distances(meshes), landmark_angles(meshes), landmark_coordinates(meshes)]
        )
