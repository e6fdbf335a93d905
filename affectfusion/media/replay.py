"""Play a recording in real time, as if it were live input."""

import threading
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import chain, islice
from pathlib import Path

from affectfusion.core.errors import MediaError
from affectfusion.media.events import Frame, MediaEvent
from affectfusion.media.feed import Feed
from affectfusion.media.paths import printable_path
from affectfusion.media.recording import Recording


class Replay(Feed):
    """A file played in real time, as a source for `Recognizer.stream`.

    Parameters
    ----------
    path
        The recording. If it cannot be read, the stream raises `MediaError`.
    """

    def __init__(self, path: str | Path) -> None:
        super().__init__()
        self.name = printable_path(Path(path))
        self._path = Path(path)

    def _capture_threads(self) -> list[threading.Thread]:
        events = iter(Recording(self._path, short_audio_blocks=True))
        # The first event is read before the clock starts, so an unreadable file fails at once.
        try:
            first = list(islice(events, 1))
        except MediaError as error:
            raise MediaError(f"{self.name}: {error}") from error
        return [threading.Thread(target=self._play, args=[chain(first, events)], daemon=True)]

    def _play(self, events: Iterator[MediaEvent]) -> None:
        try:
            for event in events:
                if isinstance(event, Frame):
                    # The frame is converted here, once, since display and analysis both need it.
                    event = replace(event, rgb=cache(event.rgb), rgbx=None)
                    event.rgb()
                if self._closed.wait(max(event.time_s - self.clock(), 0)):
                    return
                self.put(event)
        except MediaError as error:
            self.failure = MediaError(f"{self.name}: {error}")
        finally:
            self.end()
