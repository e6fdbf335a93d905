"""Writing an evaluation's folder: metrics.json, report.html and predictions.csv."""

import json
import math
from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from affectfusion.core.branches import FUSED, Branch, load_branches
from affectfusion.core.outputs import Output, text_writer
from affectfusion.results.table_writers import open_text_output, write_csv
from affectfusion.training.evaluation.outcomes import Outcome
from affectfusion.views.pages import render_page

# The most points in one scatter plot of predicted against true ratings.
_MAX_SCATTER_POINTS = 1500
# The decimals of the probabilities and ratings in predictions.csv.
_DECIMALS = 6


def evaluation_output(folder: Path, overwrite: bool, inputs: Collection[Path]) -> Output:
    """Describe the three files that an evaluation writes.

    Parameters
    ----------
    folder
        Where they go.
    overwrite
        Whether to replace files that `evaluate` did not write, or that have changed since.
    inputs
        The files that are read, none of which may be replaced.
    """
    companions = [folder / "predictions.csv", folder / "metrics.json"]
    return Output(folder / "report.html", "evaluate", overwrite, inputs, companions)


def write_evaluation(output: Output, metrics: dict[str, Any], outcomes: Sequence[Outcome]) -> None:
    """Write the report, the predictions and the metrics.

    Parameters
    ----------
    output
        As from `evaluation_output`.
    metrics
        The content of metrics.json.
    outcomes
        One for each row of predictions.csv.
    """
    branches = load_branches(metrics)
    results = metrics_by_result(metrics, branches) if FUSED in metrics else {}
    ratings = {
        name: metrics_by_result(entry, branches) for name, entry in metrics["ratings"].items()
    }
    rows = [
        _class_cells(outcome, metrics["labels"], list(results)) | _rating_cells(outcome, ratings)
        for outcome in outcomes
    ]

    def write_predictions(path: Path) -> None:
        with open_text_output(path) as file:
            write_csv(file, rows, list(rows[0]))

    config = json.dumps(metrics["config"], indent=2, ensure_ascii=False)
    report = render_page(
        "evaluation.html",
        m=metrics,
        branches=branches,
        results=results,
        ratings=ratings,
        config=config,
        points={name: _scatter_plots(name, outcomes, branches) for name in ratings},
    )
    writers = (write_predictions, text_writer(json.dumps(metrics, indent=1) + "\n"))
    output.write(text_writer(report), dict(zip(output.companions, writers, strict=True)))


def metrics_by_result(figures: Mapping[str, Any], branches: Sequence[Branch]) -> dict[str, Any]:
    """Flatten metrics to one dict, keyed by "fused", each branch's name and each expert's."""
    names = [FUSED, *(branch.name for branch in branches)]
    return {**{name: figures[name] for name in names}, **figures["experts"]}


def _scatter_plots(
    name: str, outcomes: Sequence[Outcome], branches: Sequence[Branch]
) -> dict[str, Any]:
    """Collect a rating's (true, predicted) pairs for each plot, and the range of all their axes."""
    rated = [outcome for outcome in outcomes if name in outcome.clip.ratings]
    plotted: dict[str, list[tuple[float, float]]] = {}
    values: list[float] = []
    for result in (FUSED, *(branch.name for branch in branches)):
        pairs = [
            (outcome.clip.ratings[name], outcome.ratings[name][result])
            for outcome in rated
            if result in outcome.ratings[name]
        ]
        if pairs:
            plotted[result] = pairs[:: math.ceil(len(pairs) / _MAX_SCATTER_POINTS)]
            values.extend(chain.from_iterable(pairs))
    low, high = min(values, default=0.0), max(values, default=0.0)
    return {"low": low, "span": (high - low) or 1.0, "pairs": plotted}


def _rating_cells(outcome: Outcome, ratings: Mapping[str, Collection[str]]) -> dict[str, Any]:
    """Make a row's cells for each rating: the true value, and each named result's prediction."""
    row = {}
    for name, results in ratings.items():
        row[f"rated_{name}"] = outcome.clip.ratings.get(name)
        for result in results:
            value = outcome.ratings[name].get(result)
            column = name if result == FUSED else f"{result}_{name}"
            row[column] = None if value is None else round(value, _DECIMALS)
    return row


def _class_cells(outcome: Outcome, labels: list[str], results: list[str]) -> dict[str, Any]:
    """Make a row's first cells: the clip, its labels, and each named result's probabilities."""
    clip, fused = outcome.clip, outcome.probabilities.get(FUSED)
    row: dict[str, Any] = {
        "file": str(clip.path),
        "start": clip.start_s,
        "end": clip.end_s if math.isfinite(clip.end_s) else None,
        "corpus": clip.corpus,
        "speaker": clip.speaker,
        "fold": outcome.fold,
        "label": clip.label,
        "predicted": None if fused is None or not labels else labels[fused.argmax()],
    }
    for result in results:
        probabilities = outcome.probabilities.get(result)
        prefix = "" if result == FUSED else f"{result}_"
        for index, label in enumerate(labels):
            row[f"{prefix}p_{label}"] = (
                None if probabilities is None else round(float(probabilities[index]), _DECIMALS)
            )
    return row
