"""`voice_encoder`: the voice network's summary of the speech."""

from dataclasses import dataclass, replace
from typing import Self

from affectfusion.arrays import Array
from affectfusion.errors import UsageError
from affectfusion.experts.standard import StandardExpert
from affectfusion.network import Network
from affectfusion.segments.records import Segment
from affectfusion.voice.encoding import encoded


@dataclass(frozen=True)
class VoiceEncoder(StandardExpert):
    """A speech encoder's layers, each as its mean and deviation over time.

    The head reads the last `layers` of the `depth` layers that the network gives, or all, and
    their `deviation` as well as their mean. The deviation says more of the room.
    """

    layers: int | None = None
    deviation: bool = True
    depth: int = 1
    modality = "voice"
    needs = ("speech",)
    network = "voice"

    def given(self, network: Network) -> Self:
        depth = len(network.layers)
        if self.layers and self.layers > depth:
            raise UsageError(
                f"experts.voice_encoder.layers is {self.layers}, and the voice network gives "
                f"{depth}. Leave it out to use them all."
            )
        if not self.deviation and network.output == "summary":
            raise UsageError("experts.voice_encoder.deviation needs a network that gives steps.")
        return replace(self, depth=depth)

    def extract(self, segment: Segment, network: Network | None) -> Array:
        assert network is not None and segment.speech is not None
        return encoded(segment.speech, network).reshape(1, -1)

    def rows(self, features: Array) -> Array:
        layers = features.reshape(self.depth, -1)[-(self.layers or self.depth) :]
        return layers[:, : None if self.deviation else layers.shape[1] // 2].reshape(1, -1)
