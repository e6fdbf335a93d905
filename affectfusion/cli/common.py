"""The options that several commands share, and helpers for their input and output."""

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
    from affectfusion.results.prediction import Prediction
    from affectfusion.results.timeline import Timeline
    from affectfusion.scoring.recognizer import Recognizer

Corpora = Annotated[
    list[str], typer.Argument(help="kind=folder, or a table with file and label columns.")
]
Ratings = Annotated[
    list[str] | None, Option(metavar="COLUMN,...", help="Columns of continuous ratings.")
]
ModelFolder = Annotated[
    Path | None,
    Option("--model", help="A trained model's folder, or `large`: slower, better on pictures."),
]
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


def _register_experts(files: list[Path] | None) -> None:
    """Run each `--expert` file while the options are parsed, so that commands need not."""
    if not files:
        return
    from affectfusion.experts import register_file

    for file in files:
        register_file(file)


ExpertFiles = Annotated[
    list[Path] | None,
    Option(
        "--expert",
        callback=_register_experts,
        help="A Python file with your own expert. It is run.",
    ),
]


def say(message: str) -> None:
    """Print a message on standard error, which leaves standard output for data."""
    typer.echo(message, err=True)


def data_stdout() -> TextIO:
    """Reconfigure standard output to write UTF-8 with unchanged line ends, and return it.

    Windows would otherwise use its code page instead of UTF-8, and double CSV's line ends.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    return sys.stdout


def load_recognizer(
    model: Path | None, profile: Path | None, settings: Path | None
) -> "Recognizer":
    """Load the recognizer, and warn of any part of the profile that its model cannot use."""
    from affectfusion.scoring import recognizer

    loaded = recognizer.load(model, profile=profile, settings=settings)
    if loaded.profile and (experts := loaded.profile.outdated_experts(loaded.model)):
        say(
            f"{profile} was made with another {' and '.join(experts)}, so this model uses only "
            f"the rest of it. To fill that in: calibrate ... --profile {profile} -o {profile}"
        )
    return loaded


def recording_inputs(path: Path, *side_inputs: Path | None) -> list[Path]:
    """List `path` and the side inputs that are set. Raise `UsageError` if `path` is a folder."""
    if path.is_dir():
        raise UsageError(f"{path} is a folder. Name one recording.")
    return [path, *(side_input for side_input in side_inputs if side_input)]


def read_saved_results(
    results: Path | None, corrections: Path | None, recording: Path, **scoring_options: Path | None
) -> "Timeline":
    """Read one recording's rows from `--results`, with `--corrections` applied.

    A command calls this if either option is given.

    Raises
    ------
    UsageError
        If there are no `results`, or any of the `scoring_options` is set.
    """
    from affectfusion.results.reading import read
    from affectfusion.results.timeline import select_recording

    if not results:
        raise UsageError("--corrections needs the results that they were made on, as --results.")
    refuse_scoring_options(**scoring_options)
    return select_recording(read(results, corrections=corrections), recording)


def refuse_scoring_options(**scoring_options: object) -> None:
    """Raise `UsageError` if any of these options is set, since saved results would ignore it."""
    for name, value in scoring_options.items():
        if value:
            raise UsageError(f"--{name} is for scoring, and the results are scored already.")


def join_commas(values: Iterable[str] | None) -> str:
    """Join a repeated option's values with commas: ["a,b", "c"] gives "a,b,c"."""
    return ",".join(values or [])


def parse_pairs(option: str, values: Iterable[str] | None) -> dict[str, str]:
    """Parse the `name=value` arguments of a repeated option. `option` is its name, for errors."""
    mapping: dict[str, str] = {}
    for pair in values or []:
        name, equals, value = pair.partition("=")
        if not equals:
            raise UsageError(f'{option} takes name=value, not "{pair}".')
        if mapping.setdefault(name, value) != value:
            raise UsageError(f'{option} has "{name}" twice. Give it one value.')
    return mapping


def report_failures(failures: Iterable[Mapping[str, str | None]]) -> None:
    """Print each failure's `file` and `error`, and exit with status 1 if there are any."""
    lines = [f"{failure['file']}: {failure['error']}" for failure in failures]
    if lines:
        say("\n".join(lines))
        raise typer.Exit(1)


def report_failed_rows(rows: Iterable["Prediction"]) -> None:
    """Call `report_failures` with the rows that have an error."""
    report_failures({"file": row.file, "error": row.error} for row in rows if row.error)


def print_timeline(timeline: "Timeline", output_format: str = "table") -> None:
    """Print results on standard output, as "table", "csv" or "jsonl"."""
    from rich.console import Console
    from rich.table import Table

    from affectfusion.results.table_writers import write_csv, write_jsonl
    from affectfusion.views.terminal import format_timeline

    if output_format == "csv":
        write_csv(data_stdout(), timeline.rows(), timeline.columns.declared)
    elif output_format == "jsonl":
        write_jsonl(data_stdout(), timeline.rows())
    else:
        console = Console(highlight=False)
        console.width = max(console.width, 120)  # A wrapped line is better than a cell cut short.
        for part in format_timeline(timeline):
            console.print(part, soft_wrap=not isinstance(part, Table))


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Yield a callback that draws a bar with the time left, if standard error is a terminal."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    with progress.Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        bar_id = bar.add_task("Starting", total=None)
        current_task = ""

        def report(task: str, done: float, total: float) -> None:
            nonlocal current_task
            if task != current_task:
                bar.reset(bar_id, description=task, completed=int(done))
                current_task = task
            bar.update(bar_id, completed=done, total=total)

        yield report
