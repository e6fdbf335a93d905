"""`affectfusion score`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from affectfusion.cli import common

if TYPE_CHECKING:
    from affectfusion.timeline import Timeline


def score(
    paths: Annotated[list[Path], Argument(help="Videos, sound files, pictures or folders.")],
    output: Annotated[
        Path | None,
        Option("--output", "-o", help=".csv, .jsonl, .parquet, .eaf, .TextGrid or .vtt."),
    ] = None,
    per: Annotated[Literal["segment", "file", "frame"], Option(help="What a row is.")] = "segment",
    only: Annotated[Literal["face", "voice"] | None, Option(help="Use one branch.")] = None,
    extras: common.Extras = "",
    every: Annotated[float | None, Option(metavar="SECONDS", help="Rows on a fixed grid.")] = None,
    segments: Annotated[
        Path | None, Option(help="Your intervals: table, ELAN or TextGrid.")
    ] = None,
    channels: Annotated[
        Literal["mix", "split"], Option(help="With split, each channel is a person.")
    ] = "mix",
    audio: Annotated[Path | None, Option(help="Separately recorded sound, or its folder.")] = None,
    model: common.ModelFolder = None,
    profile: common.ProfileFile = None,
    person: common.Person = None,
    group: common.Group = None,
    cues: common.Cues = None,
    fps: common.Fps = 10,
    jobs: common.Jobs = None,
    cluster: common.Cluster = None,
    print_as: Annotated[
        Literal["table", "csv", "jsonl"], Option("--print", help="The form without -o.")
    ] = "table",
) -> None:
    """Score recordings: a timeline of expressed emotion for each person."""
    from affectfusion.media.paths import expand
    from affectfusion.outputs.formats import check_output
    from affectfusion.parallel import Workers, all_cores
    from affectfusion.scoring.batch import Task, score_files
    from affectfusion.scoring.saving import score_into
    from affectfusion.timeline import Timeline

    recognizer = common.load(model, profile)
    options = recognizer.options(
        per=per,
        only=only,
        fps=fps,
        extras=extras,
        every=every,
        segments=segments and segments.absolute(),
        channels=channels,
        audio=audio and audio.absolute(),
        person=person,
        cues=cues and cues.absolute(),
        metadata={"group": group} if group else {},
    )
    files = expand(paths, but=audio)
    options.check_files(files)
    columns = recognizer.columns(options)
    task = Task(model and model.absolute(), recognizer.model.identity, options, recognizer.profile)
    workers = Workers(jobs or all_cores(), cluster)
    if output:
        check_output(output, [profile] if profile else [])
        with common.progress_bar() as progress:
            failed = score_into(output, files, task, columns, workers, progress)
    else:
        with common.progress_bar() as progress:
            found = dict(score_files(files, task, workers, progress))
        rows = [row for file in files for row in found[file]]
        show(Timeline(rows, columns), print_as)
        failed = [row for row in rows if row.error]
    common.report_failures({"file": row.file, "error": row.error} for row in failed)


def show(timeline: "Timeline", form: str = "table") -> None:
    from rich.console import Console

    from affectfusion.outputs.tables import write_csv, write_jsonl
    from affectfusion.outputs.terminal import readable

    rows = map(timeline.columns.row, timeline)
    if form == "csv":
        write_csv(sys.stdout, rows, timeline.columns.types)
    elif form == "jsonl":
        write_jsonl(sys.stdout, rows)
    else:
        console = Console(highlight=False)
        for part in readable(timeline):
            console.print(part, soft_wrap=not hasattr(part, "rows"))
