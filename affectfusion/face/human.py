"""Rejection of false-positive faces. The face mesh also fits dogs, hands and crumpled cloth."""

import math

from affectfusion.core.shipped import perception_graph
from affectfusion.face.observation import FaceObservation

# The network's score that means even odds, for a face of clarity 0 and of clarity 1. They differ
# because it is very sure of people whom it sees well, and unsure of profiles and small faces.
_THRESHOLD_UNCLEAR = -2.5
_THRESHOLD_CLEAR = 6.5
# The yaw, in degrees, at which clarity has fallen to 1/e.
_CLARITY_FALLOFF_DEG = 30
# The head size, in pixels, from which a larger face is no clearer.
_SHARP_SIZE_PX = 35


def human_log_odds(face: FaceObservation) -> float:
    """Estimate the log odds that a fitted mesh lies on a human face.

    A network that tools/train_human_face.py trains scores the head crop. The score is taken
    relative to a threshold that rises with the face's clarity: how frontal and how large it is.
    """
    crop = face.head_crop.transpose(2, 0, 1)[None] / 255
    score = float(perception_graph("human_face.onnx")(crop)[0])
    yaw, _, _ = face.pose
    frontality = math.exp(-((yaw / _CLARITY_FALLOFF_DEG) ** 2))
    clarity = frontality * min(face.head_size / _SHARP_SIZE_PX, 1) ** 2
    return score - _THRESHOLD_UNCLEAR - clarity * (_THRESHOLD_CLEAR - _THRESHOLD_UNCLEAR)
