"""MediaPipe's full-range face detector."""

import math
import threading
from functools import cache
from typing import Any

import cv2
import numpy as np

from affectfusion.arrays import Array
from affectfusion.face.loading import import_mediapipe
from affectfusion.face.native_log import silenced
from affectfusion.face.regions import Region

# Twice the model's input, so that its own scaling averages and does not alias.
_LONGEST_SIDE = 384
_LOCK = threading.Lock()


@cache
def _model() -> Any:
    with silenced():
        import_mediapipe()
        from mediapipe.python.solutions.face_detection import FaceDetection

        model = FaceDetection(min_detection_confidence=0.4, model_selection=1)
        model.process(np.zeros((8, 8, 3), np.uint8))
    return model


def detect_faces(frame_rgb: Array, *, tiles: int = 1) -> list[Region]:
    """Where the mesh should look for faces.

    With `tiles` above 1, that many overlapping parts each way are searched, for smaller faces.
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
            regions += [r._replace(x=r.x + left, y=r.y + top) for r in _detect(part)]
    return regions


def _detect(rgb: Array) -> list[Region]:
    height, width = rgb.shape[:2]
    while max(rgb.shape) >= 2 * _LONGEST_SIDE and min(rgb.shape[:2]) > 1:
        rgb = cv2.resize(rgb, (rgb.shape[1] // 2, rgb.shape[0] // 2))
    with _LOCK:
        detections = _model().process(np.ascontiguousarray(rgb)).detections or []
    regions = []
    for detection in detections:
        box = detection.location_data.relative_bounding_box
        left_eye, right_eye = detection.location_data.relative_keypoints[:2]
        regions.append(
            Region(
                x=(box.xmin + box.width / 2) * width,
                y=(box.ymin + box.height / 2) * height,
                side=1.5 * max(box.width * width, box.height * height),
                angle=math.atan2(
                    (right_eye.y - left_eye.y) * height, (right_eye.x - left_eye.x) * width
                ),
            )
        )
    return regions
