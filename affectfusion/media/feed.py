"""Where live capture hands its events over, without ever waiting for the analysis."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from typing import Self

import numpy as np

from affectfusion.media.events import Event, Frame, Sound

# When the analysis falls behind, a frame this much older than the newest is not worth its time.
STALE_S = 0.3
_MOST_FRAMES = 48
_MOST_SOUNDS = 1000
_QUIET_S = 0.5


class Feed:
    """A source that other threads fill. Its queues are bounded, and drop their oldest.

    `newest` is the frame to display. `notices` says, by device, what is wrong with it now.
    """

    name = "live"

    def __init__(self) -> None:
        self.newest: Frame | None = None
        self.notices: dict[str, str] = {}
        self.dropped = 0
        self.failure: Exception | None = None
        self._frames: deque[Frame] = deque()
        self._sounds: deque[Sound] = deque(maxlen=_MOST_SOUNDS)
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self._threads: list[threading.Thread] = []
        self._began, self._origin = False, time.monotonic()

    def clock(self) -> float:
        """Seconds since capture began."""
        return time.monotonic() - self._origin

    def put(self, event: Event) -> None:
        with self._changed:
            if isinstance(event, Frame):
                self.newest, frames = event, self._frames
                frames.append(event)
                while len(frames) > _MOST_FRAMES or frames[0].time_s < event.time_s - STALE_S:
                    frames.popleft()
                    self.dropped += 1
            else:
                self._sounds.append(event)
            self._changed.notify()

    def end(self) -> None:
        """Stop capturing. What is queued is still given out."""
        self._closed.set()
        with self._changed:
            self._changed.notify()

    def __enter__(self) -> Self:
        """Begin capturing, unless that has happened."""
        if not self._began:
            self._began, self._threads = True, self._capture()
            self._origin = time.monotonic()
            for thread in self._threads:
                thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.end()
        for thread in self._threads:
            thread.join(timeout=2)

    def __iter__(self) -> Iterator[Event]:
        with self:
            while event := self._next():
                yield event
        if self.failure:
            raise self.failure

    def _capture(self) -> list[threading.Thread]:
        """The threads that will call `put`."""
        return []

    def _next(self) -> Event | None:
        frames, sounds = self._frames, self._sounds
        with self._changed:
            self._changed.wait_for(lambda: frames or sounds or self._closed.is_set(), _QUIET_S)
            if frames and not (sounds and sounds[0].time_s < frames[0].time_s):
                return frames.popleft()
            if sounds:
                return sounds.popleft()
        if self._closed.is_set():
            return None
        # With nothing coming in, time must still pass, or the last label would stand for ever.
        return Sound(max(self.clock() - _QUIET_S, 0), np.zeros(0, np.float32))
