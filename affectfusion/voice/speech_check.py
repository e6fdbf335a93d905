"""Telling a human voice from barks, sneezes, clocks and music, where Silero is in doubt."""

from functools import cache

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.networks import Network
from affectfusion.core.shipped import PERCEPTION, perception_graph
from affectfusion.voice.encoding import encoded


def speech_log_odds(samples: Array) -> float:
    """A logistic regression on `summary`, fitted by tools/train_speech_check.py."""
    weights = _weights()
    return float(summary(samples) @ weights[:-1] + weights[-1])


def summary(samples: Array) -> Array:
    graph = perception_graph("speech_encoder.onnx")
    return encoded(samples, Network(graph, "openai/whisper-tiny", "log_mel", "steps")).ravel()


@cache
def _weights() -> Array:
    return np.load(PERCEPTION / "speech_check.npy")
