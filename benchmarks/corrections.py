"""Measure what one correction does to an actor's other clips, on RAVDESS actors 9 to 24.

Each misread clip is corrected in turn, alone. So is one smile of each actor, to neutral.
"""

from collections import defaultdict

import numpy as np

import affectfusion
from affectfusion.corpora import read_corpora
from affectfusion.corpora.loading import load_segments
from affectfusion.personal.adaptation import AdaptationSettings, AdaptedModel
from affectfusion.personal.profile import Profile, Sample
from benchmarks.common import CORPORA, print_table, uar

BRANCHES = ("face and voice", "face alone", "voice alone")
model = affectfusion.load().model
needs = model.needs()


def labels_with(profile, clips):
    """Return the labels under a profile, (branches, clips), weighting segments by duration."""
    fit = AdaptedModel(model, profile, AdaptationSettings())
    sums = [
        sum(
            segment.duration_s
            * np.nan_to_num(fit.predict(features, {}, speaking=segment.speaking)[1])
            for segment, features in clip
        )
        for clip in clips
    ]
    return np.array(model.labels)[np.argmax(sums, axis=2)].T


def outcome(truth, before, after, index, label):
    """Measure the effect of correcting clip `index` to `label`.

    Returns whether the clip has that label now, how many other clips were misread in the same way,
    how many of those have it now, and the loss of UAR on the other emotions.
    """
    rest = np.arange(len(truth)) != index
    alike, others = rest & (truth == label) & (before == before[index]), rest & (truth != label)
    cost = uar(truth[others], before[others]) - uar(truth[others], after[others])
    return after[index] == label, alike.sum(), (after[alike] == label).sum(), cost


outcomes = defaultdict(list)
all_clips = [c for c in read_corpora(f"ravdess={CORPORA}/ravdess") if c.label != "calm"]
for actor in sorted({clip.speaker for clip in all_clips if int(clip.speaker) > 8}):
    actor_clips = [clip for clip in all_clips if clip.speaker == actor]
    truth, segments = (
        np.array([c.label for c in actor_clips]),
        [load_segments(c, needs) for c in actor_clips],
    )
    clips = [[(s, model.features(s)) for s in clip_segments] for clip_segments in segments]
    before = labels_with(Profile(), clips)
    smile = np.flatnonzero((before == "happiness").all(axis=0) & (truth == "happiness"))[:1]
    for index in [*np.flatnonzero(before[0] != truth), *smile]:
        label = "neutral" if index in smile else truth[index]
        best = max(segments[index], key=lambda segment: (segment.has("speech"), segment.duration_s))
        after = labels_with(
            Profile([Sample.from_segment(model, best, label, correction=True)]), clips
        )
        for branch, old, new in zip(BRANCHES, before, after, strict=True):
            if old[index] != label:
                kind = "a smile, to neutral" if index in smile else "a misread clip"
                outcomes[kind, branch].append(outcome(truth, old, new, index, label))
rows = []
for name, cases in sorted(outcomes.items()):
    taken, alike, moved, cost = np.array(cases, float).T
    followed = moved.sum() / alike.sum() if alike.any() else ""
    rows.append(
        (*name, len(cases), taken.mean(), followed, cost.mean(), cost.max(), (cost > 0.03).mean())
    )
header = ["corrected", "read from", "cases", "takes the label", "misread alike, and follow"]
print_table([*header, "mean cost in UAR", "worst", "share over 0.03"], rows)
