"""Utterance-level features from a speech encoder such as Whisper's, by statistics pooling."""

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.networks import Network
from affectfusion.voice.spectrum import normalise_level, whisper_input


def encode_and_pool(samples: Array, network: Network) -> Array:
    """Run speech through an encoder, and pool its hidden states over time.

    Parameters
    ----------
    samples : (n,) array
        16 kHz audio, at any level.
    network
        An encoder of a log-mel spectrogram or of a waveform.

    Returns
    -------
    (layers, 2 * width) array
        Each layer's means and then its standard deviations. The output of a network that does its
        own pooling is returned as it is.
    """
    if network.input == "log_mel":
        outputs = network(whisper_input(samples)[None])
    else:
        outputs = network(normalise_level(samples, deviation=1.0)[None])
    if network.output == "summary":
        return outputs
    return np.hstack([outputs.mean(axis=1), outputs.std(axis=1)])
