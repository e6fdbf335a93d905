"""The events that every source yields in order of time: video frames and chunks of audio."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from affectfusion.core.arrays import Array
from affectfusion.core.errors import MediaError

# All audio is resampled to this rate, in hertz.
SAMPLE_RATE = 16_000
# Containers round their timestamps, so only a larger step, in seconds, is a real gap or overlap.
JITTER_S = 0.04


@dataclass(frozen=True)
class Frame:
    """One upright video frame. It is converted on demand, so a skipped frame costs nothing.

    Attributes
    ----------
    time_s
        When it is shown, in seconds from the source's start.
    duration_s
        How long it is shown, or 0 if that is unknown.
    rgb
        Returns it as (height, width, 3) bytes.
    rgbx
        Returns it as (height, width, 4) bytes. The fourth is padding, which makes `media.pixels`
        faster. Only a video file's frames have this.
    area
        Its number of pixels as stored, for a video file's frame, and otherwise 0.
    """

    time_s: float
    duration_s: float
    rgb: Callable[[], Array]
    rgbx: Callable[[], Array] | None = None
    area: int = 0


@dataclass(frozen=True)
class Sound:
    """A chunk of mono audio.

    Attributes
    ----------
    time_s
        The time of its first sample, in seconds from the source's start.
    samples : (samples,) array
        float32 at `SAMPLE_RATE`.
    channel
        0 for the downmix of all channels, or else the channel's number, counted from 1.
    """

    time_s: float
    samples: Array
    channel: int = 0

    @property
    def duration_s(self) -> float:
        """Its length in seconds."""
        return len(self.samples) / SAMPLE_RATE


MediaEvent = Frame | Sound
# A recording or a live feed: its events in order of time.
Source = Iterable[MediaEvent]
_Result = TypeVar("_Result")


def frame_slot(time_s: float, fps: float) -> int:
    """Return the index of the slot, 1 / `fps` seconds long, that a time falls in.

    Only the first frame in each slot is analysed. Slots start a quarter of their length early, so
    that a frame whose timestamp was rounded down still falls in the slot that it was meant for.
    """
    return math.floor(time_s * fps + 0.25)


def drain_source(
    source: Source,
    push: Callable[[MediaEvent], Iterable[_Result]],
    finish: Callable[[], Iterable[_Result]],
) -> Iterator[_Result]:
    """Run a whole source through an incremental stage, and yield the stage's results.

    Parameters
    ----------
    source
        The events.
    push
        Takes one event, and returns the results that are ready.
    finish
        Flushes the stage, and returns the remaining results.

    Raises
    ------
    MediaError
        If the source breaks off. A stage that got any events is flushed first.
    """
    any_pushed = False
    try:
        for event in source:
            yield from push(event)
            any_pushed = True
    except MediaError:
        if any_pushed:
            yield from finish()
        raise
    yield from finish()
