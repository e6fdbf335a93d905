"""MediaPipe's face mesh, as a function with no memory."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.shipped import perception_graph
from affectfusion.face.landmarks import LEFT_EYE, RIGHT_EYE
from affectfusion.face.regions import Region, cut_out

# Python's `map`, or that of a pool of threads.
Each = Callable[..., Iterator[list[Array]]]
_SIZE = 192


def find_mesh(frame_rgb: Array, region: Region, min_logit: float = 0.0) -> Array | None:
    """The (478, 3) mesh of the face in `region`, in pixels; None where there is no face,
    which is where the network's presence logit does not pass `min_logit`."""
    return next(find_meshes(frame_rgb, [region], min_logit))


def find_meshes(
    frame_rgb: Array, regions: Sequence[Region], min_logit: float, each: Each = map
) -> Iterator[Array | None]:
    """`each` runs only the network, which lets go of Python's lock for all of its time. Threads
    that also cut out their faces would lose as much in waiting for it as they gain."""
    pictures = (cut_out(frame_rgb, region, _SIZE).transpose(2, 0, 1)[None] for region in regions)
    network = perception_graph("face_mesh.onnx").outputs
    answers = (each if len(regions) > 1 else map)(network, pictures)
    for region, (points, logit) in zip(regions, answers, strict=True):
        yield None if logit <= min_logit else _in_pixels(points, region)


def _in_pixels(points: Array, region: Region) -> Array:
    matrix = region.matrix(_SIZE)
    xy = points[:, :2] @ matrix[:, :2].T + matrix[:, 2]
    return np.column_stack([xy, points[:, 2] * region.side / _SIZE]).astype(np.float32)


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
