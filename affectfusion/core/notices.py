"""What a user should hear of, though nothing failed."""

import logging
from collections.abc import Iterable

# Unless a program sets logging up otherwise, Python prints this on standard error.
notify = logging.getLogger("affectfusion").warning


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def listed(names: Iterable[str], most: int = 5) -> str:
    every = list(names)
    return ", ".join(every[:most]) + (f" and {len(every) - most} more" if every[most:] else "")
