"""Measure what profiles gain on RAVDESS: calibrate on statement 01, and test on statement 02.

A folder as argument adds the profiles in it that another release made from the same clips, named as
the actors are: 01.profile, ...
"""

import sys
from collections import defaultdict
from pathlib import Path

import affectfusion
from affectfusion.corpora import read_corpora
from affectfusion.corpora.loading import load_candidates, load_segments
from affectfusion.personal.profile import Profile, Sample
from affectfusion.results.merging import merge_predictions
from affectfusion.scoring.options import Options
from affectfusion.scoring.scorer import Scorer
from affectfusion.scoring.settings import Settings
from affectfusion.scoring.task import Task
from benchmarks.common import CORPORA, print_table, uar

recognizer = affectfusion.load()
model, needs = recognizer.model, recognizer.model.needs()
clips = [c for c in read_corpora(f"ravdess={CORPORA}/ravdess") if c.label != "calm"]
truth, predictions = [], defaultdict(list)
for actor in sorted({clip.speaker for clip in clips}):
    actor_clips = [clip for clip in clips if clip.speaker == actor]
    # The first repetition at each intensity; neutral has one intensity, so both repetitions.
    calibration_clips = [
        clip
        for clip in actor_clips
        if clip.columns["statement"] == "01"
        and (clip.label == "neutral" or clip.path.name[15:17] == "01")
    ]
    samples = [
        Sample.from_segment(model, s, clip.label)
        for clip in calibration_clips
        for s in load_segments(clip, needs)
    ]
    profiles = {
        "no profile": None,
        "two neutral clips": Profile([s for s in samples if s.label == "neutral"]),
        "two labelled clips of each emotion": Profile(samples),
    }
    for folder in sys.argv[1:]:
        profiles[folder] = Profile.read(Path(folder, f"{actor:0>2}.profile")).for_model(model)
    for clip in actor_clips:
        if clip.columns["statement"] == "02":
            truth.append(clip.label)
            candidates = load_candidates(clip, needs)
            for name, profile in profiles.items():
                scorer = Scorer(Task(model, Options(), profile, settings=Settings()), "")
                clip_rows = [scorer.score_final(candidate)[0] for candidate in candidates]
                predictions[name].append(merge_predictions(clip_rows))
branches = ("label", "face_label", "voice_label")
rows = [
    (name, *(uar(truth, [getattr(row, branch) for row in profile_rows]) for branch in branches))
    for name, profile_rows in predictions.items()
]
print_table([f"{len(truth)} clips, UAR", "fused", "face", "voice"], rows)
