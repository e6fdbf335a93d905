"""The face pipeline: detection, tracking and measurement, which is all that reads a frame's pixels.

It depends on no other stage, so it can run ahead of them, also in another process.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from affectfusion.core.arrays import Array
from affectfusion.core.errors import MediaError
from affectfusion.face.extractors import ALWAYS_EXTRACTED, FACE_EXTRACTORS
from affectfusion.face.mesh import MapFunction
from affectfusion.media.events import Frame, MediaEvent, Source, frame_slot
from affectfusion.people.face_search import TOO_MANY_FACES_MESSAGE
from affectfusion.people.tracker import FacePipelineSettings, FaceTracker, TrackletUpdate


class MeasuredFace(NamedTuple):
    """One face in one frame.

    Attributes
    ----------
    update
        What this frame adds to the face's tracklet.
    points
        Its mesh, in the frame's pixels.
    features
        Its measurements, by their names in `FACE_EXTRACTORS`. None means that one could not be
        made.
    """

    update: TrackletUpdate
    points: Array
    features: dict[str, Array | None]


class FrameAnalysis(NamedTuple):
    """The face pipeline's result for one frame.

    Attributes
    ----------
    faces
        By the number of their tracklet.
    picture_changed
        Whether shot detection found a cut, a dissolve, or a sudden change in a part of the picture.
    problem
        A message for the user, if the frame was unreadable or had too many faces.
    """

    faces: dict[int, MeasuredFace]
    picture_changed: bool
    problem: str | None


@dataclass(frozen=True)
class AnalysedFrame(Frame):
    """A frame that has its analysis in place of its pixels."""

    analysis: FrameAnalysis = field(kw_only=True)


class FacePipeline:
    """Detects, tracks and measures the faces in a source's frames, which must come in order.

    Parameters
    ----------
    needs
        The names of the feature series to compute, beside those that the engine always needs. The
        name "speech", by which an expert asks for audio, is ignored.
    fps
        How many frames to analyse per second.
    settings
        The settings of detection, tracking and occlusion.
    """

    def __init__(self, needs: Collection[str], fps: float, settings: FacePipelineSettings) -> None:
        self.fps = fps
        self._occlusion_settings = settings.occlusion
        self._feature_names = sorted({*ALWAYS_EXTRACTED, *needs} - {"speech"})
        self._tracker = FaceTracker(settings)

    def __call__(self, frame: Frame, map_faces: MapFunction = map) -> FrameAnalysis:
        """Analyse one frame. `map_faces` may be a thread pool's `map`, for parallel meshes.

        A frame that cannot be decoded raises no error: its result has no faces, and a `problem`.
        """
        try:
            faces = self._tracker.track_frame(frame.time_s, (frame.rgbx or frame.rgb)(), map_faces)
            problem = TOO_MANY_FACES_MESSAGE if self._tracker.search.too_many_faces else None
        except MediaError as error:
            faces, problem = {}, str(error)
        measured_faces = {}
        for number, (face, update) in faces.items():
            features = {
                name: FACE_EXTRACTORS[name](face, self._occlusion_settings)
                for name in self._feature_names
            }
            measured_faces[number] = MeasuredFace(update, face.points, features)
        return FrameAnalysis(measured_faces, bool(self._tracker.change), problem)

    def subsample(self, source: Source) -> Iterator[MediaEvent]:
        """Yield every event, but drop the pixels of the frames that will not be analysed."""
        last_slot = -1
        for event in source:
            if not isinstance(event, Frame):
                yield event
                continue
            slot = frame_slot(event.time_s, self.fps)
            if slot > last_slot:
                last_slot = slot
                yield event
            else:
                yield Frame(event.time_s, event.duration_s, _no_pixels)

    def analyse_events(self, events: Source, map_faces: MapFunction = map) -> Iterator[MediaEvent]:
        """Analyse each frame that `subsample` has left its pixels, and pass on all else."""
        for event in events:
            if isinstance(event, Frame) and event.rgb is not _no_pixels:
                analysis = self(event, map_faces)
                yield AnalysedFrame(event.time_s, event.duration_s, _no_pixels, analysis=analysis)
            else:
                yield event


def _no_pixels() -> Array:
    """Serve as the `Frame.rgb` of a frame without pixels, and as the mark of such a frame."""
    raise AssertionError("this frame's pixels were dropped")
