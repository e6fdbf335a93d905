"""A speech/non-speech classifier, for the utterances about which the VAD is unsure.

It tells a human voice from barks, sneezes, clocks and music, by logistic regression on Whisper's
features. tools/train_speech_check.py fits it.
"""

from functools import cache

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.networks import Network
from affectfusion.core.shipped import PERCEPTION, perception_graph
from affectfusion.voice.encoding import encode_and_pool


def speech_log_odds(samples: Array) -> float:
    """Estimate the log odds that (n,) samples at 16 kHz are a human voice."""
    coefficients, intercept = _load_regression()
    return float(speech_check_features(samples) @ coefficients + intercept)


def speech_check_features(samples: Array) -> Array:
    """Compute the classifier's (768,) features: the speech encoder's means and deviations."""
    graph = perception_graph("speech_encoder.onnx")
    return encode_and_pool(
        samples, Network(graph, "openai/whisper-tiny", "log_mel", "steps")
    ).ravel()


@cache
def _load_regression() -> tuple[Array, float]:
    """Load the (768,) coefficients and the intercept."""
    weights = np.load(PERCEPTION / "speech_check.npy")
    return weights[:-1], weights[-1]
