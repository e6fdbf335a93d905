"""MediaPipe's full-range face detector."""

import math
from dataclasses import dataclass

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.settings import StageSettings, setting
from affectfusion.core.shipped import perception_graph
from affectfusion.face.regions import Region
from affectfusion.media.pixels import reduced, warped

_SIZE = 192
# The network answers for each cell of a grid, relative to the cell's centre.
_CELLS = np.stack(np.meshgrid(*2 * [np.arange(2, _SIZE, 4)]), axis=-1).reshape(-1, 2)


@dataclass(frozen=True)
class FaceDetectionSettings(StageSettings):
    """Which of the face detector's boxes are kept."""

    min_detection_score: float = setting(0.6, low=0.1, high=1)
    """The score that a box needs. Raising it finds fewer faces, and fewer things that are none."""
    nms_iou: float = setting(0.3, low=0, high=1)
    """The intersection over union above which non-maximum suppression merges two boxes. Raising it
    keeps more faces that overlap, and more duplicates."""


def detect_faces(
    frame_rgb: Array, settings: FaceDetectionSettings, *, tiles: int = 1, turns: int = 0
) -> list[Region]:
    """Where the mesh should look for faces.

    With `tiles` above 1, that many overlapping parts each way are searched, for smaller faces.
    It finds faces that are roughly upright once the picture has had `turns` quarter turns left.
    """
    height, width = frame_rgb.shape[:2]
    share = 1.0 if tiles == 1 else 1.25 / tiles
    starts = np.linspace(0, 1 - share, tiles)
    regions = []
    for top in (starts * height).astype(int):
        for left in (starts * width).astype(int):
            part = frame_rgb[
                top : top + math.ceil(share * height), left : left + math.ceil(share * width)
            ]
            regions += [
                r._replace(x=r.x + left, y=r.y + top) for r in _detect(part, turns, settings)
            ]
    return regions


def _detect(rgb: Array, turns: int, settings: FaceDetectionSettings) -> list[Region]:
    # Averaged first, since sampling a large picture sparsely would alias.
    step = 1
    while max(rgb.shape) >= 4 * _SIZE * step and min(rgb.shape[:2]) >= 2 * step:
        step *= 2
    rgb = reduced(rgb, step) if step > 1 else rgb
    size = np.array(rgb.shape[1::-1])
    scale = _SIZE / size.max()
    margin = (_SIZE - scale * size) / 2
    framed = np.pad(rgb, [(1, 1), (1, 1), (0, 0)])  # In black, which the warp then repeats.
    boxed = warped(framed, np.column_stack([np.eye(2) / scale, 1 - margin / scale]), _SIZE, _SIZE)
    boxed = np.rot90(boxed, turns)
    boxes, logits = perception_graph("face_detector.onnx").outputs(boxed[None] / 127.5 - 1)
    scores = 0.5 + 0.5 * np.tanh(logits / 2)
    likely = scores >= settings.min_detection_score
    # A centre, a width and height, and the two eyes.
    found = boxes[likely, :8].reshape(-1, 4, 2)
    found[:, [0, 2, 3]] += _CELLS[likely, None] - _SIZE / 2
    found = found @ np.linalg.matrix_power([[0, 1], [-1, 0]], turns)
    found[:, [0, 2, 3]] += _SIZE / 2 - margin
    found[:, 1] = np.abs(found[:, 1])
    regions = []
    for centre, extent, left_eye, right_eye in _merged(found, scores[likely], settings.nms_iou):
        stretch = step / scale
        across = (right_eye - left_eye) * stretch
        side = 1.5 * float((extent * stretch).max())
        x, y = (centre * stretch).tolist()
        regions.append(Region(x, y, side, math.atan2(across[1], across[0])))
    return regions


def _merged(found: Array, scores: Array, min_iou: float) -> list[Array]:
    """From the likeliest on, each box averaged by score with those that overlap it."""
    merged = []
    while len(found):
        best = scores.argmax()
        low, high = found[:, 0] - found[:, 1] / 2, found[:, 0] + found[:, 1] / 2
        shared = (np.minimum(high, high[best]) - np.maximum(low, low[best])).clip(0).prod(axis=1)
        areas = found[:, 1].prod(axis=1)
        same = shared > min_iou * (areas + areas[best] - shared)
        same[best] = True
        merged.append(np.average(found[same], axis=0, weights=scores[same]))
        found, scores = found[~same], scores[~same]
    return merged
