"""An evaluation's folder: metrics.json, report.html and predictions.csv."""

import json
import math
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from affectfusion.core.outputs import Output, text
from affectfusion.results.tables import text_file, write_csv
from affectfusion.training.evaluation.outcomes import BRANCHES, Outcome
from affectfusion.views.pages import page


def evaluation_output(folder: Path, overwrite: bool, inputs: Collection[Path]) -> Output:
    others = [folder / "predictions.csv", folder / "metrics.json"]
    return Output(folder / "report.html", "evaluate", overwrite, inputs, others)


def write_evaluation(output: Output, metrics: dict[str, Any], outcomes: Sequence[Outcome]) -> None:
    results = {**{name: metrics[name] for name in BRANCHES}, **metrics["experts"]}
    rows = [_row(outcome, metrics["labels"], list(results)) for outcome in outcomes]

    def table(path: Path) -> None:
        with text_file(path) as file:
            write_csv(file, rows, list(rows[0]))

    config = json.dumps(metrics["config"], indent=2, ensure_ascii=False)
    report = page("evaluation.html", m=metrics, results=results, config=config)
    writers = (table, text(json.dumps(metrics, indent=1) + "\n"))
    output.write(text(report), dict(zip(output.companions, writers, strict=True)))


def _row(outcome: Outcome, labels: list[str], names: list[str]) -> dict[str, Any]:
    clip, fused = outcome.clip, outcome.probabilities.get("fused")
    row: dict[str, Any] = {
        "file": str(clip.path),
        "start": clip.start_s,
        "end": clip.end_s if math.isfinite(clip.end_s) else None,
        "corpus": clip.corpus,
        "speaker": clip.speaker,
        "fold": outcome.fold,
        "label": clip.label,
        "predicted": None if fused is None else labels[fused.argmax()],
    }
    for name in names:
        found = outcome.probabilities.get(name)
        prefix = "" if name == "fused" else f"{name}_"
        for index, label in enumerate(labels):
            row[f"{prefix}p_{label}"] = None if found is None else round(float(found[index]), 6)
    return row
