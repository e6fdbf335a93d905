"""Speech through an encoder network."""

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.networks import Network
from affectfusion.voice.spectrum import levelled, whisper_input


def encoded(samples: Array, network: Network) -> Array:
    """One row for each of the network's layers: its mean and deviation over time."""
    if network.input == "log_mel":
        found = network(whisper_input(samples)[None])
    else:
        found = network(levelled(samples, deviation=1.0)[None])
    if network.output == "summary":
        return found
    return np.hstack([found.mean(axis=1), found.std(axis=1)])
