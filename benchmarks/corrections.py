"""What one correction does to an actor's other clips, on RAVDESS actors 9 to 24.

Each misread clip is corrected in turn, alone. So is one smile of each actor, to neutral.
"""

from collections import defaultdict

import numpy as np

import affectfusion
from affectfusion.corpora import read_corpora
from affectfusion.corpora.loading import load_segments
from affectfusion.personal.fit import Fit, FitSettings
from affectfusion.personal.profile import Profile, Sample
from benchmarks.common import CORPORA, print_table, uar

BRANCHES = ("face and voice", "face alone", "voice alone")
model = affectfusion.load().model
needs = model.needs()


def labels_with(profile, clips):
    """For each clip, the label of each branch, from its segments' lengths and features."""
    fit = Fit(model, profile, FitSettings())
    sums = [sum(s * np.nan_to_num(fit.read(own, {})[1]) for s, own in clip) for clip in clips]
    return np.array(model.labels)[np.argmax(sums, axis=2)].T


def outcome(truth, before, after, index, label):
    """Whether the clip has the label now; of the others that were misread alike, how many there
    are and how many have it; and what the other emotions lost."""
    rest = np.arange(len(truth)) != index
    alike, others = rest & (truth == label) & (before == before[index]), rest & (truth != label)
    cost = uar(truth[others], before[others]) - uar(truth[others], after[others])
    return after[index] == label, alike.sum(), (after[alike] == label).sum(), cost


found = defaultdict(list)
every = [c for c in read_corpora(f"ravdess={CORPORA}/ravdess") if c.label != "calm"]
for actor in sorted({clip.speaker for clip in every if int(clip.speaker) > 8}):
    own = [clip for clip in every if clip.speaker == actor]
    truth, segments = np.array([c.label for c in own]), [load_segments(c, needs) for c in own]
    clips = [[(s.duration_s, model.features(s)) for s in one] for one in segments]
    before = labels_with(Profile(), clips)
    smile = np.flatnonzero((before == "happiness").all(axis=0) & (truth == "happiness"))[:1]
    for index in [*np.flatnonzero(before[0] != truth), *smile]:
        label = "neutral" if index in smile else truth[index]
        best = max(segments[index], key=lambda one: (one.has("speech"), one.duration_s))
        after = labels_with(Profile([Sample.of(model, best, label, correction=True)]), clips)
        for branch, old, new in zip(BRANCHES, before, after, strict=True):
            if old[index] != label:
                kind = "a smile, to neutral" if index in smile else "a misread clip"
                found[kind, branch].append(outcome(truth, old, new, index, label))
rows = []
for name, own in sorted(found.items()):
    taken, alike, moved, cost = np.array(own, float).T
    followed = moved.sum() / alike.sum() if alike.any() else ""
    rows.append(
        (*name, len(own), taken.mean(), followed, cost.mean(), cost.max(), (cost > 0.03).mean())
    )
header = ["corrected", "read from", "cases", "takes the label", "misread alike, and follow"]
print_table([*header, "mean cost in UAR", "worst", "share over 0.03"], rows)
