"""`affectfusion train`: training a model."""

from pathlib import Path
from typing import Annotated

from typer import Option

from affectfusion.cli import common


def train(
    corpora: common.Corpora,
    output: Annotated[Path, Option("--output", "-o", help="The model's folder.")],
    config: Annotated[str, Option(help="A shipped config's name, or a TOML file.")] = "default",
    ratings: common.Ratings = None,
    expert: common.ExpertFiles = None,
    settings: common.SettingsFile = None,
    jobs: common.Jobs = None,
    cluster: common.Cluster = None,
    overwrite: common.Overwrite = False,
) -> None:
    """Train a fusion model on labelled or rated recordings."""
    from affectfusion.training import train as training

    with common.progress_bar() as progress:
        trained = training.train(
            corpora,
            output,
            config=config,
            ratings=common.join_commas(ratings),
            settings=settings,
            overwrite=overwrite,
            jobs=jobs,
            cluster=cluster,
            progress=progress,
        )
    model = trained.model
    common.say(f"Labels: {', '.join(model.labels)}\nExperts: {', '.join(model.experts)}")
    if model.scales:
        common.say(f"Ratings: {', '.join(model.scales)}")
    for name in model.config["experts"].keys() - model.experts.keys():
        common.say(f"Left out {name}, which found nothing to learn from.")
    common.say(f"Saved in {output}. Use it with: affectfusion score FILE --model {output}")
    common.report_failures(trained.unreadable)
