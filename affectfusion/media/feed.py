"""The bounded queue between live capture and analysis, which never blocks the capture."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from typing import Self

import numpy as np

from affectfusion.media.events import Frame, MediaEvent, Sound

# When analysis falls behind, a frame that is this many seconds older than the newest is dropped.
STALE_S = 0.3
# The most video frames that are queued.
_MAX_FRAMES = 48
# The most chunks of audio that are queued, which is 20 s of a microphone's.
_MAX_SOUNDS = 1000
# After this many seconds without an event, an empty `Sound` is yielded.
_IDLE_S = 0.5


class Feed:
    """A live source that other threads fill. Its queues are bounded, and drop their oldest events.

    Capture starts when the feed is iterated or entered as a context manager. A subclass overrides
    `_capture_threads`, or has `put` called from elsewhere.

    Attributes
    ----------
    name
        What the results have in their `file` column.
    newest_frame
        The latest frame, for display.
    notices
        The error message of each device that is not working now, under "camera" or "microphone".
    dropped_frames
        How many frames were dropped because analysis fell behind.
    failure
        The error that iteration raises after its last event, if any.
    """

    name = "live"

    def __init__(self) -> None:
        self.newest_frame: Frame | None = None
        self.notices: dict[str, str] = {}
        self.dropped_frames = 0
        self.failure: Exception | None = None
        self._frames: deque[Frame] = deque()
        self._sounds: deque[Sound] = deque(maxlen=_MAX_SOUNDS)
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self._threads: list[threading.Thread] = []
        self._started = False
        self._origin_s = time.monotonic()

    def clock(self) -> float:
        """Return the seconds since capture began."""
        return time.monotonic() - self._origin_s

    def put(self, event: MediaEvent) -> None:
        """Queue an event, from any thread. Stale or surplus older events are dropped."""
        with self._changed:
            if isinstance(event, Frame):
                self.newest_frame = event
                frames = self._frames
                frames.append(event)
                while len(frames) > _MAX_FRAMES or frames[0].time_s < event.time_s - STALE_S:
                    frames.popleft()
                    self.dropped_frames += 1
            else:
                self._sounds.append(event)
            self._changed.notify()

    def end(self) -> None:
        """Stop capturing. Events that are already queued are still yielded."""
        self._closed.set()
        with self._changed:
            self._changed.notify()

    def __enter__(self) -> Self:
        """Start capturing, unless it has started already."""
        if not self._started:
            self._threads = self._capture_threads()
            self._started = True
            self._origin_s = time.monotonic()
            for thread in self._threads:
                thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.end()
        for thread in self._threads:
            thread.join(timeout=2)

    def __iter__(self) -> Iterator[MediaEvent]:
        with self:
            while event := self._next_event():
                yield event
        if self.failure:
            raise self.failure

    def _capture_threads(self) -> list[threading.Thread]:
        """Return the threads that will call `put`, not yet started."""
        return []

    def _next_event(self) -> MediaEvent | None:
        """Wait for the earliest queued event. Return None once the feed has ended and is empty.

        If nothing arrives within `_IDLE_S`, return a `Sound` without samples.
        """
        frames, sounds = self._frames, self._sounds
        with self._changed:
            self._changed.wait_for(lambda: frames or sounds or self._closed.is_set(), _IDLE_S)
            if frames and not (sounds and sounds[0].time_s < frames[0].time_s):
                return frames.popleft()
            if sounds:
                return sounds.popleft()
        if self._closed.is_set():
            return None
        # The empty event advances the engine's time. Otherwise the last label would never expire.
        return Sound(max(self.clock() - _IDLE_S, 0), np.zeros(0, np.float32))
