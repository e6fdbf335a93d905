"""The callback by which long work reports its progress, since library code never prints."""

from collections.abc import Callable

# It is called with the task's name, the amount that is done, and the total amount.
Progress = Callable[[str, float, float], None]


def no_progress(task: str, done: float, total: float) -> None:
    """Ignore progress. This is the default `Progress`."""
