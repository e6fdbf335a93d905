"""How a file's decoding and the search for faces run ahead of its scoring. No row depends on it."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from affectfusion.core.ahead import Rivals, Stage, in_process, in_turn, on_thread
from affectfusion.core.errors import MediaError
from affectfusion.core.workers import WorkerDied
from affectfusion.media.events import Event, Frame, Source
from affectfusion.media.faults import Fault
from affectfusion.media.files import MediaFile
from affectfusion.media.recording import Recording
from affectfusion.segments.watching import WatchedFrame, Watcher

# A shorter video is done before a process has paid for its start.
_LONG_S = 20.0
# A larger one's time goes into decoding, for which a thread does as well, in less memory.
_LARGE_PIXELS = 1920 * 1200
_RUN_PIXELS, _RUN_FACES, _RUN_EVENTS = 8e6, 40, 100
# So many keep up with the one that cuts out the faces.
_MESH_THREADS = 2


def staged(source: Recording, watcher: Watcher | None, *, spread: bool) -> Stage[Event]:
    """The source's events, through the `watcher` if there is one. With `spread`, a long video
    takes more cores."""
    file = source.medium
    if not isinstance(file, MediaFile):  # A user's frames may all lie in one buffer.
        yield from source
        return
    long = spread and source.picture and file.stated_duration_s() > _LONG_S
    area = file.stated_area() if long else 0
    apart = 0 < area <= _LARGE_PIXELS
    if apart and watcher and isinstance(path := file.content, Path) and _opens_anywhere(path):
        # The sound is read here, so that the watcher shares Python's lock with as little as can be.
        with closing(in_process(partial(_watch, file, watcher), _weight)) as watched:
            yield from in_turn(replace(source, medium=_WatchedFile(path, watched)), _weight)
    elif watcher:
        with closing(_watched(source, watcher, spread=area > 0)) as events:
            yield from in_turn(events, _weight)
    else:
        yield from (on_thread if area else in_turn)(source, _weight)


def _watched(source: Source, watcher: Watcher, *, spread: bool) -> Stage[Event]:
    with (
        closing((on_thread if spread else in_turn)(watcher.due(source), _weight)) as due,
        ThreadPoolExecutor(_MESH_THREADS) as threads,
    ):
        yield from watcher.all(due, threads.map if spread else map)


def _opens_anywhere(path: Path) -> bool:
    """To another process, a name such as /dev/stdin means something else."""
    return not any(map(path.absolute().is_relative_to, ("/dev", "/proc")))


def _watch(file: MediaFile, watcher: Watcher) -> Iterator[Event | Fault]:
    """The file's frames, watched, and then its picture's faults."""
    faults: list[Fault] = []
    rival = Rivals()
    frames = rival(file.read_frames(0.0, faults, watcher.fps))
    yield from rival(_watched(frames, watcher, spread=True))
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
    return max(pixels / _RUN_PIXELS, faces / _RUN_FACES, 1 / _RUN_EVENTS)
