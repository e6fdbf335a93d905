"""How a file's decoding and the search for faces run ahead of its scoring. No row depends on it."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial

from affectfusion.core.ahead import Stage, in_process, in_turn, on_thread
from affectfusion.core.errors import MediaError
from affectfusion.core.workers import WorkerDied
from affectfusion.media.events import Event, Frame
from affectfusion.media.files import MediaFile
from affectfusion.media.recording import Recording
from affectfusion.segments.watching import Watcher

# A shorter video is done before a process has paid for its start.
_LONG_S = 20.0
_RUN_PIXELS, _RUN_EVENTS = 4e6, 100


def staged(source: Recording, watcher: Watcher | None, *, spread: bool) -> Stage[Event]:
    """The source's events, through the `watcher` if there is one. With `spread`, a long video
    takes more cores."""
    file = source.medium
    if not isinstance(file, MediaFile):  # A user's frames may all lie in one buffer.
        yield from source
        return
    spread = spread and source.picture and file.stated_duration_s() > _LONG_S and file.is_video()
    if spread and watcher and file.on_disk:
        try:
            yield from in_process(partial(_watched, source, watcher), _weight)
        except WorkerDied as error:
            raise MediaError(str(error)) from None
        return
    with closing((on_thread if spread else in_turn)(source, _weight)) as decoded:
        yield from in_turn(watcher.all(decoded), _weight) if watcher else decoded


def _watched(source: Recording, watcher: Watcher) -> Iterator[Event]:
    return watcher.all(on_thread(source, _weight))


def _weight(event: Event) -> float:
    return max(event.area / _RUN_PIXELS if isinstance(event, Frame) else 0, 1 / _RUN_EVENTS)
