"""Speaker embeddings, to tell apart the few people of one recording. This is no speaker
recognition: another microphone gives another embedding. tools/diarization makes the networks."""

import numpy as np

from affectfusion.core.arrays import Array, unit
from affectfusion.core.shipped import perception_graph
from affectfusion.media.events import SAMPLE_RATE
from affectfusion.voice.spectrum import BANDS, whisper_input

# Resemblyzer learned from pieces of this many frames.
_PIECE_FRAMES = 150
# Resemblyzer has heard thousands of people, but takes a shout for someone else. Our segmentation
# network has heard few, in many emotions.
_RESEMBLYZER_SHARE = 0.4


def speaker_embedding(samples: Array, segmented: Array) -> Array:
    """A unit vector for one person's speech.

    Parameters
    ----------
    samples : (n,) array
        The speech without its pauses. Less than a second is repeated.
    segmented : (ticks, 128) array
        The rows of `Segmentation.speaker` for that speech.
    """
    mel = whisper_input(np.resize(samples, max(len(samples), SAMPLE_RATE)))
    count = max(round(mel.shape[1] / _PIECE_FRAMES), 1)
    pieces = mel[:, : mel.shape[1] // count * count].reshape(BANDS, count, -1).swapaxes(0, 1)
    timbre = unit(perception_graph("speaker_encoder.onnx")(pieces).mean(axis=0))
    ours = unit(segmented.mean(axis=0))
    return np.concatenate(
        [_RESEMBLYZER_SHARE**0.5 * timbre, (1 - _RESEMBLYZER_SHARE) ** 0.5 * ours]
    )
