"""A model's face or voice network, with all that is needed to run it."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.graphs import Graph

_REMEMBERED = 128


@dataclass(frozen=True)
class Network:
    """`backbone` names what it was made from, and `layers` which of that one's layers it gives.

    Its `input` is aligned grey crops, (n, 96, 96); Whisper's log-mel spectrum, (1, 80, frames);
    or a 16 kHz waveform with a deviation of 1, (1, samples). Its `output` is either `steps`,
    (layers, steps, width), which are still to be summed up over time, or a `summary`.
    """

    graph: Graph
    backbone: str
    input: Literal["crops", "log_mel", "waveform"]
    output: Literal["steps", "summary"]
    layers: tuple[int, ...] = ()

    def __call__(self, values: Array) -> Array:
        return self.graph(values)

    @property
    def signature(self) -> tuple[str, ...]:
        """Equal for networks that give the same features."""
        return self.graph.digest, self.input, self.output

    def remembering(self) -> "Network":
        """One that does not read the same crop twice, for a segment that is still growing.

        A crop's result may depend a little on its batch, so this is not for final rows.
        """
        return _Remembering(**vars(self)) if self.input == "crops" else self


@dataclass(frozen=True)
class _Remembering(Network):
    known: dict[bytes, Array] = field(default_factory=dict, compare=False)

    def __call__(self, values: Array) -> Array:
        crops = [crop.tobytes() for crop in values]
        if new := [index for index, crop in enumerate(crops) if crop not in self.known]:
            self.known.update(zip((crops[i] for i in new), self.graph(values[new]), strict=True))
        found = np.array([self.known[crop] for crop in crops])
        for oldest in list(self.known)[:-_REMEMBERED]:
            del self.known[oldest]
        return found
