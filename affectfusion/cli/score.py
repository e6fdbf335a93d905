"""`affectfusion score`: scoring recordings, into a file or onto standard output."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from affectfusion.cli import common

if TYPE_CHECKING:
    from affectfusion.scoring.options import OptionKeywords


def score(
    paths: Annotated[list[Path], Argument(help="Videos, sound files, pictures or folders.")],
    output: Annotated[
        Path | None,
        Option("--output", "-o", help=".csv, .jsonl, .parquet, .eaf, .TextGrid, .vtt or .rttm."),
    ] = None,
    per: Annotated[Literal["segment", "file", "frame"], Option(help="What a row is.")] = "segment",
    only: Annotated[
        str | None, Option(metavar="BRANCH", help="Use one branch: face, voice or your own.")
    ] = None,
    extras: common.Extras = None,
    every: Annotated[float | None, Option(metavar="SECONDS", help="Rows on a fixed grid.")] = None,
    segments: Annotated[
        Path | None, Option(help="Your intervals: table, SRT, WebVTT, ELAN, TextGrid or RTTM.")
    ] = None,
    channels: Annotated[
        Literal["mix", "split"], Option(help="With split, each channel or track is a person.")
    ] = "mix",
    audio: Annotated[Path | None, Option(help="Separately recorded sound, or its folder.")] = None,
    track: common.Track = None,
    speakers: common.Speakers = None,
    model: common.ModelFolder = None,
    settings: common.SettingsFile = None,
    expert: common.ExpertFiles = None,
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
    overwrite: common.Overwrite = False,
) -> None:
    """Score recordings: a timeline of expressed emotion for each person."""
    from affectfusion.core.outputs import refuse_inputs
    from affectfusion.results.timeline import Timeline
    from affectfusion.scoring.recording import Interrupted

    recognizer = common.load_recognizer(model, profile, settings)
    options: OptionKeywords = {
        "per": per,
        "only": only,
        "fps": fps,
        "extras": common.join_commas(extras),
        "every": every,
        "segments": segments,
        "channels": channels,
        "track": track,
        "speakers": speakers,
        "audio": audio,
        "person": person,
        "cues": cues,
        "metadata": {"group": group} if group else {},
    }
    if output:
        refuse_inputs([output], [path for path in (profile, settings) if path])
        with common.progress_bar() as progress:
            failed = recognizer.score_into(
                output,
                paths,
                overwrite=overwrite,
                jobs=jobs,
                cluster=cluster,
                progress=progress,
                **options,
            )
    else:
        try:
            with common.progress_bar() as progress:
                timeline = recognizer.score_many(
                    paths, jobs=jobs, cluster=cluster, progress=progress, **options
                )
        except Interrupted as interrupted:
            # The rows that were finished before Ctrl-C are still printed.
            columns = recognizer.task(**options).columns
            common.print_timeline(Timeline(list(interrupted.rows), columns), print_as)
            raise
        common.print_timeline(timeline, print_as)
        failed = [row for row in timeline if row.error]
    common.report_failed_rows(failed)
