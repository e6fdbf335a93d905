"""All that is done with a frame's pixels. It needs nothing else, so it can run ahead."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from affectfusion.core.arrays import Array
from affectfusion.core.errors import MediaError
from affectfusion.face.mesh import Each
from affectfusion.face.tracks import ALWAYS, FACE_TRACKS
from affectfusion.media.events import Event, Frame, Source, slot_of
from affectfusion.people.face_search import CROWDED
from affectfusion.people.tracker import FacePipelineSettings, FaceTracker, TrackletUpdate


class MeasuredFace(NamedTuple):
    """What it adds to its tracklet, its mesh in pixels, and its measures by name."""

    update: TrackletUpdate
    points: Array
    values: dict[str, Array | None]


class FrameAnalysis(NamedTuple):
    """A frame's `faces` are by tracklet. `changed` is any `Change` of the picture."""

    faces: dict[int, MeasuredFace]
    changed: bool
    problem: str | None


@dataclass(frozen=True)
class AnalysedFrame(Frame):
    analysis: FrameAnalysis = field(kw_only=True)


class FacePipeline:
    """Detects, tracks and measures the faces in `fps` frames a second."""

    def __init__(self, needs: Collection[str], fps: float, settings: FacePipelineSettings) -> None:
        self.fps, self._occlusion = fps, settings.occlusion
        self._names = sorted({*ALWAYS, *needs} - {"speech"})
        self._tracker = FaceTracker(settings)

    def __call__(self, frame: Frame, each: Each = map) -> FrameAnalysis:
        try:
            faces = self._tracker.follow(frame.time_s, (frame.rgbx or frame.rgb)(), each)
            problem = CROWDED if self._tracker.search.crowded else None
        except MediaError as error:
            faces, problem = {}, str(error)
        measured = {
            number: MeasuredFace(
                update, face.points, {n: FACE_TRACKS[n](face, self._occlusion) for n in self._names}
            )
            for number, (face, update) in faces.items()
        }
        return FrameAnalysis(measured, bool(self._tracker.change), problem)

    def due(self, source: Source) -> Iterator[Event]:
        """The events, in which only the frames that are to be analysed keep their pictures."""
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
                yield AnalysedFrame(
                    event.time_s, event.duration_s, _gone, analysis=self(event, each)
                )
            else:
                yield event


def _gone() -> Array:
    raise AssertionError("this frame's picture was let go")
