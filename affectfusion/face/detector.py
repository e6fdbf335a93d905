"""Face detection by MediaPipe's full-range BlazeFace, with its anchors and non-maximum suppression.

References
----------
Bazarevsky et al. (2019), "BlazeFace: Sub-millisecond neural face detection on mobile GPUs".
"""

import math
from dataclasses import dataclass

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.settings import StageSettings, setting
from affectfusion.core.shipped import perception_graph
from affectfusion.face.regions import Region
from affectfusion.media.pixels import downscale, warp_affine

# The side of the network's input, in pixels.
_INPUT_SIZE = 192
# The distance between anchors, in pixels of the input.
_STRIDE = 4
_ANCHOR_STEPS = np.arange(_STRIDE // 2, _INPUT_SIZE, _STRIDE)
# The (2304, 2) anchor centres. The network predicts one box for each, relative to that centre.
_ANCHORS = np.stack(np.meshgrid(_ANCHOR_STEPS, _ANCHOR_STEPS), axis=-1).reshape(-1, 2)
# A detection is a (4, 2) array with these rows. All are (x, y) but the size, which is width and
# height.
_CENTRE, _SIZE, _LEFT_EYE, _RIGHT_EYE = range(4)
_POSITIONS = [_CENTRE, _LEFT_EYE, _RIGHT_EYE]
# Row vectors times this matrix are rotated by a quarter turn clockwise.
_QUARTER_TURN = [[0, 1], [-1, 0]]
# A tile's side, as a multiple of the side at which tiles would not overlap.
_TILE_OVERSIZE = 1.25
# The side of the region that the face mesh expects, as a multiple of the box's longer side.
_REGION_SCALE = 1.5


@dataclass(frozen=True)
class FaceDetectionSettings(StageSettings):
    """Which of the face detector's boxes are kept."""

    min_detection_score: float = setting(0.5, low=0.1, high=1)
    """The score that a box needs. Raising it finds fewer faces, with fewer false positives."""
    nms_iou: float = setting(0.3, low=0, high=1)
    """The intersection over union above which non-maximum suppression merges two boxes. Raising it
    keeps more faces that overlap, and more duplicates."""


def detect_faces(
    frame_rgb: Array, settings: FaceDetectionSettings, *, tiles: int = 1, quarter_turns: int = 0
) -> list[Region]:
    """Detect the faces in a frame.

    Parameters
    ----------
    frame_rgb : (height, width, 3) array
        Bytes. A fourth channel is ignored.
    settings
        The score threshold, and that of non-maximum suppression.
    tiles
        Above 1, a grid of `tiles` by `tiles` overlapping parts is searched, to find smaller faces.
        Suppression works within a tile, so a face in an overlap may be returned more than once.
    quarter_turns
        The picture is first rotated anticlockwise by this many times 90 degrees. The network finds
        only faces that are then roughly upright.

    Returns
    -------
    list of Region
        Where to fit each face's mesh, in pixels of the unrotated frame.
    """
    height, width = frame_rgb.shape[:2]
    tile_share = 1.0 if tiles == 1 else _TILE_OVERSIZE / tiles
    tile_height, tile_width = math.ceil(tile_share * height), math.ceil(tile_share * width)
    starts = np.linspace(0, 1 - tile_share, tiles)
    regions = []
    for top in (starts * height).astype(int):
        for left in (starts * width).astype(int):
            tile = frame_rgb[top : top + tile_height, left : left + tile_width]
            for region in _detect_in_tile(tile, quarter_turns, settings):
                regions.append(region._replace(x=region.x + left, y=region.y + top))
    return regions


def _detect_in_tile(rgb: Array, turns: int, settings: FaceDetectionSettings) -> list[Region]:
    """Run the network once, and give regions in the pixels of `rgb`."""
    letterboxed, margin, tile_px_per_input_px = _letterbox(rgb)
    network_input = np.rot90(letterboxed, turns)[None] / 127.5 - 1
    regressions, logits = perception_graph("face_detector.onnx").outputs(network_input)
    scores = 0.5 + 0.5 * np.tanh(logits / 2)  # This is the sigmoid, and cannot overflow.
    confident = scores >= settings.min_detection_score
    detections = _decode_boxes(regressions[confident], _ANCHORS[confident], turns, margin)
    merged = _non_maximum_suppression(detections, scores[confident], settings.nms_iou)

    regions = []
    for centre, size, left_eye, right_eye in merged:
        x, y = (centre * tile_px_per_input_px).tolist()
        side = _REGION_SCALE * float((size * tile_px_per_input_px).max())
        dx, dy = (right_eye - left_eye) * tile_px_per_input_px
        regions.append(Region(x, y, side, math.atan2(dy, dx)))
    return regions


def _letterbox(rgb: Array) -> tuple[Array, Array, float]:
    """Scale a picture to fit the network's square input, between black bars.

    Returns
    -------
    letterboxed : (192, 192, 3) array
    margin : (2,) array
        The width of the left bar and the height of the top one, in pixels of the input.
    float
        The picture's pixels to each pixel of the input.
    """
    # A large picture is averaged down first, since sampling it sparsely would alias.
    reduction = 1
    while max(rgb.shape) >= 4 * _INPUT_SIZE * reduction and min(rgb.shape[:2]) >= 2 * reduction:
        reduction *= 2
    if reduction > 1:
        rgb = downscale(rgb, reduction)
    height, width = rgb.shape[:2]
    size = np.array([width, height])
    scale = _INPUT_SIZE / size.max()
    margin = (_INPUT_SIZE - scale * size) / 2
    # The warp repeats a picture's edge, so a black border of one pixel makes the bars.
    bordered = np.pad(rgb, [(1, 1), (1, 1), (0, 0)])
    input_to_picture = np.column_stack([np.eye(2) / scale, 1 - margin / scale])
    return (
        warp_affine(bordered, input_to_picture, _INPUT_SIZE, _INPUT_SIZE),
        margin,
        reduction / scale,
    )


def _decode_boxes(regressions: Array, anchors: Array, turns: int, margin: Array) -> Array:
    """Turn the network's regressions for (n, 2) anchors into (n, 4, 2) detections.

    The rotation and the letterbox's margin are undone, but the scale is still the input's. Of the
    network's keypoints, only the first two, the eyes, are kept.
    """
    detections = regressions[:, :8].reshape(-1, 4, 2)
    # Positions are taken from the input's centre while they are rotated back.
    detections[:, _POSITIONS] += anchors[:, None] - _INPUT_SIZE / 2
    detections = detections @ np.linalg.matrix_power(_QUARTER_TURN, turns)
    detections[:, _POSITIONS] += _INPUT_SIZE / 2 - margin
    detections[:, _SIZE] = np.abs(detections[:, _SIZE])
    return detections


def _non_maximum_suppression(detections: Array, scores: Array, min_iou: float) -> list[Array]:
    """Reduce (n, 4, 2) detections to one for each face, by BlazeFace's weighted NMS.

    The best remaining detection is averaged, by score, with all whose intersection over union (IoU)
    with it passes `min_iou`. Those are removed, and this repeats until none is left.
    """
    merged = []
    while len(detections):
        best = scores.argmax()
        centres, sizes = detections[:, _CENTRE], detections[:, _SIZE]
        low, high = centres - sizes / 2, centres + sizes / 2
        overlaps = (np.minimum(high, high[best]) - np.maximum(low, low[best])).clip(0)
        intersections, areas = overlaps.prod(axis=1), sizes.prod(axis=1)
        unions = areas + areas[best] - intersections
        same_face = intersections > min_iou * unions
        same_face[best] = True
        merged.append(np.average(detections[same_face], axis=0, weights=scores[same_face]))
        detections, scores = detections[~same_face], scores[~same_face]
    return merged
