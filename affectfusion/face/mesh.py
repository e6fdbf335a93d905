"""MediaPipe's face mesh network: 478 facial landmarks in three dimensions, irises included.

These functions run the network once and keep no state. `fit_faces` refines their result.

References
----------
Grishchenko et al. (2020), "Attention Mesh: High-fidelity face mesh prediction in real-time".
"""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.shipped import perception_graph
from affectfusion.face.landmarks import EYE_OUTER_CORNERS, LEFT, RIGHT
from affectfusion.face.regions import Region, crop_square

# Python's `map`, or that of a pool of threads.
MapFunction = Callable[..., Iterator[list[Array]]]
# The side of the network's input, in pixels.
_INPUT_SIZE = 192
# The side of the region that the network was trained on, as a multiple of the face's extent.
_REGION_SCALE = 1.5


def find_mesh(frame_rgb: Array, region: Region, min_logit: float = 0.0) -> Array | None:
    """Predict the landmarks of the face in one region.

    Parameters
    ----------
    frame_rgb : (height, width, 3) array
        Bytes. A fourth channel is ignored.
    region
        Where the face is, from `detect_faces` or `region_from_mesh`.
    min_logit
        The network's log odds of a face being present must exceed this.

    Returns
    -------
    (478, 3) array or None
        x and y in the frame's pixels, and the depth, away from the camera, at the same scale. None
        where there is no face.
    """
    return next(find_meshes(frame_rgb, [region], min_logit))


def find_meshes(
    frame_rgb: Array, regions: Sequence[Region], min_logit: float, map_function: MapFunction = map
) -> Iterator[Array | None]:
    """Yield the result of `find_mesh` for each of several regions.

    Parameters
    ----------
    frame_rgb, regions, min_logit
        As for `find_mesh`.
    map_function
        Runs the network on the crops, if there are several. Cropping stays on the caller's thread:
        unlike the network, it holds the GIL, so threads would gain nothing on it.
    """
    crops = (
        crop_square(frame_rgb, region, _INPUT_SIZE).transpose(2, 0, 1)[None] for region in regions
    )
    network = perception_graph("face_mesh.onnx").outputs
    outputs = map_function(network, crops) if len(regions) > 1 else map(network, crops)
    for region, (points, presence_logit) in zip(regions, outputs, strict=True):
        yield None if presence_logit <= min_logit else _to_frame_pixels(points, region)


def _to_frame_pixels(points: Array, region: Region) -> Array:
    """Map (478, 3) landmarks from the pixels of the network's input to those of the frame."""
    xy = region.to_frame(points[:, :2], _INPUT_SIZE)
    depth = points[:, 2] * region.side / _INPUT_SIZE
    return np.column_stack([xy, depth]).astype(np.float32)


def region_from_mesh(points: Array) -> Region:
    """Return the region in which to fit a (478, 3) mesh again, in this frame or the next.

    It is framed like the network's training crops: the eyes are level, and each side has a margin
    of a quarter of the face.
    """
    dx, dy, _ = points[EYE_OUTER_CORNERS[RIGHT]] - points[EYE_OUTER_CORNERS[LEFT]]
    angle = math.atan2(dy, dx)
    cos, sin = math.cos(angle), math.sin(angle)
    to_level = np.array([[cos, sin], [-sin, cos]])
    level_points = to_level @ points[:, :2].T
    low, high = level_points.min(axis=1), level_points.max(axis=1)
    x, y = (low + high) / 2 @ to_level
    return Region(float(x), float(y), _REGION_SCALE * float(max(high - low)), angle)
