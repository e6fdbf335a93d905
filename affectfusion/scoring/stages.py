"""How a file's decoding and the search for faces run ahead of its scoring. No row depends on it."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from affectfusion.core.ahead import Stage, in_process, in_turn, on_thread
from affectfusion.core.errors import MediaError
from affectfusion.core.workers import WorkerDied
from affectfusion.media.events import Event, Frame
from affectfusion.media.faults import Fault
from affectfusion.media.files import MediaFile
from affectfusion.media.recording import Recording
from affectfusion.segments.watching import WatchedFrame, Watcher

# A shorter video is done before a process has paid for its start.
_LONG_S = 20.0
# A larger one's time goes into decoding, for which a thread does as well, in less memory.
_LARGE_PIXELS = 1920 * 1200
_RUN_PIXELS, _RUN_EVENTS = 16e6, 100


def staged(source: Recording, watcher: Watcher | None, *, spread: bool) -> Stage[Event]:
    """The source's events, through the `watcher` if there is one. With `spread`, a long video
    takes more cores."""
    file = source.medium
    if not isinstance(file, MediaFile):  # A user's frames may all lie in one buffer.
        yield from source
        return
    spread = spread and source.picture and file.stated_duration_s() > _LONG_S and file.is_video()
    apart = spread and file.stated_area() <= _LARGE_PIXELS
    if apart and watcher and isinstance(path := file.content, Path) and _opens_anywhere(path):
        # The sound is read here, so that the watcher shares Python's lock with as little as can be.
        with closing(in_process(partial(_watch, file, watcher), _weight)) as watched:
            yield from in_turn(replace(source, medium=_WatchedFile(path, watched)), _weight)
        return
    with closing((on_thread if spread else in_turn)(source, _weight)) as decoded:
        yield from in_turn(watcher.all(decoded), _weight) if watcher else decoded


def _opens_anywhere(path: Path) -> bool:
    """To another process, a name such as /dev/stdin means something else."""
    return not any(map(path.absolute().is_relative_to, ("/dev", "/proc")))


def _watch(file: MediaFile, watcher: Watcher) -> Iterator[Event | Fault]:
    """The file's frames, watched, and then its picture's faults."""
    faults: list[Fault] = []
    yield from watcher.all(on_thread(file.read_frames(0.0, faults, watcher.fps), _weight))
    yield from faults


class _WatchedFile(MediaFile):
    """A file whose picture another process reads."""

    def __init__(self, path: Path, watched: Iterator[Event | Fault]) -> None:
        super().__init__(path)
        self._watched = watched

    def read_frames(
        self, start_s: float, faults: list[Fault], fps: float | None = None
    ) -> Iterator[Frame]:
        try:
            for item in self._watched:
                if isinstance(item, Frame):
                    yield item
                elif isinstance(item, Fault):
                    faults.append(item)
        except WorkerDied as error:
            raise MediaError(str(error)) from None


def _weight(event: Event | Fault) -> float:
    """Its share of a run, by the memory that it takes."""
    faces = len(event.watched.faces) if isinstance(event, WatchedFrame) else 0
    pixels = event.area if isinstance(event, Frame) else 0
    return max(pixels / _RUN_PIXELS, max(faces, 1) / _RUN_EVENTS)
