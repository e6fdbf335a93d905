"""Profiles on RAVDESS: calibrate each actor on statement 01, and test on statement 02."""

from collections import defaultdict

import affectfusion
from affectfusion.corpora import read_corpora
from affectfusion.fusion.profile import Profile, Sample
from affectfusion.parallel import Workers
from affectfusion.scoring.merging import merge
from affectfusion.scoring.scorer import Scorer
from affectfusion.training.cache import Cache
from affectfusion.training.study import readable
from benchmarks.common import CORPORA, print_table, uar

recognizer, cache = affectfusion.load(), Cache([], Workers())
model = recognizer.model
clips, _ = readable(
    [c for c in read_corpora(f"ravdess={CORPORA}/ravdess") if c.label != "calm"], cache
)
truth, found = [], defaultdict(list)
for actor in sorted({clip.speaker for clip in clips}):
    own = [clip for clip in clips if clip.speaker == actor]
    # The first repetition at each intensity; neutral has one intensity, so both repetitions.
    lessons = [
        clip
        for clip in own
        if clip.columns["statement"] == "01"
        and (clip.label == "neutral" or clip.path.name[15:17] == "01")
    ]
    samples = [Sample.of(model, s, clip.label) for clip in lessons for s in cache.segments(clip)]
    profiles = {
        "no profile": None,
        "two neutral clips": Profile(model.identity, [s for s in samples if s.label == "neutral"]),
        "two labelled clips of each emotion": Profile(model.identity, samples),
    }
    for clip in own:
        if clip.columns["statement"] == "02":
            truth.append(clip.label)
            for name, profile in profiles.items():
                scorer = Scorer(model, recognizer.options(), "", profile)
                found[name].append(merge([scorer.final(s)[0] for s in cache.segments(clip)]))
branches = ("label", "face_label", "voice_label")
rows = [
    (name, *(uar(truth, [getattr(one, branch) for one in own]) for branch in branches))
    for name, own in found.items()
]
print_table([f"{len(truth)} clips, UAR", "fused", "face", "voice"], rows)
