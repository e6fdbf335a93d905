"""A model's predictions for whole test clips, from which the metrics are computed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.branches import FUSED
from affectfusion.corpora.clip import Clip
from affectfusion.model.model import Model
from affectfusion.model.scales import Scale
from affectfusion.training.data.features import ClipFeatures


@dataclass(frozen=True)
class Outcome:
    """The predictions for one test clip.

    A result is "fused", or the name of a branch or an expert. One that abstained has no entry.

    Attributes
    ----------
    clip
        The clip, with its true label and ratings.
    fold
        The name of the fold in which it was tested. It is empty without cross-validation.
    probabilities
        By result, an array with one entry for each of the evaluation's labels.
    ratings
        The predicted values, by rating and then by result.
    """

    clip: Clip
    fold: str
    probabilities: dict[str, Array]
    ratings: dict[str, dict[str, float]] = field(default_factory=dict)


def predict_clips(
    model: Model | None,
    examples: Sequence[ClipFeatures],
    labels: list[str],
    fold: str = "",
    scales: Mapping[str, Scale] | None = None,
) -> list[Outcome]:
    """Predict each clip as `score --per file` does: by its segments' mean, weighted by duration.

    Parameters
    ----------
    model
        The model that classifies, or None if only ratings are evaluated.
    examples
        The test clips' features.
    labels
        The evaluation's labels, which include all of the model's.
    fold
        The name of the fold that is being tested.
    scales
        The scales to predict, by rating.
    """
    return [
        Outcome(
            example.clip,
            fold,
            _probabilities(model, example, labels) if model else {},
            {name: _scale_values(scale, example) for name, scale in (scales or {}).items()},
        )
        for example in examples
    ]


def _probabilities(model: Model, example: ClipFeatures, labels: list[str]) -> dict[str, Array]:
    """Average each result's probabilities over the segments on which it did not abstain."""
    columns = [labels.index(label) for label in model.labels]
    totals = np.zeros((len(model.result_names) + len(model.experts), len(labels)))
    for segment in example.segments:
        confidences = model.confidences(segment.features, example.clip.columns)
        rows = np.vstack([model.fuse(confidences, speaking=segment.speaking), confidences])
        totals[:, columns] += segment.share * np.nan_to_num(rows)
    names = [*model.result_names, *model.experts]
    return {name: row / row.sum() for name, row in zip(names, totals, strict=True) if row.any()}


def _scale_values(scale: Scale, example: ClipFeatures) -> dict[str, float]:
    """Average each result's value over the segments on which it did not abstain."""
    names = [*scale.result_names, *scale.heads]
    fused = names.index(FUSED)
    totals, shares = np.zeros((2, len(names)))
    for segment in example.segments:
        # An expert's value is the fused one when the scale is given that expert's features alone.
        by_expert = [scale({name: segment.features.get(name)})[fused] for name in scale.heads]
        values = np.append(scale(segment.features), by_expert)
        totals += segment.share * np.nan_to_num(values)
        shares += segment.share * np.isfinite(values)
    return {name: float(totals[i] / shares[i]) for i, name in enumerate(names) if shares[i]}
