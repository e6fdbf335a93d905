"""What every source yields: frames and stretches of sound, in order of time."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from affectfusion.core.arrays import Array
from affectfusion.core.errors import MediaError

SAMPLE_RATE = 16_000
# Containers round their time stamps, so only a larger step is a real gap or overlap.
JITTER_S = 0.04


@dataclass(frozen=True)
class Frame:
    """One upright picture. `rgb()` converts it, so that skipped frames cost nothing.

    A file's frames also tell their `area` in pixels, and can be converted straight to `padded`.
    """

    time_s: float
    duration_s: float
    rgb: Callable[[], Array]
    padded: Callable[[], Array] | None = None
    area: int = 0


@dataclass(frozen=True)
class Sound:
    """Mono float32 samples at `SAMPLE_RATE`: all the sound, or one `channel`, counted from 1."""

    time_s: float
    samples: Array
    channel: int = 0

    @property
    def duration_s(self) -> float:
        return len(self.samples) / SAMPLE_RATE


Event = Frame | Sound
Source = Iterable[Event]
_Result = TypeVar("_Result")


def slot_of(time_s: float, fps: float) -> int:
    """Of the frames in one slot, the first is analysed."""
    return math.floor(time_s * fps + 0.25)


def drained(
    source: Source,
    push: Callable[[Event], Iterable[_Result]],
    finish: Callable[[], Iterable[_Result]],
) -> Iterator[_Result]:
    """What each event gives, and then the end. A source that breaks off is finished too, before
    its error is passed on."""
    began = False
    try:
        for event in source:
            yield from push(event)
            began = True
    except MediaError:
        yield from finish() if began else ()
        raise
    yield from finish()
