"""The last few seconds of faces, on the recording's clock."""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.media.events import Frame, slot_of
from affectfusion.media.faults import Damaged, Fault, note
from affectfusion.people.online import OnlineIdentities
from affectfusion.people.records import Track
from affectfusion.people.tracklets import Tracklet
from affectfusion.segments.face_pipeline import AnalysedFrame, FacePipeline
from affectfusion.segments.settings import EngineSettings

DEFAULT_FPS = 10.0
Tracks = dict[str, Track]
_Result = TypeVar("_Result")
_Key = TypeVar("_Key", bound=Hashable)


class _BufferedFrame(NamedTuple):
    time_s: float
    changed: bool
    faces: dict[Tracklet, dict[str, Array | None]]


class FaceBuffer:
    """Analyses `fps` frames a second, once each, for the tracks that someone `needs`.

    `in_view` has the newest frame's meshes in pixels, by name, for display. `frame_s` is how long
    the newest analysed frame lasts.
    """

    def __init__(
        self, needs: Collection[str], fps: float, speakers: int | None, settings: EngineSettings
    ) -> None:
        self.identities = OnlineIdentities(settings, speakers)
        self.pipeline = FacePipeline(needs, fps, settings)
        self.faults: list[Fault] = []
        self.in_view: dict[str, Array] = {}
        self.frame_s = 1 / fps
        self._frames: deque[_BufferedFrame] = deque()
        self._needed_s: dict[object, float] = {}
        self._slot = -1

    def add(self, frame: Frame) -> None:
        if (slot := slot_of(frame.time_s, self.pipeline.fps)) <= self._slot:
            self.frame_s = max(self.frame_s, frame.duration_s)
            return
        self._slot = slot
        analysis = frame.analysis if isinstance(frame, AnalysedFrame) else self.pipeline(frame)
        if analysis.problem:
            note(
                self.faults, Fault(analysis.problem, frame.time_s, frame.time_s + frame.duration_s)
            )
        self.frame_s = max(frame.duration_s, 1 / self.pipeline.fps)
        updates = {number: face.update for number, face in analysis.faces.items()}
        tracklets = self.identities.see(updates, self.frame_s)
        present = dict(zip(tracklets, analysis.faces.values(), strict=True))
        self.in_view = {tracklet.person.name: face.points for tracklet, face in present.items()}
        values = {tracklet: face.values for tracklet, face in present.items()}
        self._frames.append(_BufferedFrame(frame.time_s, analysis.changed, values))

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

    def times_s(self, start_s: float, end_s: float) -> Array:
        """Of the analysed frames, with or without faces."""
        return np.array([frame.time_s for frame in self._within(start_s, end_s)])

    def tracklets(self, start_s: float, end_s: float) -> set[Tracklet]:
        return {tracklet for frame in self._within(start_s, end_s) for tracklet in frame.faces}

    def between(self, start_s: float, end_s: float) -> dict[Tracklet, Tracks]:
        """The tracks of each tracklet that was in view, in the order of their numbers."""
        tracks = self.grouped(start_s, end_s, lambda tracklet: tracklet)
        return dict(sorted(tracks.items(), key=lambda item: item[0].number))

    def grouped(
        self, start_s: float, end_s: float, key: Callable[[Tracklet], _Key]
    ) -> dict[_Key, Tracks]:
        """The tracks of the faces in view, with those of tracklets that have one `key` joined."""
        steps: dict[_Key, dict[str, list[tuple[float, Array]]]] = defaultdict(
            lambda: defaultdict(list)
        )
        for frame in self._within(start_s, end_s):
            for tracklet, values in frame.faces.items():
                for name, value in values.items():
                    if value is not None:
                        steps[key(tracklet)][name].append((frame.time_s, value))
        return {
            group: {
                name: Track(*map(np.array, zip(*pairs, strict=True)))
                for name, pairs in series.items()
            }
            for group, series in steps.items()
        }

    def cuts(self, start_s: float, end_s: float) -> list[float]:
        """When the picture changed at once, and the faces in it too."""
        return [
            after.time_s
            for before, after in pairwise(self._frames)
            if start_s < after.time_s < end_s
            and after.changed
            and before.faces.keys() != after.faces.keys()
        ]

    def _within(self, start_s: float, end_s: float) -> Iterator[_BufferedFrame]:
        return (frame for frame in self._frames if start_s <= frame.time_s < end_s)
