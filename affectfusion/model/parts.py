"""The files beside a model's manifest, each named by a digest of its content."""

import hashlib
import io
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.atomic import create_like, replacing
from affectfusion.core.errors import ModelError
from affectfusion.core.graphs import Graph
from affectfusion.core.shipped import WEIGHTS
from affectfusion.experts import Head
from affectfusion.model.scales import Scale, ScaleHead

MANIFEST = "manifest.json"
PART = re.compile(r"[\w.-]+\.(?P<digest>[0-9a-f]{12})\.(onnx|npz)")


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def _plain(stem: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.-]", "_", stem)


def _stated(arrays: Mapping[str, Any]) -> dict[str, object]:
    """In a form that compares equal only if all is, type and shape too."""
    own = {name: np.asarray(values) for name, values in arrays.items()}
    return {name: (values.dtype, values.shape, values.tobytes()) for name, values in own.items()}


class Parts:
    """Writing one gives the name for the manifest.

    Python's versions zip the same arrays to different bytes, which would change a model's identity.
    So arrays that are unchanged since they were loaded from `source` are copied as they were.
    """

    def __init__(self, folder: Path, source: Path | None = None) -> None:
        self.folder, self._source = folder, source
        self.written: set[str] = set()

    def write(self, stem: str, suffix: str, content: bytes) -> str:
        name = f"{_plain(stem)}.{digest_of(content)}.{suffix}"
        with replacing(self.folder / name) as draft:
            create_like(self.folder / MANIFEST, draft)
            draft.write_bytes(content)
        self.written.add(name)
        return name

    def write_graph(self, stem: str, graph: Graph) -> str:
        return self.write(stem, "onnx", graph.content)

    def write_arrays(self, stem: str, arrays: Mapping[str, Any]) -> str:
        for path in self._source.glob(f"{_plain(stem)}.{'?' * 12}.npz") if self._source else ():
            if _stated(Parts(path.parent).read_arrays(path.name)) == _stated(arrays):
                return self.write(stem, "npz", path.read_bytes())
        buffer = io.BytesIO()
        np.savez_compressed(buffer, **arrays)
        return self.write(stem, "npz", buffer.getvalue())

    def write_head(self, stem: str, head: Head | None) -> dict[str, Any] | None:
        if head is None:
            return None
        return {
            "graphs": {name: self.write_graph(stem, graph) for name, graph in head.graphs.items()},
            "arrays": self.write_arrays(stem, head.arrays) if head.arrays else None,
        }

    def write_scale(self, scale: Scale) -> dict[str, Any]:
        arrays = {name: np.array([head.usual, head.weights]) for name, head in scale.heads.items()}
        heads = {
            name: {"modality": head.modality, "offset": head.offset, "gain": head.gain}
            for name, head in scale.heads.items()
        }
        file = self.write_arrays("scale", {f"head.{name}": own for name, own in arrays.items()})
        return {**vars(scale), "heads": heads, "noise": scale.noise.tolist(), "arrays": file}

    def read(self, name: str) -> bytes:
        match = PART.fullmatch(name)
        content = (self.folder / name).read_bytes() if match else b""
        if not match or digest_of(content) != match["digest"]:
            raise ModelError(f"{self.folder}: {name} is damaged. Copy the model again.")
        return content

    def read_graph(self, name: str) -> Graph:
        """A user's folder may be saved over while its model is in use, but ours is not."""
        content = self.read(name)
        return Graph(self.folder / name if self.folder == WEIGHTS else content)

    def read_arrays(self, name: str) -> dict[str, Array]:
        return dict(np.load(io.BytesIO(self.read(name)), allow_pickle=False))

    def read_head(self, entry: dict[str, Any]) -> Head:
        graphs = {name: self.read_graph(file) for name, file in entry["graphs"].items()}
        return Head(graphs, self.read_arrays(entry["arrays"]) if entry["arrays"] else {})

    def read_scale(self, entry: dict[str, Any]) -> Scale:
        arrays, heads = self.read_arrays(entry["arrays"]), {}
        for name, own in entry["heads"].items():
            usual, weights = arrays[f"head.{name}"]
            heads[name] = ScaleHead(usual=usual, weights=weights, **own)
        numbers = entry["centre"], entry["variance"], tuple(entry["limits"]), entry["zero"]
        return Scale(heads, np.array(entry["noise"]), *numbers)
