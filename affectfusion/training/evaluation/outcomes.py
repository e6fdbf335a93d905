"""What a model made of each clip."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.corpora.clip import Clip
from affectfusion.model.model import Model
from affectfusion.training.data.features import ClipFeatures

BRANCHES = ("fused", "face", "voice")


@dataclass(frozen=True)
class Outcome:
    """Probabilities over the study's labels, by branch or expert. One that abstained is missing."""

    clip: Clip
    fold: str
    probabilities: dict[str, Array]


def outcomes_of(
    model: Model, examples: Sequence[ClipFeatures], labels: list[str], fold: str = ""
) -> list[Outcome]:
    """As `score --per file` does: the mean over a clip's segments, weighted by duration."""
    columns = [labels.index(label) for label in model.labels]
    outcomes = []
    for example in examples:
        totals = np.zeros((len(BRANCHES) + len(model.experts), len(labels)))
        for segment in example.segments:
            confidences = model.confidences(segment.features, example.clip.columns)
            rows = np.vstack([model.fuse(confidences), confidences])
            totals[:, columns] += segment.share * np.nan_to_num(rows)
        names = [*BRANCHES, *model.experts]
        found = {
            name: row / row.sum() for name, row in zip(names, totals, strict=True) if row.any()
        }
        outcomes.append(Outcome(example.clip, fold, found))
    return outcomes
