"""Make weights/perception's speech check, and count its mistakes by cross-validation.

Needs the `train` extra: python -m tools.train_speech_check CORPORA_FOLDER
"""

import sys
import zlib
from pathlib import Path
from unittest import mock

import numpy as np
from scipy import signal
from sklearn.linear_model import LogisticRegression

from affectfusion.core.shipped import PERCEPTION
from affectfusion.corpora import read_corpora
from affectfusion.media.events import SAMPLE_RATE
from affectfusion.media.recording import Recording, read_sound
from affectfusion.segments.segmenter import Segmenter
from affectfusion.training.data.augment import simulate_room
from affectfusion.training.data.sounds import AugmentationSounds, load_samples
from affectfusion.training.networks.export import export
from affectfusion.training.networks.voice import VoiceNetwork
from affectfusion.voice import speech_check

# The number of excerpts drawn of speech, and also of other sounds.
EXAMPLES = 4000
# The number of cross-validation folds.
FOLDS = 5
# The threshold passes this share of held-out excerpts of speech.
PASSED = 0.98


def random_excerpt(samples, rng, sounds, speeds):
    """Cut up to a few seconds around a loud moment, at another speed and mostly in another room."""
    level = np.abs(samples[: len(samples) // 160 * 160]).reshape(-1, 160).mean(axis=1)
    middle = 160 * rng.choice(np.flatnonzero(level >= rng.uniform(0.1, 0.7) * level.max()))
    speed = np.exp(rng.uniform(*np.log(speeds)))
    length = int(speed * SAMPLE_RATE * np.exp(rng.uniform(np.log(0.35), np.log(3))))
    start = max(middle - int(rng.uniform(0.2, 0.8) * length), 0)
    part = signal.resample_poly(
        np.trim_zeros(samples[start : start + length]), 20, round(20 * speed)
    )
    part = np.pad(part, (0, max(SAMPLE_RATE // 4 - len(part), 0)))
    return simulate_room(part, rng, sounds) if rng.random() < 0.7 else part


def tones(rng):
    """Synthesise 3 s of beeps, ringing or hum."""
    time_s = np.arange(3 * SAMPLE_RATE) / SAMPLE_RATE
    glide = np.exp(rng.choice([0, 0, 0.3]) * np.sin(rng.uniform(1, 20) * time_s))
    phase = 2 * np.pi * np.cumsum(glide) * np.exp(rng.uniform(4, 7.5)) / SAMPLE_RATE
    tone = sum(rng.random() * np.sin(k * phase) / k for k in range(1, rng.integers(2, 6)))
    return tone * (np.sin(rng.uniform(2, 30) * time_s) > rng.uniform(-1.3, 0.5))


def examples(corpora):
    """Return the excerpts' features, whether each is speech, and its cross-validation fold."""
    rng = np.random.default_rng(0)
    sounds = AugmentationSounds.from_folder(
        corpora / "sounds", ["*-5-*", "tchaikovsky*", "baby-cry*"]
    )
    # No recorded sound is anything's background, or it would cross the folds.
    rooms = AugmentationSounds(sounds.rooms)
    tables = [
        f"{name}={corpora / name}/labels.csv" for name in ("javanese", "librispeech", "speechocean")
    ]
    clips = read_corpora([f"crema-d={corpora}/crema-d", f"emodb={corpora}/emodb", *tables])
    clips = [clip for clip in clips if clip.columns.get("split") != "test"]
    pools = [
        [clip for clip in clips if clip.corpus == name]
        for name in sorted({c.corpus for c in clips})
    ]
    # Silero is least sure of raised voices, so those are drawn more often, and sped up more.
    raised = [clip for clip in clips if clip.path.stem[-6:] in ("ANG_HI", "FEA_HI", "HAP_HI")]
    pools += [raised, [clip for clip in clips if clip.label in ("anger", "fear")]]
    vocal = [path for path in sounds.noise if path.name.startswith(("person", "dog"))]
    rows = []
    for _ in range(EXAMPLES):
        pool = pools[rng.integers(len(pools))]
        clip = pool[rng.integers(len(pool))]
        speeds = (0.9, 1.7) if clip.label in ("anger", "fear", "happiness") else (0.85, 1.2)
        if (speech := read_sound(clip.path)).any():
            excerpt = random_excerpt(speech, rng, rooms, speeds)
            rows.append((speech_check.speech_check_features(excerpt), True, fold_of(clip.identity)))
        paths = (sounds.noise, vocal, sounds.music, ())[rng.choice(4, p=[0.45, 0.35, 0.15, 0.05])]
        path = paths[rng.integers(len(paths))] if paths else None
        excerpt = random_excerpt(
            load_samples(path) if path else tones(rng), rng, rooms, (0.65, 1.5)
        )
        rows.append(
            (speech_check.speech_check_features(excerpt), False, fold_of(path.name) if path else -1)
        )
    return map(np.array, zip(*rows, strict=True))


def fold_of(name):
    """Assign a speaker or file to a fold by a hash of its name."""
    return zlib.crc32(name.encode()) % FOLDS


def fit_classifier(table, is_speech):
    """Fit a logistic regression, and return its weights for raw features with the bias last."""
    mean, spread = table.mean(axis=0), table.std(axis=0)
    model = LogisticRegression(C=0.01, max_iter=300).fit((table - mean) / spread, is_speech)
    slopes = model.coef_[0] / spread
    return np.append(slopes, model.intercept_ - mean @ slopes).astype(np.float32)


def main(corpora):
    """Export the speech encoder, fit the speech classifier, and print its held-out false alarms."""
    network = VoiceNetwork("openai/whisper-tiny", [2], AugmentationSounds())
    (PERCEPTION / "speech_encoder.onnx").write_bytes(export(network))
    table, is_speech, folds = examples(corpora)
    fold_weights = np.array(
        [fit_classifier(table[folds != k], is_speech[folds != k]) for k in range(FOLDS)]
    )
    held_out = (table * fold_weights[folds, :-1]).sum(axis=1) + fold_weights[folds, -1]
    shift = np.eye(fold_weights.shape[1], dtype=np.float32)[-1] * np.quantile(
        held_out[is_speech], 1 - PASSED
    )
    np.save(PERCEPTION / "speech_check.npy", fit_classifier(table, is_speech) - shift)

    labelled = []
    for path in sorted(
        path for kind in ("noise", "music") for path in corpora.glob(f"sounds/{kind}/*")
    ):
        with mock.patch.object(
            speech_check, "_weights", lambda p=path: fold_weights[fold_of(p.name)] - shift
        ):
            labelled += [
                path.stem for segment in Segmenter([]).run(Recording(path)) if segment.has("speech")
            ]
    others = [name for name in labelled if not name.startswith("baby-cry")]
    print(
        f"Rows taken for speech: {len(labelled) - len(others)} of babies, and {len(others)} others:"
    )
    print(*others)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
