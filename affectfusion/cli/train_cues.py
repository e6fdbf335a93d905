"""`affectfusion train-cues`: training a decision tree of cues."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from affectfusion.cli import common


def train_cues(
    table: Annotated[Path, Argument(help='Clips with file and label; "none" marks no cue.')],
    output: Annotated[Path, Option("--output", "-o", help="The .json file to write.")],
    settings: common.SettingsFile = None,
    jobs: common.Jobs = None,
    overwrite: common.Overwrite = False,
) -> None:
    """Learn a tree of mental-state cues from your own labelled clips."""
    from affectfusion.training import cues

    with common.progress_bar() as progress:
        unreadable = cues.train_cues(
            table, output, settings=settings, overwrite=overwrite, jobs=jobs, progress=progress
        )
    common.say(f"Saved. Use it with: affectfusion score FILE --cues {output}")
    common.report_failures(unreadable)
