"""`voice_encoder`: the voice network's summary of the speech."""

from dataclasses import dataclass
from typing import Literal

from affectfusion.arrays import Array
from affectfusion.experts.standard import StandardExpert
from affectfusion.graphs import Graph
from affectfusion.segments.records import Segment
from affectfusion.voice.spectrum import whisper_input


@dataclass(frozen=True)
class VoiceEncoder(StandardExpert):
    """The Whisper-tiny encoder: mean and deviation over time of its last `layers` layers."""

    layers: Literal[1, 2, 3, 4] = 2
    modality = "voice"
    needs = ("speech",)
    network = "voice"

    def extract(self, segment: Segment, network: Graph | None) -> Array:
        assert network is not None and segment.speech is not None
        return network(whisper_input(segment.speech)[None]).reshape(1, -1)

    def rows(self, features: Array) -> Array:
        return features[:, -features.shape[1] // 4 * self.layers :]
