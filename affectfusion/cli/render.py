"""`affectfusion render`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from affectfusion.cli import common
from affectfusion.cli.one_recording import RecordingFile, SoundFile, scored


def render(
    path: RecordingFile,
    output: Annotated[Path, Option("--output", "-o", help="The .mp4 file to write.")],
    audio: SoundFile = None,
    model: common.ModelFolder = None,
    profile: common.ProfileFile = None,
    person: common.Person = None,
    fps: common.Fps = 10,
) -> None:
    """The video with its sound, and boxes, labels and confidence bars drawn on it."""
    from affectfusion.outputs import overlay

    options = {"follow_faces": True, "audio": audio, "person": person, "fps": fps}
    with common.progress_bar() as progress:
        timeline = scored(path, output, ".mp4", model, profile, progress, **options)
        length_s = timeline.overall.span[1]
        overlay.render(
            path,
            timeline,
            output,
            sound=audio,
            reached=lambda s: progress("Rendering", s, length_s),
        )
    common.report_failures(vars(row) for row in timeline if row.error)
