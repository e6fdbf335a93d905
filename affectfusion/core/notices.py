"""Warnings for the user, and helpers for wording messages."""

import logging
from collections.abc import Iterable

# Logs a warning. Unless a program configures logging, Python prints it on standard error.
notify = logging.getLogger("affectfusion").warning


def format_count(count: int, noun: str) -> str:
    """Format a count with its noun, which must have a regular plural: "1 row", "2 rows"."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def format_list(names: Iterable[str], limit: int = 5) -> str:
    """Join the first `limit` names with commas, and count the rest: "a, b and 3 more"."""
    names = list(names)
    text = ", ".join(names[:limit])
    return f"{text} and {len(names) - limit} more" if len(names) > limit else text
