"""Speaker segmentation: frame-wise speaker features and overlapped speech detection.

This is the local stage of diarization, on a few seconds of audio. Speaker change detection and
clustering, in `affectfusion.people`, read its outputs. tools/diarization trains the network.
"""

from typing import NamedTuple

import numpy as np

from affectfusion.core.arrays import Array, l2_normalise
from affectfusion.core.shipped import perception_graph
from affectfusion.media.events import SAMPLE_RATE
from affectfusion.voice.spectrum import HOP_LENGTH, whisper_input
from affectfusion.voice.speech_encoder import encoder_steps
from affectfusion.voice.vad import TICK

# The samples between the network's output steps, which is 40 ms.
_STEP_SAMPLES = 4 * HOP_LENGTH
# Shorter audio is padded with silence to this many samples.
_MIN_SAMPLES = SAMPLE_RATE // 2
# The overlap's log odds are averaged over seven steps, which is 280 ms.
_OVERLAP_SMOOTHING = np.ones(7) / 7


class Segmentation(NamedTuple):
    """The segmentation network's outputs, resampled to ticks, which are VAD frames of 32 ms.

    Attributes
    ----------
    speaker : (ticks, 128) array
        Speaker features, whose mean over a turn is part of that turn's `speaker_embedding`.
    local : (ticks, 32) array
        Unit vectors, which point the same way where the same person speaks. They can be compared
        only within one `Segmentation`.
    overlap : (ticks,) array
        The log odds that two people speak at once.
    encoder_features : (steps, 384) array
        The `encoder_steps` that the network was given, 20 ms apart. Lip sync uses them too.
    """

    speaker: Array
    local: Array
    overlap: Array
    encoder_features: Array


def segment_speakers(samples: Array) -> Segmentation:
    """Run the network on (n,) samples: up to ten seconds at 16 kHz, of any number of speakers."""
    log_mel = whisper_input(np.pad(samples, (0, max(_MIN_SAMPLES - len(samples), 0))))
    encoder_features = encoder_steps(log_mel)
    inputs = {"mel": log_mel[None], "encoded": encoder_features[None]}
    speaker, local, overlap = perception_graph("speaker_segmentation.onnx").run(inputs)
    tick_centres = (np.arange(len(samples) // TICK) + 0.5) * TICK
    nearest_steps = (tick_centres / _STEP_SAMPLES).round().astype(int).clip(0, len(overlap) - 1)
    overlap = np.convolve(overlap, _OVERLAP_SMOOTHING, "same")
    return Segmentation(
        speaker[nearest_steps],
        l2_normalise(local[nearest_steps]),
        overlap[nearest_steps],
        encoder_features,
    )
