"""The figures of an evaluation. An abstention counts as wrong."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.metrics import confusion_matrix, f1_score

from affectfusion.core.arrays import Array
from affectfusion.core.branches import FUSED
from affectfusion.training.evaluation.outcomes import Outcome

# Drawing anew from fewer speakers shows next to nothing of how new ones would differ.
FEWEST_SPEAKERS = 5
_RESAMPLES = 2000
_BINS = 10
_MOST_VALUES = 30
_ABSTAINED = -1


def figures(
    outcomes: Sequence[Outcome],
    labels: list[str],
    branches: Sequence[str],
    experts: Sequence[str],
    seed: int,
) -> dict[str, Any]:
    """Everything measured, as metrics.json holds it."""
    results = [FUSED, *branches]
    truth = np.array([labels.index(outcome.clip.label) for outcome in outcomes])
    guesses = {name: _guesses(outcomes, name) for name in [*results, *experts]}
    hits = {name: guessed == truth for name, (guessed, _) in guesses.items()}
    resampled = _resampled(hits, truth, [outcome.clip.identity for outcome in outcomes], seed)
    each = {
        name: {
            **_scores(hits[name], truth),
            "accuracy_interval": interval(resampled[name][0]),
            "uar_interval": interval(resampled[name][1]),
            **_details(truth, guessed, confidence, len(labels)),
        }
        for name, (guessed, confidence) in guesses.items()
    }
    better = max(branches, key=lambda name: each[name]["uar"])
    gain: dict[str, Any] = {"over": better}
    for row, measure in enumerate(("accuracy", "uar")):
        gain[measure] = each[FUSED][measure] - each[better][measure]
        gain[f"{measure}_interval"] = interval(resampled[FUSED][row] - resampled[better][row])

    def parts(values: list[str]) -> dict[str, Any]:
        column = np.array(values)
        return {
            value: {
                "clips": int((column == value).sum()),
                **{n: _scores(hits[n][column == value], truth[column == value]) for n in results},
            }
            for value in sorted(set(values) - {""}, key=lambda value: (len(value), value))
        }

    return {
        **{name: each[name] for name in results},
        "experts": {name: each[name] for name in experts},
        "fusion_gain": gain,
        "folds": parts([outcome.fold for outcome in outcomes]),
        "by": {name: parts(values) for name, values in _columns(outcomes).items()},
    }


def reliability(hits: Array, confidence: Array) -> tuple[float, list[dict[str, float]]]:
    """The expected calibration error over ten equal bins, and the bins that have clips."""
    bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    rows = [
        {
            "confidence": float(confidence[bins == index].mean()),
            "accuracy": float(hits[bins == index].mean()),
            "clips": int((bins == index).sum()),
        }
        for index in np.unique(bins)
    ]
    error = sum(row["clips"] * abs(row["accuracy"] - row["confidence"]) for row in rows)
    return error / len(hits), rows


def _guesses(outcomes: Sequence[Outcome], name: str) -> tuple[Array, Array]:
    found = [outcome.probabilities.get(name) for outcome in outcomes]
    return (
        np.array([_ABSTAINED if row is None else row.argmax() for row in found]),
        np.array([0.0 if row is None else row.max() for row in found]),
    )


def _scores(hits: Array, truth: Array) -> dict[str, Any]:
    recalls = [hits[truth == label].mean() for label in np.unique(truth)]
    return {"accuracy": float(hits.mean()), "uar": float(np.mean(recalls))}


def _details(truth: Array, guessed: Array, confidence: Array, count: int) -> dict[str, Any]:
    spoke = guessed != _ABSTAINED
    hits = (guessed == truth)[spoke]
    error, bins = reliability(hits, confidence[spoke]) if spoke.any() else (None, [])
    macro_f1 = f1_score(truth, guessed, labels=np.unique(truth), average="macro", zero_division=0)
    return {
        "macro_f1": float(macro_f1),
        "coverage": float(spoke.mean()),
        "ece": error,
        "reliability": bins,
        # Rows are true labels, and the last column counts abstentions.
        "confusion": confusion_matrix(truth, guessed, labels=[*range(count), _ABSTAINED])[
            :-1
        ].tolist(),
    }


def _resampled(
    hits: dict[str, Array], truth: Array, people: list[str], seed: int
) -> dict[str, Array]:
    """Accuracy and UAR, (2, resamples), with speakers drawn anew; the same draws for all."""
    names, person = np.unique(people, return_inverse=True)
    # For each speaker and class: the clips, then each one's hits.
    counts = np.zeros((len(names), truth.max() + 1, 1 + len(hits)))
    np.add.at(counts, (person, truth), np.column_stack([np.ones(len(truth)), *hits.values()]))
    drawn = drawn_anew(counts.reshape(len(names), -1), seed).reshape(-1, *counts.shape[1:])
    clips, right = drawn[..., :1], drawn[..., 1:]
    accuracy = right.sum(axis=1) / clips.sum(axis=1)
    uar = (right / np.maximum(clips, 1)).sum(axis=1) / np.maximum((clips > 0).sum(axis=1), 1)
    return {name: np.array([accuracy[:, i], uar[:, i]]) for i, name in enumerate(hits)}


def drawn_anew(sums: Array, seed: int) -> Array:
    """From a row of sums for each speaker, a row of totals for each draw of speakers. With too few
    there is one, of NaN."""
    if len(sums) < FEWEST_SPEAKERS:
        return np.full((1, sums.shape[1]), np.nan)
    rng, chance = np.random.default_rng(seed), np.full(len(sums), 1 / len(sums))
    return np.array([rng.multinomial(len(sums), chance) @ sums for _ in range(_RESAMPLES)])


def interval(values: Array) -> list[float] | None:
    return np.percentile(values, [2.5, 97.5]).tolist() if np.isfinite(values).all() else None


def _columns(outcomes: Sequence[Outcome]) -> dict[str, list[str]]:
    """The corpus's columns that divide it. Many different numbers become four ranges."""
    columns: dict[str, list[str]] = defaultdict(lambda: [""] * len(outcomes))
    for index, outcome in enumerate(outcomes):
        for name, value in {**outcome.clip.columns, "corpus": outcome.clip.corpus}.items():
            columns[name][index] = value
    columns.pop("fold", None)
    for name, values in columns.items():
        distinct = set(values) - {""}
        if len(distinct) > _MOST_VALUES and all(
            v.replace(".", "", 1).isdecimal() for v in distinct
        ):
            ranges = {}
            for part in np.array_split(sorted(distinct, key=float), 4):
                ranges.update(dict.fromkeys(part, f"{part[0]} to {part[-1]}"))
            columns[name] = [ranges.get(value, "") for value in values]
    return {
        name: values for name, values in columns.items() if 1 < len(set(values)) <= _MOST_VALUES
    }
