"""Stretches of a recording that could not be read, which are not stretches with nobody in them."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from affectfusion.core.errors import MediaError

_SAME_FAULT_S = 1.0


class Fault(NamedTuple):
    """Without times, it is what ended the reading."""

    cause: str
    start_s: float = math.inf
    end_s: float = math.inf

    def __str__(self) -> str:
        if self.end_s > self.start_s:
            return f"from {self.start_s:.1f} to {self.end_s:.1f} s, {self.cause}"
        return self.cause


class Damaged(MediaError):
    """Raised once all that could be read has been."""

    def __init__(self, faults: Iterable[Fault]) -> None:
        self.faults: list[Fault] = []
        for fault in sorted(faults, key=lambda fault: fault.start_s):
            note(self.faults, fault)
        super().__init__(self.faults)

    def __str__(self) -> str:
        more = len(self.faults) - 1
        return f"{self.faults[0]}{f' There are {more} more faults.' if more else ''}"


def note(faults: list[Fault], fault: Fault) -> None:
    """Add a fault, or lengthen the last one where this goes on from it."""
    last = faults[-1] if faults else None
    if last and last.cause == fault.cause and fault.start_s <= last.end_s + _SAME_FAULT_S:
        start_s, end_s = min(last.start_s, fault.start_s), max(last.end_s, fault.end_s)
        faults[-1] = Fault(last.cause, start_s, end_s)
    else:
        faults.append(fault)


def faults_of(error: MediaError) -> list[Fault]:
    return error.faults if isinstance(error, Damaged) else [Fault(str(error))]
