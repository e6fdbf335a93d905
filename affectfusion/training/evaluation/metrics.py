"""Metrics for classification: accuracy, UAR, macro F1, confusion and expected calibration error.

An abstention counts as a wrong answer, except in calibration, which leaves it out.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.metrics import confusion_matrix, f1_score

from affectfusion.core.arrays import Array
from affectfusion.core.branches import FUSED
from affectfusion.training.evaluation.bootstrap import bootstrap_totals, confidence_interval
from affectfusion.training.evaluation.outcomes import Outcome
from affectfusion.training.recall import unweighted_average_recall

# The number of equal-width bins of confidence in the expected calibration error.
_CALIBRATION_BINS = 10
# The most distinct values of a column by which the results are broken down.
_MAX_SUBGROUPS = 30
# The number of ranges into which a numeric column with more values than that is cut.
_NUMERIC_RANGES = 4
# The predicted class of a clip on which a branch or expert abstained.
_ABSTAINED = -1


def classification_metrics(
    outcomes: Sequence[Outcome],
    labels: list[str],
    branches: Sequence[str],
    experts: Sequence[str],
    seed: int,
) -> dict[str, Any]:
    """Compute the metrics of each result: the fused one, each branch's and each expert's.

    Parameters
    ----------
    outcomes
        The test clips, each with one of `labels`.
    labels
        The classes, in the order of the outcomes' probabilities.
    branches, experts
        The names of the branches and experts to measure, besides the fused prediction.
    seed
        Seeds the bootstrap.

    Returns
    -------
    dict
        These entries of metrics.json: "fused", one for each branch, "experts", "fusion_gain" (over
        the branch with the best UAR), "folds", and "by" (the subgroups of each column).
    """
    result_names = [FUSED, *branches]
    truth = np.array([labels.index(outcome.clip.label) for outcome in outcomes])
    predictions = {name: _top_predictions(outcomes, name) for name in [*result_names, *experts]}
    correct = {name: predicted == truth for name, (predicted, _) in predictions.items()}
    speakers = [outcome.clip.identity for outcome in outcomes]
    resampled = _bootstrap_scores(correct, truth, speakers, seed)
    metrics = {
        name: {
            **_accuracy_and_uar(correct[name], truth),
            "accuracy_interval": confidence_interval(resampled[name]["accuracy"]),
            "uar_interval": confidence_interval(resampled[name]["uar"]),
            **_f1_calibration_and_confusion(truth, predicted, confidence, len(labels)),
        }
        for name, (predicted, confidence) in predictions.items()
    }

    # All results have the same resamples, so the gain's interval is a paired bootstrap.
    best_branch = max(branches, key=lambda name: metrics[name]["uar"])
    gain: dict[str, Any] = {"over": best_branch}
    for score in ("accuracy", "uar"):
        gain[score] = metrics[FUSED][score] - metrics[best_branch][score]
        differences = resampled[FUSED][score] - resampled[best_branch][score]
        gain[f"{score}_interval"] = confidence_interval(differences)

    def by_subgroup(values: list[str]) -> dict[str, Any]:
        column, subgroups = np.array(values), {}
        # Sorting by length first puts "2" before "10".
        for value in sorted(set(values) - {""}, key=lambda value: (len(value), value)):
            mask = column == value
            scores = {
                name: _accuracy_and_uar(correct[name][mask], truth[mask]) for name in result_names
            }
            subgroups[value] = {"clips": int(mask.sum()), **scores}
        return subgroups

    return {
        **{name: metrics[name] for name in result_names},
        "experts": {name: metrics[name] for name in experts},
        "fusion_gain": gain,
        "folds": by_subgroup([outcome.fold for outcome in outcomes]),
        "by": {name: by_subgroup(values) for name, values in _subgroup_columns(outcomes).items()},
    }


def expected_calibration_error(
    correct: Array, confidence: Array
) -> tuple[float, list[dict[str, float]]]:
    """Compute the expected calibration error (ECE), and the bins of a reliability diagram.

    The ECE is the mean gap between a bin's accuracy and its confidence, weighted by its clips.

    Parameters
    ----------
    correct : (clips,) bool array
        Whether the predicted class was the true one.
    confidence : (clips,) array
        The probability of the predicted class.

    Returns
    -------
    ece
        From 0, which is perfectly calibrated, to 1.
    bins
        The mean "confidence", the "accuracy" and the number of "clips" of each bin that has any.

    References
    ----------
    Guo, Pleiss, Sun and Weinberger (2017), "On calibration of modern neural networks", ICML.
    """
    bin_of_clip = np.minimum((confidence * _CALIBRATION_BINS).astype(int), _CALIBRATION_BINS - 1)
    bins = [
        {
            "confidence": float(confidence[bin_of_clip == index].mean()),
            "accuracy": float(correct[bin_of_clip == index].mean()),
            "clips": int((bin_of_clip == index).sum()),
        }
        for index in np.unique(bin_of_clip)
    ]
    total_gap = sum(row["clips"] * abs(row["accuracy"] - row["confidence"]) for row in bins)
    return total_gap / len(correct), bins


def _top_predictions(outcomes: Sequence[Outcome], name: str) -> tuple[Array, Array]:
    """Return the named result's top class and its probability per clip, or `_ABSTAINED` and 0."""
    rows = [outcome.probabilities.get(name) for outcome in outcomes]
    return (
        np.array([_ABSTAINED if row is None else row.argmax() for row in rows]),
        np.array([0.0 if row is None else row.max() for row in rows]),
    )


def _accuracy_and_uar(correct: Array, truth: Array) -> dict[str, Any]:
    return {"accuracy": float(correct.mean()), "uar": unweighted_average_recall(correct, truth)}


def _f1_calibration_and_confusion(
    truth: Array, predicted: Array, confidence: Array, class_count: int
) -> dict[str, Any]:
    """Compute macro F1, coverage (the share of clips answered), calibration and confusion."""
    answered = predicted != _ABSTAINED
    ece: float | None = None
    bins: list[dict[str, float]] = []
    if answered.any():
        ece, bins = expected_calibration_error((predicted == truth)[answered], confidence[answered])
    macro_f1 = f1_score(truth, predicted, labels=np.unique(truth), average="macro", zero_division=0)
    # Rows are true labels. The last column counts abstentions, whose row is empty and is dropped.
    confusion = confusion_matrix(truth, predicted, labels=[*range(class_count), _ABSTAINED])[:-1]
    return {
        "macro_f1": float(macro_f1),
        "coverage": float(answered.mean()),
        "ece": ece,
        "reliability": bins,
        "confusion": confusion.tolist(),
    }


def _bootstrap_scores(
    correct: dict[str, Array], truth: Array, speakers: list[str], seed: int
) -> dict[str, dict[str, Array]]:
    """Compute each result's "accuracy" and "uar" on the same resamples of the speakers."""
    speaker_names, speaker_of_clip = np.unique(speakers, return_inverse=True)
    # For each speaker and class: the number of clips, and then each result's correct answers.
    counts = np.zeros((len(speaker_names), truth.max() + 1, 1 + len(correct)))
    clip_counts = np.column_stack([np.ones(len(truth)), *correct.values()])
    np.add.at(counts, (speaker_of_clip, truth), clip_counts)
    totals = bootstrap_totals(counts.reshape(len(speaker_names), -1), seed)
    totals = totals.reshape(-1, *counts.shape[1:])
    class_sizes, hits = totals[..., :1], totals[..., 1:]
    accuracy = hits.sum(axis=1) / class_sizes.sum(axis=1)
    # A resample may lack a class, which then does not count in its UAR.
    recalls = hits / np.maximum(class_sizes, 1)
    uar = recalls.sum(axis=1) / np.maximum((class_sizes > 0).sum(axis=1), 1)
    return {
        name: {"accuracy": accuracy[:, index], "uar": uar[:, index]}
        for index, name in enumerate(correct)
    }


def _subgroup_columns(outcomes: Sequence[Outcome]) -> dict[str, list[str]]:
    """Collect the columns that divide the clips into a few subgroups, with each clip's value."""
    columns: dict[str, list[str]] = defaultdict(lambda: [""] * len(outcomes))
    for index, outcome in enumerate(outcomes):
        for name, value in {**outcome.clip.columns, "corpus": outcome.clip.corpus}.items():
            columns[name][index] = value
    columns.pop("fold", None)
    binned = {name: _bin_numbers(values) for name, values in columns.items()}
    return {
        name: values for name, values in binned.items() if 1 < len(set(values)) <= _MAX_SUBGROUPS
    }


def _bin_numbers(values: list[str]) -> list[str]:
    """Bin a numeric column with too many values for subgroups: an age "23" becomes "18 to 31".

    Any other column is returned as it is.
    """
    distinct = set(values) - {""}
    is_numeric = all(value.replace(".", "", 1).isdecimal() for value in distinct)
    if len(distinct) <= _MAX_SUBGROUPS or not is_numeric:
        return values
    ranges = {}
    for members in np.array_split(sorted(distinct, key=float), _NUMERIC_RANGES):
        ranges.update(dict.fromkeys(members, f"{members[0]} to {members[-1]}"))
    return [ranges.get(value, "") for value in values]
