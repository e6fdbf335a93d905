"""`affectfusion render`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import affectfusion
from affectfusion.cli import common


def render(
    path: common.RecordingFile,
    output: Annotated[Path, Option("--output", "-o", help="The .mp4 file to write.")],
    results: common.Results = None,
    audio: common.SoundFile = None,
    model: common.ModelFolder = None,
    expert: common.ExpertFiles = None,
    profile: common.ProfileFile = None,
    person: common.Person = None,
    fps: common.Fps = 10,
) -> None:
    """The video with its sound, and boxes, labels and confidence bars drawn on it."""
    common.check_one(path, output, ".mp4", results, audio)
    with common.progress_bar() as progress:
        if results:
            timeline = common.saved(results, path, model=model, profile=profile)
        else:
            timeline = common.load(model, profile).score(
                path, follow_faces=True, audio=audio, person=person, fps=fps, progress=progress
            )
        affectfusion.render(path, timeline, output, audio=audio, progress=progress)
    common.report_failures(vars(row) for row in timeline if row.error)
