"""Speaker embeddings, to tell apart the few people of one recording. This is no speaker
recognition: another microphone gives another embedding. tools/diarization makes the networks."""

import numpy as np

from affectfusion.core.arrays import Array, unit
from affectfusion.core.shipped import perception_graph
from affectfusion.media.events import SAMPLE_RATE
from affectfusion.voice.spectrum import BANDS, whisper_input

# Resemblyzer learned from pieces of this many frames.
_PIECE_FRAMES = 150


def speaker_embedding(samples: Array, segmented: Array, resemblyzer_share: float) -> Array:
    """A unit vector for one person's speech.

    Parameters
    ----------
    samples : (n,) array
        The speech without its pauses. Less than a second is repeated.
    segmented : (ticks, 128) array
        The rows of `Segmentation.speaker` for that speech.
    resemblyzer_share
        Resemblyzer's share, from 0 to 1, in the inner product of two embeddings.
    """
    mel = whisper_input(np.resize(samples, max(len(samples), SAMPLE_RATE)))
    count = max(round(mel.shape[1] / _PIECE_FRAMES), 1)
    pieces = mel[:, : mel.shape[1] // count * count].reshape(BANDS, count, -1).swapaxes(0, 1)
    timbre = unit(perception_graph("speaker_encoder.onnx")(pieces).mean(axis=0))
    ours = unit(segmented.mean(axis=0))
    return np.concatenate([resemblyzer_share**0.5 * timbre, (1 - resemblyzer_share) ** 0.5 * ours])
