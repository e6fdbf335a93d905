"""What `report` and `render` share: scoring one file, for one output."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from affectfusion.cli import common
from affectfusion.errors import MediaError, UsageError
from affectfusion.progress import Progress

if TYPE_CHECKING:
    from affectfusion.timeline import Timeline

RecordingFile = Annotated[Path, Argument(help="A video, sound file or picture.")]
SoundFile = Annotated[Path | None, Option("--audio", help="Separately recorded sound.")]


def scored(
    path: Path,
    output: Path,
    suffix: str,
    model: Path | None,
    profile: Path | None,
    progress: Progress,
    **options: Any,
) -> "Timeline":
    from affectfusion.media.files import stated_duration_s
    from affectfusion.outputs.formats import check_output
    from affectfusion.scoring.recording import score_recording
    from affectfusion.timeline import Timeline

    if path.is_dir():
        raise UsageError(f"{path} is a folder. Name one recording.")
    check_output(output, filter(None, [path, options.get("audio")]), [suffix])
    recognizer = common.load(model, profile)
    chosen, length_s = recognizer.options(**options), stated_duration_s(path)
    chosen.check_files([path])
    rows = score_recording(
        path,
        recognizer.model,
        chosen,
        recognizer.profile,
        lambda s: progress("Scoring", s, length_s),
    )
    if len(rows) == 1 and rows[0].error:
        raise MediaError(f"{path}: {rows[0].error}")
    return Timeline(rows, recognizer.columns(chosen))
