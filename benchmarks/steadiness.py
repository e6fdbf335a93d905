"""Measure on EMOVO whether labels change with where a clip is cut, or with music behind it."""

import tempfile
from pathlib import Path

import numpy as np
from scipy.io import wavfile

import affectfusion
from affectfusion.corpora import read_corpora
from affectfusion.media.events import SAMPLE_RATE
from affectfusion.media.recording import read_sound
from benchmarks.common import CORPORA, print_table

# How much is cut off a clip, in samples.
TRIM = round(0.3 * SAMPLE_RATE)
MUSIC = read_sound(CORPORA / "sounds/music/tchaikovsky.opus")
rng = np.random.default_rng(0)


def with_music(speech):
    """Add a random stretch of music, 15 dB below the speech."""
    music = MUSIC[rng.integers(len(MUSIC) - len(speech)) :][: len(speech)]
    return speech + music * speech.std() / music.std() * 10 ** (-15 / 20)


CHANGES = {
    "0.3 s off the start": lambda speech: speech[TRIM:],
    "0.3 s off the end": lambda speech: speech[:-TRIM],
    "music 15 dB below": with_music,
}
recognizer = affectfusion.load()
clips = [read_sound(clip.path) for clip in read_corpora(CORPORA / "emovo/labels.csv")]

with tempfile.TemporaryDirectory() as folder:

    def score(samples, **options):
        wavfile.write(path := Path(folder, "clip.wav"), SAMPLE_RATE, samples.astype(np.float32))
        return recognizer.score(path, **options)

    plain = np.array([score(clip).label for clip in clips])
    rows = [
        (name, float(np.mean(plain == [score(change(clip)).label for clip in clips])))
        for name, change in CHANGES.items()
    ]
    print_table([f"{len(clips)} clips", "same label"], rows)

    moves = []
    for clip in clips[::4]:
        whole, steps = (
            score(clip, **options).overall.probabilities for options in ({}, {"every": 0.5})
        )
        moves += [abs(whole[label] - steps[label]) for label in whole]
    print(f"With --every 0.5, a mean probability moves by at most {max(moves):.3f}.")
