"""`FaceObservation`: one face in one frame, with the values that several stages derive from it."""

from dataclasses import dataclass
from functools import cached_property

from affectfusion.core.arrays import Array
from affectfusion.core.shipped import perception_graph
from affectfusion.face.alignment import (
    HEAD_CROP_SIZE,
    aligned_crop,
    frontal_mesh,
    head_pose,
    head_region,
    head_size,
)
from affectfusion.face.mesh import region_from_mesh
from affectfusion.face.regions import Region, crop_square


@dataclass(frozen=True, eq=False)
class FaceObservation:
    """A face's landmarks in one frame. Each property is computed on first use, and only once.

    Attributes
    ----------
    frame_rgb : (height, width, 3 or 4) array
        The whole frame, as bytes. A fourth channel is padding, which makes sampling quicker.
    points : (478, 3) array
        The face mesh, in the frame's pixels.
    """

    frame_rgb: Array
    points: Array

    @cached_property
    def region(self) -> Region:
        """The square in which to fit this face's mesh again."""
        return region_from_mesh(self.points)

    @cached_property
    def mesh(self) -> Array:
        """The (478, 3) frontal mesh, in head sizes."""
        return frontal_mesh(self.points)

    @cached_property
    def pose(self) -> Array:
        """The head's (3,) yaw, pitch and roll, in degrees."""
        return head_pose(self.points)

    @cached_property
    def crop(self) -> Array:
        """The (96, 96) aligned face crop, in grey."""
        return aligned_crop(self.frame_rgb, self.points)

    @cached_property
    def head_region(self) -> Region:
        """The square around the whole head."""
        return head_region(self.points)

    @cached_property
    def head_size(self) -> float:
        """The head's scale in pixels, which is about the distance between the pupils."""
        return head_size(self.points)

    @cached_property
    def head_crop(self) -> Array:
        """The (80, 80, 3) crop of `head_region`, in colour."""
        return crop_square(self.frame_rgb, self.head_region, HEAD_CROP_SIZE)

    @cached_property
    def occlusion_outputs(self) -> Array:
        """The occlusion network's (5,) probabilities.

        `occluded_parts` and `probability_upside_down` interpret them.
        """
        return perception_graph("face_cover.onnx")(self.crop[None])[0]
