"""`affectfusion experts`."""

import typer


def experts() -> None:
    """List the experts that a config can name."""
    from affectfusion.experts import expert_class, expert_names

    for name in expert_names():
        expert = expert_class(name)
        summary = (expert.__doc__ or "").partition("\n")[0]
        typer.echo(f"{name:16}{expert.modality:7}{summary}")
