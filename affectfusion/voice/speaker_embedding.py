"""Speaker embeddings, for the diarization of one recording.

They tell a few people apart. This is not speaker recognition: another microphone gives another
embedding. tools/diarization makes the networks.
"""

import numpy as np

from affectfusion.core.arrays import Array, l2_normalise
from affectfusion.core.shipped import perception_graph
from affectfusion.media.events import SAMPLE_RATE
from affectfusion.voice.spectrum import MEL_BANDS, whisper_input

# The speech is cut into pieces of about this many 10 ms frames, like those that Resemblyzer learned
# from.
_PIECE_FRAMES = 150


def speaker_embedding(samples: Array, speaker_features: Array, resemblyzer_share: float) -> Array:
    """Embed one person's speech, by two networks whose embeddings are concatenated.

    The first is Resemblyzer's d-vector encoder (Wan et al., 2018). The second is our speaker
    segmentation network, whose features are averaged over time.

    Parameters
    ----------
    samples : (n,) array
        The speech at 16 kHz, without its pauses. Less than a second is repeated to fill one.
    speaker_features : (ticks, 128) array
        The rows of `Segmentation.speaker` for that speech.
    resemblyzer_share
        Resemblyzer's share, from 0 to 1, in the inner product of two embeddings.

    Returns
    -------
    (384,) array
        A unit vector, so the inner product of two is their cosine similarity.
    """
    log_mel = whisper_input(np.resize(samples, max(len(samples), SAMPLE_RATE)))
    frames = log_mel.shape[1]
    piece_count = max(round(frames / _PIECE_FRAMES), 1)
    usable_frames = frames // piece_count * piece_count
    # Shape (pieces, bands, frames).
    pieces = log_mel[:, :usable_frames].reshape(MEL_BANDS, piece_count, -1).swapaxes(0, 1)
    d_vector = l2_normalise(perception_graph("speaker_encoder.onnx")(pieces).mean(axis=0))
    mean_features = l2_normalise(speaker_features.mean(axis=0))
    return np.concatenate(
        [resemblyzer_share**0.5 * d_vector, (1 - resemblyzer_share) ** 0.5 * mean_features]
    )
