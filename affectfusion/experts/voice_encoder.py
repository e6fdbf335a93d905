"""`voice_encoder`: the voice network's summary of the speech."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.errors import UsageError
from affectfusion.core.networks import Network
from affectfusion.experts.standard import StandardExpert
from affectfusion.segments.segment import Segment
from affectfusion.voice.encoding import encode_and_pool


@dataclass(frozen=True)
class VoiceEncoder(StandardExpert):
    """A speech encoder's layers, each as its mean and deviation over time.

    Attributes
    ----------
    layers
        Which of the network's output layers the head uses: None for all, a number n for the last
        n, or a list of positions counted from 1.
    deviation
        Whether the head uses the standard deviations too. They depend more on the recording
        conditions than the means do.
    depth
        The number of layers that the network gives. `for_network` sets it.
    """

    layers: int | list[int] | None = None
    deviation: bool = True
    depth: int = 1
    modality = "voice"
    needs = ("speech",)
    network = "voice"

    def for_network(self, network: Network) -> Self:
        expert = replace(self, depth=len(network.layers))
        if not set(expert._layer_indices) <= set(range(expert.depth)):
            raise UsageError(
                f"experts.voice_encoder.layers is {self.layers}, and the voice network gives "
                f"{expert.depth}. Count its layers from 1."
            )
        if not self.deviation and network.output == "summary":
            raise UsageError("experts.voice_encoder.deviation needs a network that gives steps.")
        return expert

    def extract(self, segment: Segment, network: Network | None) -> Array:
        assert network is not None and segment.speech is not None
        return encode_and_pool(segment.speech, network).reshape(1, -1)

    def rows(self, features: Array) -> Array:
        layers = features.reshape(self.depth, -1)[self._layer_indices]
        if not self.deviation:
            # The means are the first half of each layer's features.
            layers = layers[:, : layers.shape[1] // 2]
        return layers.reshape(1, -1)

    def columns(self, width: int) -> Array:
        return self.rows(np.arange(width))[0]

    @property
    def _layer_indices(self) -> list[int]:
        all_layers = list(range(self.depth))
        if not self.layers:
            return all_layers
        if isinstance(self.layers, list):
            return [position - 1 for position in self.layers]
        return all_layers[-self.layers :]
