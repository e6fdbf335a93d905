"""Measure how often a face that reads as happiness still does when fused with a calm voice.

The faces are RAVDESS's and the voices Common Voice's.
"""

import itertools
import tempfile
from pathlib import Path

import numpy as np
from scipy.io import wavfile

import affectfusion
from affectfusion.media.events import SAMPLE_RATE
from affectfusion.media.recording import read_sound
from benchmarks.common import CORPORA, print_table

recognizer = affectfusion.load()
calm = (
    read_sound(path)[round(row.start * SAMPLE_RATE) : round(row.end * SAMPLE_RATE)]
    for path in sorted(CORPORA.glob("common-voice/*.opus"))
    for row in recognizer.score(path)
    if row.label == "neutral"
)
voices = itertools.cycle(list(calm))
rows = []
with tempfile.TemporaryDirectory() as folder:
    sound, whole = Path(folder, "calm.wav"), Path(folder, "whole.csv")
    # The voice is named as the face's, since these lips do not move with it.
    whole.write_text("start,end,speaker\n0,60,1\n")
    for name, pattern in (("acted happiness", "01-01-03-*"), ("acted calm", "01-01-02-02-*")):
        fused = []
        for clip in sorted(CORPORA.glob(f"ravdess/*/{pattern}.mp4")):
            (face, *_) = recognizer.score(clip, only="face", per="file")
            if face.label == "happiness":
                voice = next(voices)
                loudest = np.convolve(np.abs(voice), np.ones(400))[::400].argmax() * 400
                start = max(loudest - SAMPLE_RATE, 0)
                wavfile.write(sound, SAMPLE_RATE, voice[start:][: round(face.end * SAMPLE_RATE)])
                (row, *_) = recognizer.score(clip, audio=sound, segments=whole)
                if row.voice_label == "neutral":
                    fused.append(row.label == "happiness")
        rows.append((name, len(fused), float(np.mean(fused))))
print_table(["RAVDESS faces", "clips", "still happiness"], rows)
