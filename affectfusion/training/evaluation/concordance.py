"""The figures for continuous ratings. Clips on which a branch abstained count only in coverage."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.branches import FUSED
from affectfusion.training.evaluation.metrics import drawn_anew, interval
from affectfusion.training.evaluation.outcomes import Outcome

_FIGURES = ("ccc", "pearson", "mae")


def rating_figures(
    name: str,
    outcomes: Sequence[Outcome],
    branches: Sequence[str],
    experts: Sequence[str],
    seed: int,
) -> dict[str, Any]:
    rated = [one for one in outcomes if name in one.clip.ratings]
    truth = np.array([one.clip.ratings[name] for one in rated])
    people = [one.clip.identity for one in rated]
    each = {
        part: agreement(
            truth, np.array([one.ratings[name].get(part, np.nan) for one in rated]), people, seed
        )
        for part in (FUSED, *branches, *experts)
    }
    results = {part: each.pop(part) for part in (FUSED, *branches)}
    return {"clips": len(rated), **results, "experts": each}


def agreement(truth: Array, guessed: Array, people: Sequence[str], seed: int) -> dict[str, Any]:
    """Lin's concordance, Pearson's r and the mean absolute error, with intervals by speaker."""
    spoke = np.isfinite(guessed)
    moments = [np.ones_like(truth), truth, guessed, truth**2, guessed**2, truth * guessed]
    terms = np.column_stack([*moments, np.abs(truth - guessed)])[spoke]
    names, person = np.unique(np.array(people)[spoke], return_inverse=True)
    sums = np.zeros((len(names), terms.shape[1]))
    np.add.at(sums, person, terms)
    found: dict[str, Any] = {"coverage": float(spoke.mean())}
    values, draws = _from_sums(sums.sum(axis=0)), _from_sums(drawn_anew(sums, seed).T)
    for figure, value, drawn in zip(_FIGURES, values, draws, strict=True):
        found[figure] = float(value) if np.isfinite(value) else None
        found[f"{figure}_interval"] = interval(drawn)
    return found


def _from_sums(sums: Array) -> tuple[Array, Array, Array]:
    """What does not vary agrees with nothing."""
    with np.errstate(invalid="ignore", divide="ignore"):
        _, x, y, xx, yy, xy, error = sums / sums[0]
        both, own = xy - x * y, np.maximum([xx - x**2, yy - y**2], 0)
        pearson = both / np.sqrt(own.prod(axis=0))
        pearson = np.where(own.min(axis=0) <= 1e-12 * (xx + yy), 0.0, pearson)
        return 2 * both / (own.sum(axis=0) + (x - y) ** 2), pearson, error
