"""All that is done with a frame's pixels. It needs nothing else, so it can run ahead."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from affectfusion.core.arrays import Array
from affectfusion.core.errors import MediaError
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

    def __call__(self, frame: Frame) -> Watched:
        try:
            faces = self._tracker.follow(frame.time_s, (frame.padded or frame.rgb)())
            problem = CROWDED if self._tracker.crowded else None
        except MediaError as error:
            faces, problem = {}, str(error)
        measured = {
            track: WatchedFace(clues, face.points, {n: FACE_TRACKS[n](face) for n in self._names})
            for track, (face, clues) in faces.items()
        }
        return Watched(measured, self._tracker.sudden, problem)

    def all(self, source: Source) -> Iterator[Event]:
        """The events, with each frame that is due watched, and without the pictures."""
        last = -1
        for event in source:
            if not isinstance(event, Frame):
                yield event
            elif (slot := slot_of(event.time_s, self.fps)) > last:
                last, when = slot, (event.time_s, event.duration_s)
                yield WatchedFrame(*when, _gone, watched=self(event))
            else:
                yield Frame(event.time_s, event.duration_s, _gone)


def _gone() -> Array:
    raise AssertionError("this frame has been watched already")
