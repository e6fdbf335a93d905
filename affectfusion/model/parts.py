"""The ONNX and .npz files beside a model's manifest, each named by a checksum of its content."""

import hashlib
import io
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.atomic import atomic_replace, create_like
from affectfusion.core.errors import ModelError
from affectfusion.core.graphs import Graph
from affectfusion.core.shipped import WEIGHTS
from affectfusion.experts import Head
from affectfusion.model.scales import Scale, ScaleHead

MANIFEST = "manifest.json"
# The number of hexadecimal digits in a checksum.
_CHECKSUM_DIGITS = 12
# A part's file name, such as "prosody.spread.20bb220a75c0.npz". It cannot contain a slash.
PART_NAME = re.compile(rf"[\w.-]+\.(?P<checksum>[0-9a-f]{{{_CHECKSUM_DIGITS}}})\.(onnx|npz)")


def short_checksum(content: bytes) -> str:
    """Return the first hexadecimal digits of the content's SHA-256."""
    return hashlib.sha256(content).hexdigest()[:_CHECKSUM_DIGITS]


class PartStore:
    """Reads and writes the parts of one model folder: its ONNX and .npz files.

    Each `write_*` method returns what the manifest stores: a file name, or an entry with file
    names. The matching `read_*` method takes that, and raises `ModelError` on a wrong checksum.

    Parameters
    ----------
    folder
        The model's folder.
    source
        The folder from which the model was loaded, if any. Arrays that have not changed since are
        copied from there, because Python's versions zip the same arrays to different bytes, which
        would change the model's identity.

    Attributes
    ----------
    written
        The names of all files that this object has written.
    """

    def __init__(self, folder: Path, source: Path | None = None) -> None:
        self.folder = folder
        self._source = source
        self.written: set[str] = set()

    def write_graph(self, stem: str, graph: Graph) -> str:
        """Write an ONNX graph, in a file whose name begins with `stem`."""
        return self._write(stem, "onnx", graph.content)

    def write_arrays(self, stem: str, arrays: Mapping[str, Any]) -> str:
        """Write named arrays, in a file whose name begins with `stem`."""
        if self._source:
            source = PartStore(self._source)
            for path in self._source.glob(f"{_safe_stem(stem)}.{'?' * _CHECKSUM_DIGITS}.npz"):
                if _comparable(source.read_arrays(path.name)) == _comparable(arrays):
                    return self._write(stem, "npz", path.read_bytes())
        buffer = io.BytesIO()
        np.savez_compressed(buffer, **arrays)
        return self._write(stem, "npz", buffer.getvalue())

    def write_head(self, stem: str, head: Head | None) -> dict[str, Any] | None:
        """Write a head's graphs and arrays, if there is a head."""
        if head is None:
            return None
        return {
            "graphs": {name: self.write_graph(stem, graph) for name, graph in head.graphs.items()},
            "arrays": self.write_arrays(stem, head.arrays) if head.arrays else None,
        }

    def write_scale(self, scale: Scale) -> dict[str, Any]:
        """Write a scale's coefficients. Its other parameters go into the returned entry."""
        heads, arrays = {}, {}
        for name, head in scale.heads.items():
            heads[name] = {"modality": head.modality, "offset": head.offset, "gain": head.gain}
            arrays[f"head.{name}"] = np.array([head.feature_means, head.weights])
        return {
            "heads": heads,
            "noise": scale.noise.tolist(),
            "centre": scale.centre,
            "variance": scale.variance,
            "limits": scale.limits,
            "zero": scale.zero,
            "arrays": self.write_arrays("scale", arrays),
        }

    def read_graph(self, name: str) -> Graph:
        """Read an ONNX graph."""
        content = self._read(name)
        # A user's folder may be saved over while its model is in use, so its graphs are held in
        # memory. The shipped folder never changes, so a path is enough.
        return Graph(self.folder / name if self.folder == WEIGHTS else content)

    def read_arrays(self, name: str) -> dict[str, Array]:
        """Read named arrays, refusing pickled objects."""
        return dict(np.load(io.BytesIO(self._read(name)), allow_pickle=False))

    def read_head(self, entry: dict[str, Any]) -> Head:
        """Read the head that a manifest's entry describes."""
        graphs = {name: self.read_graph(file) for name, file in entry["graphs"].items()}
        return Head(graphs, self.read_arrays(entry["arrays"]) if entry["arrays"] else {})

    def read_scale(self, entry: dict[str, Any]) -> Scale:
        """Read the scale that a manifest's entry describes."""
        arrays = self.read_arrays(entry["arrays"])
        heads = {}
        for name, head_entry in entry["heads"].items():
            feature_means, weights = arrays[f"head.{name}"]
            heads[name] = ScaleHead(feature_means=feature_means, weights=weights, **head_entry)
        return Scale(
            heads,
            noise=np.array(entry["noise"]),
            centre=entry["centre"],
            variance=entry["variance"],
            limits=tuple(entry["limits"]),
            zero=entry["zero"],
        )

    def _write(self, stem: str, suffix: str, content: bytes) -> str:
        name = f"{_safe_stem(stem)}.{short_checksum(content)}.{suffix}"
        with atomic_replace(self.folder / name) as draft:
            create_like(self.folder / MANIFEST, draft)
            draft.write_bytes(content)
        self.written.add(name)
        return name

    def _read(self, name: str) -> bytes:
        """Read a part, and raise `ModelError` unless it matches the checksum in its name."""
        match = PART_NAME.fullmatch(name)
        content = (self.folder / name).read_bytes() if match else b""
        if not match or short_checksum(content) != match["checksum"]:
            raise ModelError(f"{self.folder}: {name} is damaged. Copy the model again.")
        return content


def _safe_stem(stem: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.-]", "_", stem)


def _comparable(arrays: Mapping[str, Any]) -> dict[str, object]:
    """Convert arrays to a form that is equal only if their types, shapes and bytes all are."""
    converted = {name: np.asarray(values) for name, values in arrays.items()}
    return {name: (array.dtype, array.shape, array.tobytes()) for name, array in converted.items()}
