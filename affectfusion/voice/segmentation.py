"""Speaker segmentation: who speaks when, within a few seconds. tools/diarization trains it."""

from typing import NamedTuple

import numpy as np

from affectfusion.core.arrays import Array, unit
from affectfusion.core.shipped import perception_graph
from affectfusion.media.events import SAMPLE_RATE
from affectfusion.voice.activity import TICK
from affectfusion.voice.spectrum import HOP, whisper_input
from affectfusion.voice.speech_encoder import encoder_steps

_STEP = 4 * HOP
_SMOOTHING = np.ones(7) / 7


class Segmentation(NamedTuple):
    """The first three have a row for each tick.

    The mean of `speaker` over a turn is part of its speaker embedding. Two rows of `local` point
    the same way where one person speaks at both. `overlap` is the log odds that two speak at once.
    `encoded` are the `encoder_steps` that all this was read from.
    """

    speaker: Array
    local: Array
    overlap: Array
    encoded: Array


def segment_speakers(samples: Array) -> Segmentation:
    """Segment up to ten seconds of sound, with any number of speakers."""
    mel = whisper_input(np.pad(samples, (0, max(SAMPLE_RATE // 2 - len(samples), 0))))
    encoded = encoder_steps(mel)
    inputs = {"mel": mel[None], "encoded": encoded[None]}
    speaker, local, overlap = perception_graph("speaker_segmentation.onnx").run(inputs)
    ticks = np.arange(len(samples) // TICK)
    steps = ((ticks + 0.5) * TICK / _STEP).round().astype(int).clip(0, len(overlap) - 1)
    smoothed = np.convolve(overlap, _SMOOTHING, "same")
    return Segmentation(speaker[steps], unit(local[steps]), smoothed[steps], encoded)
