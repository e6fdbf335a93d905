"""What ships with the package: the default model, the engine's networks and the configs."""

from functools import cache
from pathlib import Path

from affectfusion.core.graphs import Graph

_PACKAGE = Path(__file__).parents[1]
# A wheel carries them inside the package; a checkout has them beside it.
_ROOT = _PACKAGE if (_PACKAGE / "weights").is_dir() else _PACKAGE.parent

WEIGHTS = _ROOT / "weights"
CONFIGS = _ROOT / "configs"
PERCEPTION = WEIGHTS / "perception"
_FOR_EVERY_FRAME = ("face_mesh.onnx", "face_cover.onnx")


@cache
def perception_graph(file: str) -> Graph:
    """One of the networks that find faces and speech, which all models share."""
    return Graph(PERCEPTION / file, keeps_buffers=file in _FOR_EVERY_FRAME)


def perception_graphs() -> list[Graph]:
    """Those that every model runs, which the body's is not."""
    names = {path.name for path in PERCEPTION.glob("*.onnx")} - {"body_pose.onnx"}
    return [perception_graph(name) for name in names]
