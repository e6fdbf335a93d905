"""The engine's shared speech encoder: the first two layers of Whisper-tiny (Radford et al., 2023).

Speaker segmentation, lip sync and the speech check all build on it. The network of a model's
`voice_encoder` expert is a separate one.
"""

from affectfusion.core.arrays import Array
from affectfusion.core.shipped import perception_graph

# The time between the encoder's output steps, in seconds.
STEP_S = 0.02


def encoder_steps(log_mel: Array) -> Array:
    """Encode an (80, frames) `whisper_input` of up to ten seconds as (steps, 384) hidden states."""
    return perception_graph("speech_encoder.onnx")(log_mel[None])[0]
