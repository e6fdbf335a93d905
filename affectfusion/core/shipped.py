"""The package's data files: the shipped model, the engine's networks and the configs."""

from functools import cache
from pathlib import Path

from affectfusion.core.graphs import Graph

_PACKAGE = Path(__file__).parents[1]
# A wheel has the data folders inside the package, and a checkout has them beside it.
_ROOT = _PACKAGE if (_PACKAGE / "weights").is_dir() else _PACKAGE.parent

# The shipped model's folder.
WEIGHTS = _ROOT / "weights"
# The folder of the built-in training configs.
CONFIGS = _ROOT / "configs"
# The folder of the networks that find faces and speech, which all models share.
PERCEPTION = WEIGHTS / "perception"
# These graphs run on every frame, so their speed is worth the memory of keeping their buffers.
_PER_FRAME_GRAPHS = ("face_mesh.onnx", "face_cover.onnx")


@cache
def perception_graph(file: str) -> Graph:
    """Return the graph with this file name in `PERCEPTION`. A process has one of each."""
    return Graph(PERCEPTION / file, keeps_buffers=file in _PER_FRAME_GRAPHS)


def perception_graphs() -> list[Graph]:
    """Return the graphs in `PERCEPTION` that every model runs, which is all but the body pose."""
    names = {path.name for path in PERCEPTION.glob("*.onnx")} - {"body_pose.onnx"}
    return [perception_graph(name) for name in names]
