"""The voice network that a config names: the shipped one, another Whisper, or an ONNX file."""

from pathlib import Path

import numpy as np

from affectfusion.core.errors import UsageError
from affectfusion.core.graphs import Graph
from affectfusion.core.networks import Network
from affectfusion.media.events import SAMPLE_RATE
from affectfusion.training.config import VoiceSpec
from affectfusion.training.data.sounds import Sounds
from affectfusion.voice.encoding import encoded


def whisper(spec: VoiceSpec) -> Network:
    """Its first layers from the hub's weights, frozen. Needs torch."""
    from affectfusion.training.networks.export import export
    from affectfusion.training.networks.voice import VoiceNetwork

    graph = Graph(export(VoiceNetwork(spec.backbone, spec.layers, Sounds())))
    return Network(graph, spec.backbone, "log_mel", "steps", tuple(spec.layers))


def own_encoder(path: Path, spec: VoiceSpec) -> Network:
    """The user's own, tried on noise of two lengths to learn what it gives."""
    try:
        graph = Graph(path.read_bytes())
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from error
    raw = Network(graph, path.name, spec.input, "summary")
    noise = np.random.default_rng(0).normal(size=6 * SAMPLE_RATE).astype(np.float32)
    try:
        short, long = (encoded(part, raw) for part in (noise[: SAMPLE_RATE // 5], noise))
    except Exception as error:  # ONNX Runtime's exceptions share no narrower base.
        raise UsageError(
            f'{path} does not run on a single "{spec.input}" input of any length, as '
            f"docs/training.md describes it: {error}"
        ) from error
    layers = tuple(range(1, len(long) + 1))
    if long.ndim == 2 and short.shape == long.shape:
        return Network(graph, path.name, spec.input, "summary", layers)
    if long.ndim == 3 and short.shape[::2] == long.shape[::2]:
        return Network(graph, path.name, spec.input, "steps", layers)
    raise UsageError(
        f"{path} gives the shape {long.shape}. Its last output must be (layers, steps, width) "
        "or (layers, width)."
    )
