"""The command line: one thin file for each command. They import the library only when run."""

import os
import signal
import sys
from contextlib import suppress

import typer

from affectfusion import __version__
from affectfusion.cli import (
    analyse,
    calibrate,
    demo,
    evaluate,
    experts,
    live,
    render,
    report,
    review,
    score,
    studio,
    train,
    train_cues,
)
from affectfusion.core.errors import AffectFusionError, MediaError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (
    demo.demo,
    score.score,
    report.report,
    review.review,
    render.render,
    analyse.analyse,
    live.live,
    studio.studio,
    calibrate.calibrate,
    train.train,
    evaluate.evaluate,
    train_cues.train_cues,
    experts.experts,
):
    app.command()(command)


@app.callback(invoke_without_command=True)
def _about(version: bool = typer.Option(False, "--version", help="Print the version.")) -> None:
    """Read expressed emotion from face and voice together. Nothing leaves this machine."""
    if version:
        typer.echo(__version__)
        raise typer.Exit


def main() -> None:
    """Exit status: 0 all well, 1 some input failed, 2 wrong usage."""
    # Files run side by side, one to a core. The libraries' own threads would only fight.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A hang-up or a scheduler's notice ends a command as Ctrl-C does, with its work saved.
    for name in {"SIGHUP", "SIGTERM"} & set(dir(signal)):
        if signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), signal.default_int_handler)
    try:
        try:
            app(prog_name="affectfusion")
        finally:
            sys.stdout.flush()
    except (AffectFusionError, OSError) as error:
        with suppress(OSError):
            sys.stdout.close()  # Or Python would try a full disk again as it exits.
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1 if isinstance(error, MediaError | OSError) else 2)
