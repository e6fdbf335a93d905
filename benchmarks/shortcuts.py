"""Measure the accuracy that the speed-ups cost, against detecting faces in every frame at 30 fps.

The shipped heads have seen these people, so only the difference means anything.
"""

import numpy as np

import affectfusion
from affectfusion.corpora import read_corpora
from benchmarks.common import CORPORA, print_table, uar

recognizer, clips = affectfusion.load(), read_corpora(CORPORA / "javanese/labels.csv")
quick = [recognizer.score(clip.path).overall for clip in clips]
afresh = {"face_search": {"max_search_interval_s": 0}}
slow = [recognizer.score(clip.path, fps=30, settings=afresh).overall for clip in clips]
truth = [clip.label for clip in clips]
rows = [
    (
        name,
        uar(truth, [row.label for row in predictions]),
        uar(truth, [row.face_label for row in predictions]),
    )
    for name, predictions in (("default", quick), ("every frame", slow))
]
print_table([f"{len(clips)} clips, UAR", "fused", "face"], rows)
print(f"Same label: {np.mean([a.label == b.label for a, b in zip(quick, slow, strict=True)]):.3f}")
