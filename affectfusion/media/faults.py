"""Intervals of a recording that could not be read, as distinct from those with nobody in them."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from affectfusion.core.errors import MediaError

# Faults with the same cause are merged across a gap of up to this many seconds.
_MERGE_GAP_S = 1.0


class Fault(NamedTuple):
    """An interval that could not be read.

    Attributes
    ----------
    cause
        A sentence for the user.
    start_s, end_s
        In seconds. Both are infinite for a fault that ended the reading.
    """

    cause: str
    start_s: float = math.inf
    end_s: float = math.inf

    def __str__(self) -> str:
        if self.end_s > self.start_s:
            return f"from {self.start_s:.1f} to {self.end_s:.1f} s, {self.cause}"
        return self.cause


class DamagedMediaError(MediaError):
    """The error of a damaged recording, raised after everything readable has been yielded.

    Attributes
    ----------
    faults
        In order of time, with neighbours of the same cause merged.
    """

    def __init__(self, faults: Iterable[Fault]) -> None:
        self.faults: list[Fault] = []
        for fault in sorted(faults, key=lambda fault: fault.start_s):
            add_fault(self.faults, fault)
        super().__init__(self.faults)

    def __str__(self) -> str:
        first, *others = self.faults
        return f"{first} There are {len(others)} more faults." if others else str(first)


def add_fault(faults: list[Fault], fault: Fault) -> None:
    """Append a fault to the list, or extend the last one if this continues it."""
    last = faults[-1] if faults else None
    if last and last.cause == fault.cause and fault.start_s <= last.end_s + _MERGE_GAP_S:
        start_s, end_s = min(last.start_s, fault.start_s), max(last.end_s, fault.end_s)
        faults[-1] = Fault(last.cause, start_s, end_s)
    else:
        faults.append(fault)


def faults_from_error(error: MediaError) -> list[Fault]:
    """Return a `DamagedMediaError`'s faults, or another error's message as one untimed fault."""
    return error.faults if isinstance(error, DamagedMediaError) else [Fault(str(error))]
