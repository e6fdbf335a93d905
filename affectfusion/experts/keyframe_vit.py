"""`keyframe_vit`: a large vision transformer's embeddings of a segment's key frames."""

from dataclasses import dataclass

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.networks import Network
from affectfusion.experts.keyframe_cnn import key_crops
from affectfusion.experts.standard import FrameExpert
from affectfusion.segments.segment import Segment

# The most frames of one segment that the network is run on. Each costs as much as 200 of the CNN's.
_KEY_FRAMES = 3


@dataclass(frozen=True)
class KeyframeVit(FrameExpert):
    """SigLIP 2 on the segment's key frames. It needs the `large` extra."""

    modality = "face"
    needs = ("colour_crop",)
    network = "vit"

    def extract(self, segment: Segment, network: Network | None) -> Array:
        assert network is not None
        crops = key_crops(segment, _KEY_FRAMES, "colour_crop")
        # A batch would be no faster, and its rounding to int8 would depend on the other crops.
        return np.concatenate([network(crop[None]) for crop in crops])
