"""Measure the voice branch on CREMA-D's test actors, under simulated recording conditions."""

import numpy as np
from scipy import signal

import affectfusion
from affectfusion.corpora import read_corpora
from affectfusion.media.events import Sound
from affectfusion.media.recording import read_sound
from affectfusion.results.merging import merge_predictions
from affectfusion.scoring.scorer import Scorer
from benchmarks.common import CORPORA, print_table, uar

rng = np.random.default_rng(0)
TELEPHONE = signal.butter(6, (300, 3400), "bandpass", fs=16_000, output="sos")
CONDITIONS = {
    "clean": lambda x: x,
    "20 dB quieter, 16-bit": lambda x: np.round(x * 3276.8) / 32_768,
    "8 kHz telephone band": lambda x: signal.resample_poly(signal.sosfilt(TELEPHONE, x)[::2], 2, 1),
    "white noise at 20 dB SNR": lambda x: x + rng.normal(0, x.std() / 10, len(x)),
    "3 s of silence each side": lambda x: np.pad(x, 48_000),
}

recognizer = affectfusion.load()
clips = [
    c for c in read_corpora(f"crema-d={CORPORA}/crema-d/audio") if c.columns["split"] == "test"
]
sounds = [read_sound(clip.path) for clip in clips]


def label_of(samples):
    """Return the voice branch's label for 16 kHz samples."""
    scorer = Scorer(recognizer.task(only="voice"), "")
    candidates = scorer.make_segmenter().run_online([Sound(0.0, samples.astype(np.float32))])
    return merge_predictions([scorer.score_final(candidate)[0] for candidate in candidates]).label


labels_by_condition = {
    name: [label_of(change(x)) for x in sounds] for name, change in CONDITIONS.items()
}
truth = [clip.label for clip in clips]
rows = [
    (
        name,
        uar(truth, labels),
        float(np.mean(np.array(labels) == np.array(labels_by_condition["clean"]))),
    )
    for name, labels in labels_by_condition.items()
]
print_table([f"{len(clips)} clips", "UAR", "same label as clean"], rows)
