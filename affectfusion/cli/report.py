"""`affectfusion report`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from affectfusion.cli import common
from affectfusion.cli.one_recording import RecordingFile, SoundFile, scored


def report(
    path: RecordingFile,
    output: Annotated[Path, Option("--output", "-o", help="The .html file to write.")],
    audio: SoundFile = None,
    model: common.ModelFolder = None,
    profile: common.ProfileFile = None,
    person: common.Person = None,
    cues: common.Cues = None,
    fps: common.Fps = 10,
) -> None:
    """One self-contained page with each person's timeline, and the reasons."""
    from affectfusion.outputs.pages import write_text
    from affectfusion.outputs.report import report_page

    options = {"extras": "aus", "audio": audio, "person": person, "cues": cues, "fps": fps}
    with common.progress_bar() as progress:
        timeline = scored(path, output, ".html", model, profile, progress, **options)
    write_text(output, report_page(timeline, path.name))
    common.report_failures(vars(row) for row in timeline if row.error)
