"""The Typer application, which registers every command."""

from collections import Counter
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
from affectfusion.core.errors import UsageError


class _Command(TyperCommand):
    """A command that refuses a single-valued option given twice. Typer would keep the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        # The parser's third result lists an option once for each time that it is given.
        *_, options = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(options).items():
            if count > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                long_name = max(option.opts, key=len)
                raise UsageError(f"{long_name} is given twice, and takes one value.")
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
def _global_options(
    version: bool = typer.Option(False, "--version", help="Print the version."),
) -> None:
    """Read expressed emotion from face and voice together. Nothing leaves this machine."""
    if version:
        typer.echo(__version__)
        raise typer.Exit
