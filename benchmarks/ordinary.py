"""Measure the default model on speech that nobody acted, and on sounds that are not speech."""

from collections import Counter

import affectfusion
from benchmarks.common import CORPORA, print_table

recognizer = affectfusion.load()
rows = []
for corpus in ("common-voice", "ami"):
    seconds = Counter()
    for row in recognizer.score(CORPORA / corpus):
        if row.label:
            seconds[row.label] += row.end - row.start
    shares = [seconds[label] / seconds.total() for label in recognizer.labels]
    rows.append((corpus, round(seconds.total()), *shares))
print_table(["share of labelled time", "seconds", *recognizer.labels], rows)

screams = sorted(CORPORA.glob("ravdess/*/01-01-06-02-*-?[02468].mp4"))
voiced_count = sum(
    any(row.voice for row in recognizer.score(clip, only="voice")) for clip in screams
)
print(f"Women's strong fear in RAVDESS: {voiced_count} of {len(screams)} clips get a voice.")
labelled = [row.file for row in recognizer.score(CORPORA / "sounds") if row.label]
babies = sum("baby-cry" in file for file in labelled)
print(f"Sounds with a label: {babies} rows of crying babies, and {len(labelled) - babies} others.")
