"""What ships with the package: the default model, the engine's networks and the configs."""

from functools import cache
from pathlib import Path

from affectfusion.graphs import Graph

_PACKAGE = Path(__file__).parent
# A wheel carries them inside the package; a checkout has them beside it.
_ROOT = _PACKAGE if (_PACKAGE / "weights").is_dir() else _PACKAGE.parent

WEIGHTS = _ROOT / "weights"
CONFIGS = _ROOT / "configs"
PERCEPTION = WEIGHTS / "perception"


@cache
def perception_graph(file: str) -> Graph:
    """One of the networks that find faces and speech, which all models share."""
    return Graph((PERCEPTION / file).read_bytes())


def perception_graphs() -> list[Graph]:
    return [perception_graph(path.name) for path in PERCEPTION.glob("*.onnx")]
