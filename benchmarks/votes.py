"""Stack CREMA-D's face-only and voice-only votes, and compare with raters who had both."""

import numpy as np
import pandas
from sklearn.model_selection import GroupKFold

from affectfusion.model.fitting_settings import FittingSettings
from affectfusion.training.fitting.stacking import fit_stacker
from benchmarks.common import CORPORA, print_table

table = pandas.read_csv(CORPORA / "crema-d/tabulatedVotes.csv", index_col=0)
# The first digit of a row's id: 1 for voice only, 2 for face only, 3 for both.
parts = [table[table.index // 100_000 == k].set_index("fileName").sort_index() for k in (1, 2, 3)]
voice, face, both = (p[list("ADFHNS")].div(p.numResponses, axis=0).to_numpy() for p in parts)
names = parts[0].index
truth = np.array(["ADFHNS".index(name[9]) for name in names])


def accuracy(shares):
    """Return the accuracy of (clips, classes) vote shares. Tied leaders split the credit."""
    leaders = np.isclose(shares, shares.max(axis=1, keepdims=True))
    return float((leaders[np.arange(len(truth)), truth] / leaders.sum(axis=1)).mean())


rows = [("voice votes", accuracy(voice)), ("face votes", accuracy(face))]
rows.append(("the crowd, seeing and hearing", accuracy(both)))
votes = np.stack([face, voice], axis=1)
for kind in ("sum", "product", "logistic", "forest"):
    fused = np.zeros_like(face)
    for train, test in GroupKFold(5).split(votes, groups=names.str[:4]):
        stacker = fit_stacker(
            kind, votes[train], truth[train], ["face", "voice"], FittingSettings()
        )
        fused[test] = stacker(votes[test])
    rows.append((f"stacker: {kind}", accuracy(fused)))
print_table([f"{len(truth)} clips, five folds by actor", "accuracy"], rows)
