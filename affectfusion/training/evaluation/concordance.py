"""Metrics for continuous ratings: concordance correlation (CCC), Pearson's r and the MAE.

A clip on which a branch or expert abstained counts only in its coverage.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.branches import FUSED
from affectfusion.training.evaluation.bootstrap import bootstrap_totals, confidence_interval
from affectfusion.training.evaluation.outcomes import Outcome

# A variance that is at most this share of the mean squares is taken for rounding error.
_VARIANCE_TOLERANCE = 1e-12


def rating_metrics(
    name: str,
    outcomes: Sequence[Outcome],
    branches: Sequence[str],
    experts: Sequence[str],
    seed: int,
) -> dict[str, Any]:
    """Measure one rating's predictions.

    Parameters
    ----------
    name
        The rating.
    outcomes
        The test clips. Those without this rating are ignored.
    branches, experts
        The names of the branches and experts to measure, besides the fused prediction.
    seed
        Seeds the bootstrap.

    Returns
    -------
    dict
        The entry `ratings.<name>` of metrics.json.
    """
    rated = [outcome for outcome in outcomes if name in outcome.clip.ratings]
    truth = np.array([outcome.clip.ratings[name] for outcome in rated])
    speakers = [outcome.clip.identity for outcome in rated]

    def measure(result: str) -> dict[str, Any]:
        predicted = np.array([outcome.ratings[name].get(result, np.nan) for outcome in rated])
        return agreement(truth, predicted, speakers, seed)

    return {
        "clips": len(rated),
        **{result: measure(result) for result in (FUSED, *branches)},
        "experts": {expert: measure(expert) for expert in experts},
    }


def agreement(truth: Array, predicted: Array, speakers: Sequence[str], seed: int) -> dict[str, Any]:
    """Compute the CCC, Pearson's r and the mean absolute error, with bootstrap intervals.

    The concordance correlation coefficient of true values x and predictions y is::

        CCC = 2 cov(x, y) / (var(x) + var(y) + (mean(x) - mean(y)) ** 2)

    Parameters
    ----------
    truth, predicted : (clips,) arrays
        A prediction is NaN where the model abstained.
    speakers
        Each clip's speaker, who is the unit of resampling.
    seed
        Seeds the bootstrap.

    Returns
    -------
    dict
        "coverage", which is the share of clips with a prediction; and "ccc", "pearson" and "mae",
        each with its "_interval". Any that is undefined is None.

    References
    ----------
    Lin (1989), "A concordance correlation coefficient to evaluate reproducibility", Biometrics 45.
    """
    answered = np.isfinite(predicted)
    moments = [np.ones_like(truth), truth, predicted, truth**2, predicted**2, truth * predicted]
    terms = np.column_stack([*moments, np.abs(truth - predicted)])[answered]
    speaker_names, speaker_of_clip = np.unique(np.array(speakers)[answered], return_inverse=True)
    speaker_sums = np.zeros((len(speaker_names), terms.shape[1]))
    np.add.at(speaker_sums, speaker_of_clip, terms)
    resampled = _metrics_from_sums(bootstrap_totals(speaker_sums, seed).T)
    metrics: dict[str, Any] = {"coverage": float(answered.mean())}
    for name, value in _metrics_from_sums(speaker_sums.sum(axis=0)).items():
        metrics[name] = float(value) if np.isfinite(value) else None
        metrics[f"{name}_interval"] = confidence_interval(resampled[name])
    return metrics


def _metrics_from_sums(sums: Array) -> dict[str, Array]:
    """Compute the metrics from the sums of 1, x, y, x², y², xy and |x - y|, along the first axis.

    Pearson's r is 0 where x or y is constant.
    """
    clip_count = sums[0]
    with np.errstate(invalid="ignore", divide="ignore"):
        _, mean_x, mean_y, mean_xx, mean_yy, mean_xy, mae = sums / clip_count
        covariance = mean_xy - mean_x * mean_y
        variances = np.maximum([mean_xx - mean_x**2, mean_yy - mean_y**2], 0)
        is_constant = variances.min(axis=0) <= _VARIANCE_TOLERANCE * (mean_xx + mean_yy)
        pearson = np.where(is_constant, 0.0, covariance / np.sqrt(variances.prod(axis=0)))
        ccc = 2 * covariance / (variances.sum(axis=0) + (mean_x - mean_y) ** 2)
    return {"ccc": ccc, "pearson": pearson, "mae": mae}
