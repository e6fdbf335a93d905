"""What every source yields: frames and stretches of sound, in order of time."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from affectfusion.arrays import Array

SAMPLE_RATE = 16_000


@dataclass(frozen=True)
class Frame:
    """One upright picture. `rgb()` converts it, so that skipped frames cost nothing."""

    time_s: float
    duration_s: float
    rgb: Callable[[], Array]


@dataclass(frozen=True)
class Sound:
    """Mono float32 samples at `SAMPLE_RATE`."""

    time_s: float
    samples: Array

    @property
    def duration_s(self) -> float:
        return len(self.samples) / SAMPLE_RATE


Event = Frame | Sound
Source = Iterable[Event]
