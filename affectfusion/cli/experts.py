"""`affectfusion experts`: listing the registered experts."""

import typer

from affectfusion.cli import common


def experts(expert: common.ExpertFiles = None) -> None:
    """List the experts that a config can name."""
    from affectfusion.experts import expert_class, expert_names

    for name in expert_names():
        cls = expert_class(name)
        summary, _, _ = (cls.__doc__ or "").partition("\n")
        typer.echo(f"{name:16}{cls.modality:6} {summary}")
