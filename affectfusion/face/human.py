"""Whether what the mesh fitted is a human face. It also fits dogs, hands and crumpled cloth."""

import math

from affectfusion.core.shipped import perception_graph
from affectfusion.face.observation import FaceObservation

# The network is very sure of people whom it sees well, and unsure of profiles and small faces. So
# the score that means even odds rises from the first to the second as a face gets clearer.
_EVEN_UNCLEAR, _EVEN_CLEAR = -2.5, 6.5
# Clarity falls to a third at this yaw, and is full from this head size in pixels.
_TURNED_DEGREES, _SHARP_SIZE = 30, 35


def human_log_odds(face: FaceObservation) -> float:
    """Above 0 where a human face is likelier, by the network of tools/train_human_face.py."""
    crop = face.head_crop.transpose(2, 0, 1)[None] / 255
    score = float(perception_graph("human_face.onnx")(crop)[0])
    frontal = math.exp(-((face.pose[0] / _TURNED_DEGREES) ** 2))
    clarity = frontal * min(face.head_size / _SHARP_SIZE, 1) ** 2
    return score - _EVEN_UNCLEAR - clarity * (_EVEN_CLEAR - _EVEN_UNCLEAR)
