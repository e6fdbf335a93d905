"""What a model made of each clip."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.corpora.clip import Clip
from affectfusion.model.model import Model
from affectfusion.model.scales import Scale
from affectfusion.training.data.features import ClipFeatures


@dataclass(frozen=True)
class Outcome:
    """Probabilities over the study's labels, and each rating's value, by branch or expert. One that
    abstained is missing."""

    clip: Clip
    fold: str
    probabilities: dict[str, Array]
    ratings: dict[str, dict[str, float]] = field(default_factory=dict)


def outcomes_of(
    model: Model | None,
    examples: Sequence[ClipFeatures],
    labels: list[str],
    fold: str = "",
    scales: Mapping[str, Scale] | None = None,
) -> list[Outcome]:
    """As `score --per file` does: the mean over a clip's segments, weighted by duration."""
    return [
        Outcome(
            example.clip,
            fold,
            _probabilities(model, example, labels) if model else {},
            {name: _values(scale, example) for name, scale in (scales or {}).items()},
        )
        for example in examples
    ]


def _probabilities(model: Model, example: ClipFeatures, labels: list[str]) -> dict[str, Array]:
    columns = [labels.index(label) for label in model.labels]
    totals = np.zeros((len(model.result_names) + len(model.experts), len(labels)))
    for segment in example.segments:
        confidences = model.confidences(segment.features, example.clip.columns)
        rows = np.vstack([model.fuse(confidences), confidences])
        totals[:, columns] += segment.share * np.nan_to_num(rows)
    names = [*model.result_names, *model.experts]
    return {name: row / row.sum() for name, row in zip(names, totals, strict=True) if row.any()}


def _values(scale: Scale, example: ClipFeatures) -> dict[str, float]:
    names = [*scale.result_names, *scale.heads]
    totals, shares = np.zeros((2, len(names)))
    for segment in example.segments:
        alone = [scale({name: segment.features.get(name)})[0] for name in scale.heads]
        values = np.append(scale(segment.features), alone)
        totals += segment.share * np.nan_to_num(values)
        shares += segment.share * np.isfinite(values)
    return {name: float(totals[i] / shares[i]) for i, name in enumerate(names) if shares[i]}
