"""`affectfusion train-cues`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from affectfusion.cli import common


def train_cues(
    table: Annotated[Path, Argument(help='Clips with file and label; "none" marks no cue.')],
    output: Annotated[Path, Option("--output", "-o", help="The .json file to write.")],
    jobs: common.Jobs = None,
) -> None:
    """Learn a tree of mental-state cues from your own labelled clips."""
    from affectfusion.core.atomic import write_text
    from affectfusion.results.formats import check_output
    from affectfusion.training import cues

    check_output(output, [table], [".json"])
    with common.progress_bar() as progress:
        tree, unreadable = cues.train_cues(table, jobs=jobs, progress=progress)
    write_text(output, tree.to_json())
    common.say(f"Saved. Use it with: affectfusion score FILE --cues {output}")
    common.report_failures(unreadable)
