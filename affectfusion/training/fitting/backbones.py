"""Loading another backbone for the voice network: a Whisper from the hub, or an ONNX file."""

from pathlib import Path

import numpy as np

from affectfusion.core.errors import UsageError
from affectfusion.core.graphs import Graph
from affectfusion.core.networks import Network
from affectfusion.media.events import SAMPLE_RATE
from affectfusion.training.config import VoiceSpec
from affectfusion.training.data.sounds import AugmentationSounds
from affectfusion.voice.encoding import encode_and_pool

# The lengths of noise on which a user's encoder is tried: 0.2 s and 6 s.
_SHORT_PROBE_SAMPLES = SAMPLE_RATE // 5
_LONG_PROBE_SAMPLES = 6 * SAMPLE_RATE


def load_whisper(spec: VoiceSpec) -> Network:
    """Export a pretrained Whisper encoder to ONNX, up to its last layer in use. It needs torch."""
    from affectfusion.training.networks.export import export
    from affectfusion.training.networks.voice import VoiceNetwork

    graph = Graph(export(VoiceNetwork(spec.backbone, spec.layers, AugmentationSounds())))
    return Network(graph, spec.backbone, "log_mel", "steps", tuple(spec.layers))


def load_onnx_encoder(path: Path, spec: VoiceSpec) -> Network:
    """Load a user's speech encoder, and run it on noise of two lengths to learn its output's form.

    Raises
    ------
    UsageError
        If the file cannot be read or run, or its output is neither (layers, steps, width) nor
        (layers, width).
    """
    try:
        graph = Graph(path.read_bytes())
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from error
    # As a "summary" network, its output is returned without any pooling over time.
    unpooled = Network(graph, path.name, spec.input, "summary")
    noise = np.random.default_rng(0).normal(size=_LONG_PROBE_SAMPLES).astype(np.float32)
    try:
        short = encode_and_pool(noise[:_SHORT_PROBE_SAMPLES], unpooled)
        long = encode_and_pool(noise, unpooled)
    except Exception as error:  # ONNX Runtime's exceptions share no narrower base.
        raise UsageError(
            f'{path} does not run on a single "{spec.input}" input of any length, as '
            f"docs/training.md describes it: {error}"
        ) from error
    layers = tuple(range(1, len(long) + 1))
    if long.ndim == 2 and short.shape == long.shape:
        return Network(graph, path.name, spec.input, "summary", layers)
    # Only the middle axis, which counts the steps, may depend on the length.
    if long.ndim == 3 and short.shape[::2] == long.shape[::2]:
        return Network(graph, path.name, spec.input, "steps", layers)
    raise UsageError(
        f"{path} gives the shape {long.shape}. Its last output must be (layers, steps, width) "
        "or (layers, width)."
    )
