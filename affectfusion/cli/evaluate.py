"""`affectfusion evaluate`: measuring a config or a model on labelled recordings."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from affectfusion.cli import common


def evaluate(
    corpora: common.Corpora,
    output: Annotated[Path, Option("--output", "-o", help="The folder for the results.")],
    config: Annotated[str | None, Option(help="Cross-validate this config by speaker.")] = None,
    model: Annotated[
        str | None, Option(help="Test this model's folder.", show_default="the shipped model")
    ] = None,
    where: Annotated[
        list[str] | None, Option(metavar="COLUMN=VALUE", help="Only such clips, as in split=test.")
    ] = None,
    ratings: common.Ratings = None,
    expert: common.ExpertFiles = None,
    settings: common.SettingsFile = None,
    jobs: common.Jobs = None,
    cluster: common.Cluster = None,
    overwrite: common.Overwrite = False,
) -> None:
    """Measure a config or a model on labelled or rated recordings, and write a report."""
    from affectfusion.training.evaluation import evaluate as evaluation

    with common.progress_bar() as progress:
        metrics = evaluation.evaluate(
            corpora,
            output,
            config=config,
            ratings=common.join_commas(ratings),
            model=model,
            where=common.parse_pairs("--where", where),
            settings=settings,
            overwrite=overwrite,
            jobs=jobs,
            cluster=cluster,
            progress=progress,
        )
    typer.echo(_format_summary(metrics))
    for line in [*metrics["warnings"], f"Report: {output / 'report.html'}"]:
        common.say(line)
    common.report_failures(metrics["unreadable"])


def _format_summary(metrics: dict[str, Any]) -> str:
    """Return the main figures of `metrics.json` as tables in plain text."""
    from affectfusion.core.branches import load_branches
    from affectfusion.training.evaluation.report import metrics_by_result

    branches = load_branches(metrics)
    warning = " (CONTAMINATED)" if metrics["contaminated"] else ""
    lines = [f"{metrics['clips']} clips{warning}"]
    if metrics["left_out"]:
        left_out = ", ".join(f"{count} {label}" for label, count in metrics["left_out"].items())
        lines.append(f"Left out: {left_out}")
    if "fused" in metrics:
        lines.append(f"{'':16}accuracy     UAR  coverage")
        for name, scores in metrics_by_result(metrics, branches).items():
            lines.append("{:16}{accuracy:8.3f}{uar:8.3f}{coverage:10.3f}".format(name, **scores))
    for rating, figures in metrics["ratings"].items():
        lines.append(f"{rating:16}     CCC       r     error  coverage")
        for name, scores in metrics_by_result(figures, branches).items():
            if scores["ccc"] is not None:
                template = "{:16}{ccc:8.3f}{pearson:8.3f}{mae:10.3f}{coverage:10.3f}"
                lines.append(template.format(name, **scores))
    return "\n".join(lines)
