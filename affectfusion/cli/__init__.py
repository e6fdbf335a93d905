"""The command line: one thin file for each command. They import the library only when run."""

import os
import signal
import sys
from collections import Counter
from contextlib import suppress
from typing import Any

import typer
from typer.core import TyperCommand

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
from affectfusion.core.errors import AffectFusionError, MediaError, UsageError


class _Command(TyperCommand):
    """Refuses an option that takes one value and is given two. Typer would keep the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(given).items():
            if count > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                raise UsageError(
                    f"{max(option.opts, key=len)} is given twice, and takes one value."
                )
        return super().parse_args(ctx, args)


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
    app.command(cls=_Command)(command)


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
    # A parent program may leave a pipe non-blocking, on which a write fails when it is full.
    if sys.platform != "win32":
        with suppress(OSError, ValueError):  # It may be no file at all.
            os.set_blocking(sys.stdout.fileno(), True)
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
    except MemoryError:
        typer.echo("Error: there is not enough memory for this input.", err=True)
        sys.exit(1)
