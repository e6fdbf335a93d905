"""`keyframe_cnn`: the face network's embeddings of a segment's key frames."""

from dataclasses import dataclass

from affectfusion.core.arrays import Array
from affectfusion.core.networks import Network
from affectfusion.experts.standard import FrameExpert
from affectfusion.face.geometry import landmark_coordinates
from affectfusion.face.keyframes import select_key_frames
from affectfusion.segments.segment import Segment

# The most frames of one segment that the network is run on.
_KEY_FRAMES = 8


@dataclass(frozen=True)
class KeyframeCnn(FrameExpert):
    """A CNN on the segment's key frames."""

    modality = "face"
    needs = ("crop",)
    network = "face"

    def extract(self, segment: Segment, network: Network | None) -> Array:
        assert network is not None
        return network(key_crops(segment, _KEY_FRAMES))


def key_crops(segment: Segment, count: int, series: str = "crop") -> Array:
    """Choose up to `count` crops of a feature series, by clustering the frames' landmark shapes."""
    crops = segment.tracks[series].values
    if len(crops) <= count:
        return crops
    return crops[select_key_frames(landmark_coordinates(segment.tracks["mesh"].values), count)]
