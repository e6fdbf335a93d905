"""The first two layers of Whisper-tiny, which the engine's speech networks build on."""

from affectfusion.core.arrays import Array
from affectfusion.core.shipped import perception_graph

STEP_S = 0.02


def encoder_steps(mel: Array) -> Array:
    """From `whisper_input` of up to ten seconds to (steps, 384) features, one every `STEP_S`."""
    return perception_graph("speech_encoder.onnx")(mel[None])[0]
