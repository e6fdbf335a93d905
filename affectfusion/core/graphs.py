"""Running ONNX graphs: the networks, the experts' heads and the stacker."""

import hashlib
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.errors import ModelError


class Graph:
    """An ONNX graph, which ONNX Runtime loads on first use and runs on one thread.

    That first use raises `ModelError` if the graph cannot be loaded.

    Parameters
    ----------
    source
        The serialised graph, or the path of a file that will not change. With a path, the
        content is not kept in memory.
    keeps_buffers
        Whether to use ONNX Runtime's memory arena. The graph is then faster, but holds on to the
        most memory that it ever used.
    """

    def __init__(self, source: bytes | Path, *, keeps_buffers: bool = False) -> None:
        self._source, self._keeps_buffers = source, keeps_buffers

    @property
    def content(self) -> bytes:
        """The serialised graph."""
        return self._source.read_bytes() if isinstance(self._source, Path) else self._source

    def __call__(self, values: Array) -> Array:
        """Run a single-input graph on `values` as float32, and return its last output."""
        return self.outputs(values)[-1]

    def outputs(self, values: Array) -> list[Array]:
        """Run a single-input graph on `values` as float32, and return all its outputs."""
        return self.run({self._session.get_inputs()[0].name: np.asarray(values, np.float32)})

    def run(self, inputs: dict[str, Array]) -> list[Array]:
        """Run the graph on named inputs, and return all its outputs."""
        return self._session.run(None, inputs)

    def load(self) -> None:
        """Create the inference session now, so that the first call is not delayed by it."""
        _ = self._session

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle_graph, (self.content,)

    @cached_property
    def digest(self) -> str:
        """The SHA-256 checksum of the content, in hexadecimal."""
        return hashlib.sha256(self.content).hexdigest()

    @cached_property
    def _session(self) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        # Files are scored in parallel, one to a core, so more threads would only compete.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = options.enable_mem_pattern = self._keeps_buffers
        options.log_severity_level = 3  # Only errors are logged.
        try:
            return onnxruntime.InferenceSession(self._source, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's exceptions share no narrower base.
            raise ModelError(f"a graph of the model cannot be loaded: {error}") from error


@lru_cache(maxsize=4)
def _unpickle_graph(content: bytes) -> Graph:
    """Reuse a recent equal graph, since a worker is sent the same network with every job."""
    return Graph(content)
