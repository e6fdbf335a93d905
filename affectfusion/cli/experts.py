"""`affectfusion experts`."""

import typer

from affectfusion.cli import common


def experts(expert: common.ExpertFiles = None) -> None:
    """List the experts that a config can name."""
    from affectfusion.experts import expert_class, expert_names

    for name in expert_names():
        kind = expert_class(name)
        summary = (kind.__doc__ or "").partition("\n")[0]
        typer.echo(f"{name:16}{kind.modality:6} {summary}")
