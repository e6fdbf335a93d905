"""Running ONNX graphs: the networks, the experts' heads and the stacker."""

import hashlib
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.errors import ModelError


class Graph:
    """An ONNX graph. One with a single float input is a function that gives its last output.

    Give the path of a file that will not change, and its content is not kept in memory. With
    `keeps_buffers` a graph is quicker, but holds on to the most memory that it ever used.
    """

    def __init__(self, source: bytes | Path, *, keeps_buffers: bool = False) -> None:
        self._source, self._keeps_buffers = source, keeps_buffers

    @property
    def content(self) -> bytes:
        return self._source.read_bytes() if isinstance(self._source, Path) else self._source

    def __call__(self, values: Array) -> Array:
        return self.outputs(values)[-1]

    def outputs(self, values: Array) -> list[Array]:
        return self.run({self._session.get_inputs()[0].name: np.asarray(values, np.float32)})

    def run(self, inputs: dict[str, Array]) -> list[Array]:
        return self._session.run(None, inputs)

    def load(self) -> None:
        """Do now what the first call would."""
        _ = self._session

    def __reduce__(self) -> tuple[Any, ...]:
        return _shared, (self.content,)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    @cached_property
    def _session(self) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        # Files run side by side, one to a core; threads within a graph would only fight.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = options.enable_mem_pattern = self._keeps_buffers
        options.log_severity_level = 3
        try:
            return onnxruntime.InferenceSession(self._source, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's exceptions share no narrower base.
            raise ModelError(f"a graph of the model cannot be loaded: {error}") from error


@lru_cache(maxsize=4)
def _shared(content: bytes) -> Graph:
    """A worker gets the same network with every job, and should load it once."""
    return Graph(content)
