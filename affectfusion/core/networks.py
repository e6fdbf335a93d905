"""A model's face or voice network, with all that is needed to run it."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.graphs import Graph

# How many face crops a caching network keeps the outputs of.
_CACHED_CROPS = 128


@dataclass(frozen=True)
class Network:
    """A feature extractor: an ONNX graph, and a description of its input and output.

    Attributes
    ----------
    graph
        The graph that calling the network runs.
    backbone
        The name of the architecture or pretrained model that it was made from.
    input
        "crops" is aligned grey face crops, (n, 96, 96), and "colour_crops" the same in RGB,
        (n, 224, 224, 3). "log_mel" is Whisper's log-mel spectrogram, (1, 80, frames). "waveform"
        is 16 kHz audio with a standard deviation of 1, (1, samples).
    output
        "steps" is hidden states, (layers, steps, width), which are still to be pooled over time.
        "summary" is features that need no pooling.
    layers
        The backbone's layers that the output comes from.
    """

    graph: Graph
    backbone: str
    input: Literal["crops", "colour_crops", "log_mel", "waveform"]
    output: Literal["steps", "summary"]
    layers: tuple[int, ...] = ()

    def __call__(self, values: Array) -> Array:
        return self.graph(values)

    @property
    def signature(self) -> tuple[str, ...]:
        """A value that is equal for networks that give the same features."""
        return self.graph.digest, self.input, self.output

    def with_cache(self) -> "Network":
        """Return a network that caches its output for recent face crops.

        Live input scores the same crops again each time that their segment grows. A crop's output
        may depend a little on its batch, so final rows must not use the cache. A voice network is
        returned as it is.
        """
        reads_faces = self.input in ("crops", "colour_crops")
        return _CachingNetwork(**vars(self)) if reads_faces else self


@dataclass(frozen=True)
class _CachingNetwork(Network):
    """A face network with a first-in, first-out cache of outputs, by the crops' bytes."""

    cache: dict[bytes, Array] = field(default_factory=dict, compare=False)

    def __call__(self, values: Array) -> Array:
        keys = [crop.tobytes() for crop in values]
        missing = [index for index, key in enumerate(keys) if key not in self.cache]
        if missing:
            for index, output in zip(missing, self.graph(values[missing]), strict=True):
                self.cache[keys[index]] = output
        outputs = np.array([self.cache[key] for key in keys])
        for oldest in list(self.cache)[:-_CACHED_CROPS]:
            del self.cache[oldest]
        return outputs
