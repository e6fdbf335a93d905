"""All that is done with a frame's pixels. It needs nothing else, so it can run ahead."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from affectfusion.core.arrays import Array
from affectfusion.core.errors import MediaError
from affectfusion.face.mesh import Each
from affectfusion.face.tracks import ALWAYS, FACE_TRACKS
from affectfusion.media.events import Event, Frame, Source, slot_of
from affectfusion.people.clues import Clues
from affectfusion.people.tracker import CROWDED, Tracker


class WatchedFace(NamedTuple):
    """Whose it may be, its mesh in pixels, and its measures by name."""

    clues: Clues
    points: Array
    values: dict[str, Array | None]


class Watched(NamedTuple):
    """A frame's `faces` are by track."""

    faces: dict[int, WatchedFace]
    sudden: bool
    problem: str | None


@dataclass(frozen=True)
class WatchedFrame(Frame):
    watched: Watched = field(kw_only=True)


class Watcher:
    def __init__(self, needs: Collection[str], fps: float) -> None:
        self.fps = fps
        self._names, self._tracker = sorted({*ALWAYS, *needs} - {"speech"}), Tracker()

    def __call__(self, frame: Frame, each: Each = map) -> Watched:
        try:
            faces = self._tracker.follow(frame.time_s, (frame.padded or frame.rgb)(), each)
            problem = CROWDED if self._tracker.crowded else None
        except MediaError as error:
            faces, problem = {}, str(error)
        measured = {
            track: WatchedFace(clues, face.points, {n: FACE_TRACKS[n](face) for n in self._names})
            for track, (face, clues) in faces.items()
        }
        return Watched(measured, self._tracker.sudden, problem)

    def due(self, source: Source) -> Iterator[Event]:
        """The events, in which only the frames that are to be watched keep their pictures."""
        last = -1
        for event in source:
            if not isinstance(event, Frame):
                yield event
            elif (slot := slot_of(event.time_s, self.fps)) > last:
                last = slot
                yield event
            else:
                yield Frame(event.time_s, event.duration_s, _gone)

    def all(self, due: Source, each: Each = map) -> Iterator[Event]:
        """The events of `due`, with what was seen in place of each picture."""
        for event in due:
            if isinstance(event, Frame) and event.rgb is not _gone:
                yield WatchedFrame(event.time_s, event.duration_s, _gone, watched=self(event, each))
            else:
                yield event


def _gone() -> Array:
    raise AssertionError("this frame's picture was let go")
