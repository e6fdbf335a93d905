"""A model's face or voice network, with all that is needed to run it."""

from dataclasses import dataclass
from typing import Literal

from affectfusion.core.arrays import Array
from affectfusion.core.graphs import Graph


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
