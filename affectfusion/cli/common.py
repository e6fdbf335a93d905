"""The options and messages that several commands share."""

import io
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

import typer
from typer import Option

from affectfusion.core.errors import UsageError
from affectfusion.core.progress import Progress

if TYPE_CHECKING:
    from affectfusion.results.timeline import Timeline
    from affectfusion.scoring.recognizer import Recognizer

Corpora = Annotated[
    list[str], typer.Argument(help="kind=folder, or a table with file and label columns.")
]
Ratings = Annotated[
    list[str] | None, Option(metavar="COLUMN,...", help="Columns of continuous ratings.")
]
ModelFolder = Annotated[Path | None, Option("--model", help="A trained model's folder.")]
ProfileFile = Annotated[Path | None, Option("--profile", help="A profile from `calibrate`.")]
SettingsFile = Annotated[
    Path | None,
    Option("--settings", metavar="FILE.toml", help="Other values for thresholds and durations."),
]
Person = Annotated[int | None, Option(min=1, help="The face whose profile it is, from the left.")]
Fps = Annotated[float, Option(help="How many frames a second to analyse.")]
Jobs = Annotated[int | None, Option(min=1, help="How many cores to use.", show_default="all cores")]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler to work on.")]
Extras = Annotated[
    list[str] | None,
    Option(
        "--with",
        metavar="NAME,...",
        help="More columns, as in aus,prosody. Also branches, experts, quality and embeddings.",
    ),
]
Group = Annotated[str | None, Option(help="The people's group, for a model with group_svm.")]
RecordingFile = Annotated[Path, typer.Argument(help="A video, sound file or picture.")]
SoundFile = Annotated[Path | None, Option("--audio", help="Separately recorded sound.")]
Track = Annotated[int | None, Option(min=1, help="The sound track to read, counted from 1.")]
Speakers = Annotated[int | None, Option(min=1, help="How many people speak, if you know.")]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace the output, even if this command did not write it.")
]
Results = Annotated[Path | None, Option(help="Saved results to show, in place of scoring again.")]
Corrections = Annotated[Path | None, Option(help="A table from `review`, to apply to --results.")]
Port = Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")]
Browser = Annotated[bool, Option(help="Open the page in your browser.")]
Cues = Annotated[Path | None, Option(help="A tree of cues from `train-cues`.")]


def _register(files: list[Path] | None) -> None:
    for file in files or []:
        from affectfusion.experts import register_file

        register_file(file)


ExpertFiles = Annotated[
    list[Path] | None,
    Option("--expert", callback=_register, help="A Python file with your own expert. It is run."),
]


def say(message: str) -> None:
    typer.echo(message, err=True)


def data_out() -> TextIO:
    """Standard output as the files are: Windows would use its code page, and double line ends."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    return sys.stdout


def load(model: Path | None, profile: Path | None, settings: Path | None = None) -> "Recognizer":
    """The recognizer, with a word on any part of the profile that its model cannot use."""
    from affectfusion.scoring import recognizer

    loaded = recognizer.load(model, profile=profile, settings=settings)
    if loaded.profile and (experts := loaded.profile.outdated(loaded.model)):
        say(
            f"{profile} was made with another {' and '.join(experts)}, so this model uses only "
            f"the rest of it. To fill that in: calibrate ... --profile {profile} -o {profile}"
        )
    return loaded


def one_recording(path: Path, *side_inputs: Path | None) -> list[Path]:
    """All the inputs of a command that takes one recording."""
    if path.is_dir():
        raise UsageError(f"{path} is a folder. Name one recording.")
    return [path, *filter(None, side_inputs)]


def saved(
    results: Path | None, corrections: Path | None, recording: Path, **for_scoring: Path | None
) -> "Timeline":
    from affectfusion.results.reading import read
    from affectfusion.results.timeline import of_recording

    if not results:
        raise UsageError("--corrections are of saved results. Give those as --results.")
    refuse_scoring(**for_scoring)
    return of_recording(read(results, corrections=corrections), recording)


def refuse_scoring(**for_scoring: object) -> None:
    for name in (name for name, value in for_scoring.items() if value):
        raise UsageError(f"--{name} is for scoring, and the results are scored already.")


def joined(values: Iterable[str] | None) -> str:
    """An option that takes a list with commas, however often it was given."""
    return ",".join(values or [])


def pairs(option: str, values: Iterable[str] | None) -> dict[str, str]:
    """`name=value` arguments as a mapping."""
    given: dict[str, str] = {}
    for pair in values or []:
        name, equals, value = pair.partition("=")
        if not equals:
            raise UsageError(f'{option} takes name=value, not "{pair}".')
        if given.setdefault(name, value) != value:
            raise UsageError(f'{option} has "{name}" twice. Give it one value.')
    return given


def report_failures(failures: Iterable[Mapping[str, str | None]]) -> None:
    """Name each `file` with its `error`, and exit with 1 if there are any."""
    lines = [f"{failure['file']}: {failure['error']}" for failure in failures]
    if lines:
        say("\n".join(lines))
        raise typer.Exit(1)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar with the time left on standard error, where that is a terminal."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    with progress.Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        line, current = bar.add_task("Starting", total=None), ""

        def report(task: str, done: float, total: float) -> None:
            nonlocal current
            if task != current:
                bar.reset(line, description=task, completed=int(done))
                current = task
            bar.update(line, completed=done, total=total)

        yield report
