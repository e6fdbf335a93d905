"""The last few seconds of faces, on the recording's clock."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.media.events import Frame, slot_of
from affectfusion.media.faults import Damaged, Fault, note
from affectfusion.people.cast import Appearance, Cast
from affectfusion.people.person import Person, Trace, name_order
from affectfusion.people.records import Track
from affectfusion.segments.watching import WatchedFrame, Watcher

DEFAULT_FPS = 10.0
# A face that moves or grows by this share of its height from one frame to the next has jumped.
_JUMP = 0.3
_Result = TypeVar("_Result")


class Presence(NamedTuple):
    """A person's face in a stretch of time. Of their appearances in it, the longest is first."""

    appearances: list[Appearance]
    tracks: dict[str, Track]


class _Seen(NamedTuple):
    time_s: float
    sudden: bool
    faces: dict[Appearance, dict[str, Array | None]]


class Faces:
    """Analyses `fps` frames a second, once each, for the tracks that someone `needs`.

    `in_view` has the newest frame's meshes in pixels, by name, for display.
    """

    def __init__(self, needs: Collection[str], fps: float, cast: Cast) -> None:
        self.cast = cast
        self.faults: list[Fault] = []
        self.in_view: dict[str, Array] = {}
        self.watcher = Watcher(needs, fps)
        self._frames: deque[_Seen] = deque()
        self._needed_s: dict[object, float] = {}
        self._slot = -1

    def add(self, frame: Frame) -> None:
        if (slot := slot_of(frame.time_s, self.watcher.fps)) <= self._slot:
            return
        self._slot = slot
        watched = frame.watched if isinstance(frame, WatchedFrame) else self.watcher(frame)
        if watched.problem:
            note(self.faults, Fault(watched.problem, frame.time_s, frame.time_s + frame.duration_s))
        appearances = self.cast.see({track: face.clues for track, face in watched.faces.items()})
        present = dict(zip(appearances, watched.faces.values(), strict=True))
        self.in_view = {own.person.name: face.points for own, face in present.items()}
        values = {own: face.values for own, face in present.items()}
        self._frames.append(_Seen(frame.time_s, watched.sudden, values))

    def checked(self, results: Iterable[_Result]) -> Iterator[_Result]:
        """These, and then as an error whatever kept frames from being read."""
        try:
            yield from results
        except Damaged as error:
            raise Damaged([*error.faults, *self.faults]) from None
        if self.faults:
            raise Damaged(self.faults)

    def forget_before(self, time_s: float, reader: object) -> None:
        """As far as no other reader still needs them."""
        self._needed_s[reader] = time_s
        while self._frames and self._frames[0].time_s < min(self._needed_s.values()):
            self._frames.popleft()

    def between(self, start_s: float, end_s: float) -> dict[Person, Presence]:
        """Who was in view, in the order of their numbers."""
        steps: dict[Person, dict[str, list[tuple[float, Array]]]] = defaultdict(
            lambda: defaultdict(list)
        )
        counts: dict[Appearance, int] = defaultdict(int)
        for time_s, _, faces in (one for one in self._frames if start_s <= one.time_s < end_s):
            for own, values in faces.items():
                counts[own] += 1
                for name, value in values.items():
                    if value is not None:
                        steps[own.person][name].append((time_s, value))
        longest = sorted(counts, key=lambda own: -counts[own])
        return {
            person: Presence(
                [own for own in longest if own.person is person],
                {n: Track(*map(np.array, zip(*v, strict=True))) for n, v in steps[person].items()},
            )
            for person in sorted(steps, key=lambda person: name_order(person.name))
        }

    def trace_of(self, person: Person) -> Trace | None:
        """Their latest, if they were seen in the last few seconds."""
        seen = (own for frame in reversed(self._frames) for own in frame.faces)
        return next((own.trace for own in seen if own.person is person), None)

    def cuts(self, start_s: float, end_s: float) -> list[float]:
        """When a new shot began. One that changes nothing about the faces does not count."""
        return [
            after.time_s
            for before, after in pairwise(self._frames)
            if start_s < after.time_s < end_s and after.sudden and _differ(before, after)
        ]


def _differ(before: _Seen, after: _Seen) -> bool:
    old, new = (
        {own.person: np.asarray(values["box"]) for own, values in one.faces.items()}
        for one in (before, after)
    )
    jumped = (np.abs(box - new[person]).max() > _JUMP * box[3] for person, box in old.items())
    return old.keys() != new.keys() or any(jumped)
