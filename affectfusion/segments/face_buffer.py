"""A buffer of the last few seconds of face measurements, by frame and tracklet."""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.media.events import Frame, frame_slot
from affectfusion.media.faults import DamagedMediaError, Fault, add_fault
from affectfusion.people.feature_series import FeatureSeries
from affectfusion.people.online import OnlineIdentities
from affectfusion.people.tracklets import Person, Tracklet
from affectfusion.segments.face_pipeline import AnalysedFrame, FacePipeline
from affectfusion.segments.settings import EngineSettings

# How many frames are analysed per second, unless the user says otherwise.
DEFAULT_FPS = 10.0
# One face's feature series, by their names in `FACE_EXTRACTORS`.
FaceSeries = dict[str, FeatureSeries]

_Result = TypeVar("_Result")
_Key = TypeVar("_Key", bound=Hashable)


class _BufferedFrame(NamedTuple):
    time_s: float
    picture_changed: bool
    features_by_tracklet: dict[Tracklet, dict[str, Array | None]]


class FaceBuffer:
    """Runs the face pipeline on incoming frames, and keeps the measurements but not the pixels.

    A method that takes `start_s` and `end_s` uses the frames in [start_s, end_s). Several
    segmenters may share one buffer; each is then a *reader* of it.

    Parameters
    ----------
    needs
        The names of the feature series to compute.
    fps
        How many frames to analyse per second.
    speaker_count
        How many people speak, if the user gave that number.
    settings
        The engine's settings.

    Attributes
    ----------
    identities
        Online identity assignment, which is updated with every analysed frame.
    pipeline
        The face pipeline. A caller may run it ahead, and add the `AnalysedFrame`s instead.
    faults
        The intervals whose frames could not be read, or not be analysed in full.
    visible_meshes
        The newest frame's meshes in pixels, by person's name, for display.
    frame_duration_s
        How long the newest analysed frame lasts.
    """

    def __init__(
        self,
        needs: Collection[str],
        fps: float,
        speaker_count: int | None,
        settings: EngineSettings,
    ) -> None:
        self.identities = OnlineIdentities(settings, speaker_count)
        self.pipeline = FacePipeline(needs, fps, settings)
        self.faults: list[Fault] = []
        self.visible_meshes: dict[str, Array] = {}
        self.frame_duration_s = 1 / fps
        self._frames: deque[_BufferedFrame] = deque()
        self._needed_from_s: dict[object, float] = {}
        self._last_slot = -1

    def add(self, frame: Frame) -> None:
        """Analyse and buffer a frame, if it is the first in its slot of 1 / `fps` seconds.

        This also updates `identities`. A frame that cannot be read is added to `faults`.
        """
        slot = frame_slot(frame.time_s, self.pipeline.fps)
        if slot <= self._last_slot:
            self.frame_duration_s = max(self.frame_duration_s, frame.duration_s)
            return
        self._last_slot = slot
        self.frame_duration_s = max(frame.duration_s, 1 / self.pipeline.fps)

        analysis = frame.analysis if isinstance(frame, AnalysedFrame) else self.pipeline(frame)
        if analysis.problem:
            fault = Fault(analysis.problem, frame.time_s, frame.time_s + frame.duration_s)
            add_fault(self.faults, fault)

        updates = {number: face.update for number, face in analysis.faces.items()}
        tracklets = self.identities.add_frame(updates, self.frame_duration_s)
        faces = dict(zip(tracklets, analysis.faces.values(), strict=True))
        self.visible_meshes = {
            tracklet.person.name: face.points for tracklet, face in faces.items()
        }
        features = {tracklet: face.features for tracklet, face in faces.items()}
        self._frames.append(_BufferedFrame(frame.time_s, analysis.picture_changed, features))

    def raise_faults_after(self, results: Iterable[_Result]) -> Iterator[_Result]:
        """Yield all of `results`, and then raise the faults, if there were any.

        Raises
        ------
        DamagedMediaError
            If `results` raised it, or this buffer has faults. It lists the faults of both.
        """
        try:
            yield from results
        except DamagedMediaError as error:
            raise DamagedMediaError([*error.faults, *self.faults]) from None
        if self.faults:
            raise DamagedMediaError(self.faults)

    def discard_before(self, time_s: float, reader: object) -> None:
        """Note that `reader` needs no frame before `time_s`, and free what no reader needs."""
        self._needed_from_s[reader] = time_s
        while self._frames and self._frames[0].time_s < min(self._needed_from_s.values()):
            self._frames.popleft()

    def frame_times_s(self, start_s: float, end_s: float) -> Array:
        """Return the times of the analysed frames, whether or not they have a face."""
        return np.array([frame.time_s for frame in self._frames_between(start_s, end_s)])

    def tracklets(self, start_s: float, end_s: float) -> set[Tracklet]:
        """Return the tracklets that are in at least one frame."""
        tracklets: set[Tracklet] = set()
        for frame in self._frames_between(start_s, end_s):
            tracklets.update(frame.features_by_tracklet.keys())
        return tracklets

    def series_by_tracklet(self, start_s: float, end_s: float) -> dict[Tracklet, FaceSeries]:
        """Return each visible tracklet's feature series, in the order of the tracklets' numbers."""
        series = self._series_by(lambda tracklet: tracklet, start_s, end_s)
        in_order = sorted(series, key=lambda tracklet: tracklet.number)
        return {tracklet: series[tracklet] for tracklet in in_order}

    def series_by_person(self, start_s: float, end_s: float) -> dict[Person, FaceSeries]:
        """Return each visible person's feature series, joined over their tracklets."""
        return self._series_by(lambda tracklet: tracklet.person, start_s, end_s)

    def face_change_times_s(self, start_s: float, end_s: float) -> list[float]:
        """Return the times after `start_s` at which both the picture and its tracklets changed.

        Most such face changes are shot boundaries. A cut after which the same tracklets go on is
        none, and a change of one tile of a video call to another person is one.
        """
        return [
            frame.time_s
            for previous, frame in pairwise(self._frames)
            if start_s < frame.time_s < end_s
            and frame.picture_changed
            and previous.features_by_tracklet.keys() != frame.features_by_tracklet.keys()
        ]

    def _series_by(
        self, key_of: Callable[[Tracklet], _Key], start_s: float, end_s: float
    ) -> dict[_Key, FaceSeries]:
        """Stack the frames' measurements into series, joining the tracklets that have one key."""
        timed_values: dict[_Key, dict[str, list[tuple[float, Array]]]] = defaultdict(
            lambda: defaultdict(list)
        )
        for frame in self._frames_between(start_s, end_s):
            for tracklet, features in frame.features_by_tracklet.items():
                for name, value in features.items():
                    if value is not None:
                        timed_values[key_of(tracklet)][name].append((frame.time_s, value))
        return {
            key: {name: _stack(pairs) for name, pairs in pairs_by_name.items()}
            for key, pairs_by_name in timed_values.items()
        }

    def _frames_between(self, start_s: float, end_s: float) -> Iterator[_BufferedFrame]:
        return (frame for frame in self._frames if start_s <= frame.time_s < end_s)


def _stack(timed_values: list[tuple[float, Array]]) -> FeatureSeries:
    times_s, values = zip(*timed_values, strict=True)
    return FeatureSeries(np.array(times_s), np.array(values))
