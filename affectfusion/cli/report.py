"""`affectfusion report`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import affectfusion
from affectfusion.cli import common


def report(
    path: common.RecordingFile,
    output: Annotated[Path, Option("--output", "-o", help="The .html file to write.")],
    results: common.Results = None,
    audio: common.SoundFile = None,
    model: common.ModelFolder = None,
    expert: common.ExpertFiles = None,
    profile: common.ProfileFile = None,
    person: common.Person = None,
    cues: common.Cues = None,
    fps: common.Fps = 10,
) -> None:
    """One self-contained page with each person's timeline, and the reasons."""
    common.check_one(path, output, ".html", results, audio)
    if results:
        timeline = common.saved(results, path, model=model, profile=profile, cues=cues)
    else:
        recognizer = common.load(model, profile)
        with common.progress_bar() as progress:
            timeline = recognizer.score(
                path,
                extras="aus",
                audio=audio,
                person=person,
                cues=cues,
                fps=fps,
                progress=progress,
            )
    affectfusion.report(timeline, output)
    common.report_failures(vars(row) for row in timeline if row.error)
