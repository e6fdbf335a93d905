"""MediaPipe's face mesh, as a function with no memory.

The stock solution hides a detector and a tracker, which miss small faces and carry state
from one file into the next. This graph holds the landmark model alone.
"""

import math
import threading
from contextlib import nullcontext
from functools import cache

import numpy as np

from affectfusion.arrays import Array
from affectfusion.face.landmarks import LEFT_EYE, RIGHT_EYE
from affectfusion.face.loading import import_mediapipe
from affectfusion.face.native_log import silenced
from affectfusion.face.regions import Region, cut_out

_SIZE = 192
# A landmark as protobuf encodes it. Reading 478 of them as objects would add a tenth to the cost.
_WIRE = np.dtype([("header", "V2"), ("fields", [("tag", "u1"), ("value", "<f4")], 3)])
_GRAPH = """
input_stream: "image"
input_stream: "roi"
input_side_packet: "attention"
output_stream: "landmarks"
num_threads: 1
node {
  calculator: "FaceLandmarkCpu"
  input_stream: "IMAGE:image"
  input_stream: "ROI:roi"
  input_side_packet: "WITH_ATTENTION:attention"
  output_stream: "LANDMARKS:landmarks"
}
"""


class _Model:
    def __init__(self) -> None:
        with silenced():
            import_mediapipe()
            from mediapipe.framework.formats.rect_pb2 import NormalizedRect
            from mediapipe.python.solution_base import SolutionBase

            self._whole = NormalizedRect(x_center=0.5, y_center=0.5, width=1, height=1)
            self._graph = SolutionBase(graph_config=_GRAPH, side_inputs={"attention": True})
            self._lock = threading.Lock()
            self._has_logged = False
            self(np.zeros((_SIZE, _SIZE, 3), np.uint8))

    def __call__(self, rgb: Array) -> Array | None:
        # It logs once more, on its first face.
        with self._lock, nullcontext() if self._has_logged else silenced():
            found = self._graph.process({"image": rgb, "roi": self._whole}).landmarks
        if found is None:
            return None
        self._has_logged = True
        return np.frombuffer(found.SerializeToString(), _WIRE)["fields"]["value"].astype(float)


_model = cache(_Model)


def find_mesh(frame_rgb: Array, region: Region) -> Array | None:
    """The (478, 3) mesh of the face in `region`, in pixels; None where there is no face."""
    points = _model()(cut_out(frame_rgb, region, _SIZE))
    if points is None:
        return None
    matrix = region.matrix(1)
    xy = points[:, :2] @ matrix[:, :2].T + matrix[:, 2]
    return np.column_stack([xy, points[:, 2] * region.side]).astype(np.float32)


def region_around(points: Array) -> Region:
    """The view that the model was trained on: eyes level, and a quarter's margin each side."""
    across = points[RIGHT_EYE[0]] - points[LEFT_EYE[0]]
    angle = math.atan2(across[1], across[0])
    cos, sin = math.cos(angle), math.sin(angle)
    level = np.array([[cos, sin], [-sin, cos]])
    turned = level @ points[:, :2].T
    low, high = turned.min(axis=1), turned.max(axis=1)
    x, y = (low + high) / 2 @ level
    return Region(float(x), float(y), 1.5 * float(max(high - low)), angle)
