"""The command `affectfusion analyse`. The work is in `analysis/study.py`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from affectfusion.cli import common


def analyse(
    results: Annotated[list[Path], Argument(help="What `score` or `live` saved.")],
    output: Annotated[Path, Option("--output", "-o", help="The folder for the tables.")],
    participants: Annotated[
        list[Path] | None,
        Option(help="A table with file, perhaps person, and your own columns. Repeat it."),
    ] = None,
    events: Annotated[
        list[Path] | None,
        Option(help="A table of starts and ends, an ELAN or TextGrid file, or a folder of them."),
    ] = None,
    codes: Annotated[
        list[Path] | None, Option(help="A coder's table, ELAN or TextGrid file. Repeat it.")
    ] = None,
    corrections: Annotated[
        list[Path] | None, Option(help="A table from `review`, to apply first. Repeat it.")
    ] = None,
    baseline: Annotated[float, Option(help="Seconds before an event to compare it with.")] = 1.0,
    window: Annotated[float, Option(help="Seconds for an event that has no length.")] = 3.0,
    max_lag: Annotated[float, Option(help="Seconds by which one may follow another.")] = 5.0,
    by: Annotated[str | None, Option(metavar="COLUMN", help="The conditions to plot.")] = None,
    measures: Annotated[
        list[str] | None, Option(metavar="COLUMN,...", help="Only these measures.")
    ] = None,
    overwrite: common.Overwrite = False,
) -> None:
    """Make a study's tables, methods paragraph and report from saved results."""
    from affectfusion.analysis import study

    tables = study.analyse(
        results,
        output,
        participants=participants,
        events=events or [],
        codes=codes or [],
        corrections=corrections or [],
        baseline=baseline,
        window=window,
        max_lag=max_lag,
        by=by,
        measures=common.join_commas(measures),
        overwrite=overwrite,
    )
    table_files = ", ".join(f"{name}.csv" for name, table in tables.items() if len(table))
    common.say(f"In {output}: report.html, methods.md, {table_files}")
