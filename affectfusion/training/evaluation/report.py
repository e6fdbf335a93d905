"""An evaluation's folder: metrics.json, report.html and predictions.csv."""

import json
import math
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from affectfusion.core.branches import FUSED, Branch, load_branches
from affectfusion.core.outputs import Output, text
from affectfusion.results.tables import text_file, write_csv
from affectfusion.training.evaluation.outcomes import Outcome
from affectfusion.views.pages import page


def evaluation_output(folder: Path, overwrite: bool, inputs: Collection[Path]) -> Output:
    others = [folder / "predictions.csv", folder / "metrics.json"]
    return Output(folder / "report.html", "evaluate", overwrite, inputs, others)


def write_evaluation(output: Output, metrics: dict[str, Any], outcomes: Sequence[Outcome]) -> None:
    branches = load_branches(metrics)
    results = by_part(metrics, branches) if FUSED in metrics else {}
    ratings = {name: by_part(own, branches) for name, own in metrics["ratings"].items()}
    rows = [_row(one, metrics["labels"], list(results)) | _rated(one, ratings) for one in outcomes]

    def table(path: Path) -> None:
        with text_file(path) as file:
            write_csv(file, rows, list(rows[0]))

    config = json.dumps(metrics["config"], indent=2, ensure_ascii=False)
    report = page(
        "evaluation.html",
        m=metrics,
        branches=branches,
        results=results,
        ratings=ratings,
        config=config,
        points={name: _points(name, outcomes, branches) for name in ratings},
    )
    writers = (table, text(json.dumps(metrics, indent=1) + "\n"))
    output.write(text(report), dict(zip(output.companions, writers, strict=True)))


def by_part(figures: Mapping[str, Any], branches: Sequence[Branch]) -> dict[str, Any]:
    """List the fused, the branches' and the experts' figures side by side, by name."""
    names = [FUSED, *(branch.name for branch in branches)]
    return {**{name: figures[name] for name in names}, **figures["experts"]}


def _points(name: str, outcomes: Sequence[Outcome], branches: Sequence[Branch]) -> dict[str, Any]:
    """For a scatter plot of each branch: the range of both axes, and up to 1,500 pairs."""
    rated = [one for one in outcomes if name in one.clip.ratings]
    pairs = {
        part: [
            (o.clip.ratings[name], o.ratings[name][part]) for o in rated if part in o.ratings[name]
        ]
        for part in (FUSED, *(branch.name for branch in branches))
    }
    values = [value for own in pairs.values() for pair in own for value in pair] or [0.0]
    shown = {part: own[:: math.ceil(len(own) / 1500)] for part, own in pairs.items() if own}
    return {"low": min(values), "span": max(values) - min(values) or 1.0, "pairs": shown}


def _rated(outcome: Outcome, ratings: Mapping[str, Collection[str]]) -> dict[str, Any]:
    row = {}
    for name, parts in ratings.items():
        row[f"rated_{name}"] = outcome.clip.ratings.get(name)
        for part in parts:
            value = outcome.ratings[name].get(part)
            row[name if part == FUSED else f"{part}_{name}"] = value and round(value, 6)
    return row


def _row(outcome: Outcome, labels: list[str], names: list[str]) -> dict[str, Any]:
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
    for name in names:
        found = outcome.probabilities.get(name)
        prefix = "" if name == FUSED else f"{name}_"
        for index, label in enumerate(labels):
            row[f"{prefix}p_{label}"] = None if found is None else round(float(found[index]), 6)
    return row
