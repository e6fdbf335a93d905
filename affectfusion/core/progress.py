"""How long work tells its caller where it is. Library code never prints."""

from collections.abc import Callable

# Called with what is being done, how much is done, and how much there is.
Progress = Callable[[str, float, float], None]


def unreported(task: str, done: float, total: float) -> None:
    """The default `Progress`."""
