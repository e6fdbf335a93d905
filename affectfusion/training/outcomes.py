"""What a model made of each clip."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from affectfusion.arrays import Array
from affectfusion.corpora.clip import Clip
from affectfusion.model import Model
from affectfusion.training.dataset import Example

BRANCHES = ("fused", "face", "voice")


@dataclass(frozen=True)
class Outcome:
    """Probabilities over the study's labels, by branch or expert. One that abstained is missing."""

    clip: Clip
    fold: str
    probabilities: dict[str, Array]


def outcomes_of(
    model: Model, examples: Sequence[Example], labels: list[str], fold: str = ""
) -> list[Outcome]:
    """As `score --per file` does: the mean over a clip's segments, weighted by duration."""
    columns = [labels.index(label) for label in model.labels]
    outcomes = []
    for example in examples:
        totals = np.zeros((len(BRANCHES) + len(model.members), len(labels)))
        for piece in example.pieces:
            confidences = model.confidences(piece.features, example.clip.columns)
            rows = np.vstack([model.fuse(confidences), confidences])
            totals[:, columns] += piece.share * np.nan_to_num(rows)
        names = [*BRANCHES, *model.members]
        found = {
            name: row / row.sum() for name, row in zip(names, totals, strict=True) if row.any()
        }
        outcomes.append(Outcome(example.clip, fold, found))
    return outcomes
