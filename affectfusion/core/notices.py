"""What a user should hear of, though nothing failed."""

import logging

# Unless a program sets logging up otherwise, Python prints this on standard error.
notify = logging.getLogger("affectfusion").warning


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
