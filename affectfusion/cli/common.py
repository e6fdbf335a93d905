"""The options and messages that several commands share."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from affectfusion.errors import UsageError
from affectfusion.progress import Progress

if TYPE_CHECKING:
    from affectfusion.recognizer import Recognizer

Corpora = Annotated[
    list[str], typer.Argument(help="kind=folder, or a table with file and label columns.")
]
ModelFolder = Annotated[Path | None, Option("--model", help="A trained model's folder.")]
ProfileFile = Annotated[Path | None, Option("--profile", help="A profile from `calibrate`.")]
Person = Annotated[int | None, Option(min=1, help="The face whose profile it is, from the left.")]
Fps = Annotated[float, Option(help="How many frames a second to analyse.")]
Jobs = Annotated[int | None, Option(min=1, help="Worker processes.", show_default="all cores")]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler to work on.")]
Extras = Annotated[
    str, Option("--with", help="More columns: branches,experts,prosody,aus,quality.")
]
Group = Annotated[str | None, Option(help="The people's group, for a model with group_svm.")]
Cues = Annotated[Path | None, Option(help="A tree of cues from `train-cues`.")]


def say(message: str) -> None:
    typer.echo(message, err=True)


def load(model: Path | None, profile: Path | None) -> "Recognizer":
    """The recognizer, with a word on any part of the profile that its model cannot use."""
    from affectfusion import recognizer

    loaded = recognizer.load(model, profile=profile)
    if loaded.profile and (experts := loaded.profile.outdated(loaded.model)):
        say(
            f"{profile} was made with another {' and '.join(experts)}, so this model uses only "
            f"the rest of it. To fill that in: calibrate ... --profile {profile} -o {profile}"
        )
    return loaded


def pairs(option: str, values: Iterable[str] | None) -> dict[str, str]:
    """`name=value` arguments as a mapping."""
    for value in values or []:
        if "=" not in value:
            raise UsageError(f'{option} takes name=value, not "{value}".')
    return dict(value.split("=", 1) for value in values or [])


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
