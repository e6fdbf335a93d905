"""The command line: one thin module for each command, which imports the library only when run.

This module imports next to nothing, because Ctrl-C prints a traceback until `main` has begun.
"""

import os
import sys
from contextlib import suppress

from affectfusion.cli.interrupts import quiet_interrupts


def main() -> None:
    """Run the command in `sys.argv`.

    The exit status is 0 for success, 1 if some input failed, 2 for wrong usage, and 130 after
    Ctrl-C, unless that is how the command is meant to end.
    """
    with quiet_interrupts():
        # Files are scored in parallel, one to a core, so BLAS threads would only contend.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        # A parent program may leave a pipe non-blocking, on which a write fails when it is full.
        if sys.platform != "win32":
            with suppress(OSError, ValueError):  # Standard output may have no file descriptor.
                os.set_blocking(sys.stdout.fileno(), True)
        _run_command()


def _run_command() -> None:
    """Run the application, and turn each expected error into one line and an exit status."""
    import typer

    from affectfusion.cli.app import app
    from affectfusion.core.errors import AffectFusionError, MediaError

    try:
        try:
            app(prog_name="affectfusion")
        finally:
            sys.stdout.flush()
    except (AffectFusionError, OSError) as error:
        with suppress(OSError):
            sys.stdout.close()  # Otherwise Python would write to a full disk again as it exits.
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1 if isinstance(error, MediaError | OSError) else 2)
    except MemoryError:
        typer.echo("Error: there is not enough memory for this input.", err=True)
        sys.exit(1)
