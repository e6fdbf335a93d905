"""One face in one frame."""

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
from affectfusion.face.mesh import region_around
from affectfusion.face.regions import Region, cut_out


@dataclass(frozen=True, eq=False)
class FaceObservation:
    """`points` is the (478, 3) mesh in pixels, and `frame_rgb` may be padded. What several measures
    need is computed once."""

    frame_rgb: Array
    points: Array

    @cached_property
    def region(self) -> Region:
        return region_around(self.points)

    @cached_property
    def mesh(self) -> Array:
        return frontal_mesh(self.points)

    @cached_property
    def pose(self) -> Array:
        return head_pose(self.points)

    @cached_property
    def crop(self) -> Array:
        return aligned_crop(self.frame_rgb, self.points)

    @cached_property
    def head(self) -> Region:
        return head_region(self.points)

    @cached_property
    def head_size(self) -> float:
        return head_size(self.points)

    @cached_property
    def head_crop(self) -> Array:
        """The `head` in colour."""
        return cut_out(self.frame_rgb, self.head, HEAD_CROP_SIZE)

    @cached_property
    def cover(self) -> Array:
        """The cover network's answers, which `affectfusion.face.cover` reads."""
        return perception_graph("face_cover.onnx")(self.crop[None])[0]
