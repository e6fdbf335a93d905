"""Make weights/perception/lip_sync.npz: the canonical correlation of speech and lips.

It learns from the Javanese clips and a third of the sentences of GRID's first talker, as they are
and through rooms and noise, in five minutes:
python -m tools.fit_lip_sync CORPORA_FOLDER GRID_TALKER_FOLDER
"""

import sys
from pathlib import Path

import numpy as np
from scipy import linalg

from affectfusion.core.shipped import PERCEPTION
from affectfusion.face.lips import lip_shape
from affectfusion.media.recording import Recording, read_sound
from affectfusion.people.lip_sync import SyncModel, high_pass, stack_speech_context
from affectfusion.people.tracker import FaceTracker
from affectfusion.training.data.augment import simulate_room
from affectfusion.training.data.sounds import AugmentationSounds
from affectfusion.voice.spectrum import whisper_input
from affectfusion.voice.speech_encoder import STEP_S, encoder_steps

# The number of canonical components that are kept.
COMPONENTS = 4
# The ridge that is added to each side's covariance, as a share of its mean variance.
SPEECH_RIDGE = 0.5
LIPS_RIDGE = 0.15


def lips_in(path):
    """Return the times of the frames with a face, in seconds, and its `lip_shape` in them."""
    tracker, times_s, meshes = FaceTracker(), [], []
    for frame in Recording(path, sound=False):
        for face in list(tracker.update(frame.time_s, frame.rgb()).values())[:1]:
            times_s.append(frame.time_s)
            meshes.append(face.mesh)
    return np.array(times_s), lip_shape(np.array(meshes))


def examples(path, rng, sounds):
    """Yield a clip's (speech, lips) features by frame, as it is and in another room.

    Each is scaled to unit variance, so that every clip counts alike.
    """
    (times_s, lips), samples = lips_in(path), read_sound(path)
    for audio in (samples, simulate_room(samples, rng, sounds)):
        context = stack_speech_context(encoder_steps(whisper_input(audio)))
        speech = context.take(np.rint(times_s / STEP_S).astype(int), axis=0, mode="clip")
        sides = (high_pass(times_s, side) for side in (speech, lips))
        yield [(side / side.std()).astype(np.float32) for side in sides]


def whitening(values, ridge):
    """Return the matrix that whitens `values`, with a ridge as a share of their mean variance."""
    variances, axes = linalg.eigh(values.T @ values / len(values))
    return axes / np.sqrt(variances + ridge * variances.mean())


def main(corpora, grid):
    """Fit a regularised canonical correlation analysis (CCA) of speech and lips, and save it."""
    rng = np.random.default_rng(0)
    sounds = AugmentationSounds.from_folder(corpora / "sounds", ["*-5-*", "tchaikovsky*"])
    paths = [*sorted(corpora.glob("javanese/*.mp4")), *sorted(grid.glob("*.mpg"))[::3]]
    pairs = [pair for path in paths for pair in examples(path, rng, sounds)]
    speech, lips = map(np.vstack, zip(*pairs, strict=True))
    of_speech, of_lips = whitening(speech, SPEECH_RIDGE), whitening(lips, LIPS_RIDGE)
    left, correlations, right = linalg.svd(of_speech.T @ (speech.T @ lips / len(lips)) @ of_lips)
    print("Canonical correlations:", correlations[:COMPONENTS].round(2))
    weights = correlations[:COMPONENTS] ** 3
    model = SyncModel(
        of_speech @ left[:, :COMPONENTS], of_lips @ right[:COMPONENTS].T, weights / weights.sum()
    )
    np.savez(
        PERCEPTION / "lip_sync.npz", **{k: v.astype(np.float32) for k, v in model._asdict().items()}
    )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
