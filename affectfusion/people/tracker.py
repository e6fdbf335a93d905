"""Face tracking: from frames to tracklets, each of which is surely one person's."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from affectfusion.core.arrays import Array, unit
from affectfusion.core.settings import Sections, StageSettings, setting
from affectfusion.face.cover import OcclusionSettings, hidden_parts
from affectfusion.face.detector import FaceDetectionSettings
from affectfusion.face.fitting import FaceMeshSettings, fit_faces
from affectfusion.face.human import human_log_odds
from affectfusion.face.mesh import Each
from affectfusion.face.observation import FaceObservation
from affectfusion.face.regions import Region
from affectfusion.media.pixels import padded
from affectfusion.people.embeddings import Appearance, AppearanceSettings, appearance_evidence
from affectfusion.people.face_search import FaceSearch, FaceSearchSettings, Search
from affectfusion.people.shots import Change, ShotDetectionSettings, ShotDetector
from affectfusion.people.static_faces import MotionWindow, StaticFaceSettings

# Where a face's surroundings are sampled, across and down from its centre, in sides of its region.
_SURROUNDINGS = np.linspace(-0.6, 0.6, 14)


@dataclass(frozen=True)
class TrackingSettings(StageSettings):
    """When a tracklet (a face followed through consecutive frames) begins, continues and ends. A
    side is that of a face's square region, 1.5 times the face."""

    max_lost_s: float = setting(2.0, low=0, high=600)
    """The time within which a lost face that is back in its place keeps its tracklet. Raising it
    joins more people who swap seats."""
    predecessor_memory_s: float = setting(30.0, low=0, high=600)
    """The time within which such a face at least gets the `same_place_bonus` in face clustering.
    Raising it joins more people who swap seats."""
    max_jump_sides: float = setting(0.7, low=0, high=10)
    """How far a face may be from its last place at once. Raising it follows quicker movement, and
    confuses more neighbours."""
    max_drift_sides: float = setting(1.7, low=0, high=10)
    """How far a face may be from its last place after a second or more. Raising it finds more lost
    faces again, and confuses more neighbours."""
    max_slide_sides: float = setting(0.6, low=0, high=10)
    """A mesh that the detector does not confirm has slid off a new face that is this near. Raising
    it moves more tracklets to a neighbour."""
    start_human_log_odds: float = setting(0.0, low=-50, high=50)
    """The log odds of being human that a new face needs. Raising it tracks fewer animals and
    objects, and fewer real profiles."""
    keep_human_log_odds: float = setting(-4.0, low=-50, high=50)
    """The log odds of being human below which a tracked face is lost. Raising it ends tracklets
    sooner."""
    min_surroundings_correlation: float = setting(0.55, low=-1, high=1)
    """One of several faces may have been replaced if its surroundings correlate less than this with
    the last frame's, as when a call's tile changes. Raising it compares appearances more often."""
    min_similarity_in_shot: float = setting(-0.01, low=-2, high=2)
    """The similarity to the last frame's face that such a face needs to keep its tracklet. Raising
    it splits more tracklets, which face clustering may join again."""
    min_similarity_at_cut: float = setting(0.1, low=-2, high=2)
    """The same across a cut. Raising it splits more tracklets at cuts."""
    min_similarity_after_loss: float = setting(-0.15, low=-2, high=2)
    """The similarity to its tracklet that a face needs when it is back after a loss. Raising it
    splits more tracklets."""
    sample_gap_growth: float = setting(0.4, low=0, high=10)
    """A tracklet's appearance is sampled again after this share of its frames so far. Raising it
    saves time, and re-identifies from fewer samples."""
    max_sample_gap_frames: int = setting(80, low=1, high=10000)
    """The most analysed frames between two such samples. Raising it saves time in long shots."""


@dataclass(frozen=True)
class FacePipelineSettings(Sections):
    """The settings of every stage that reads a frame's pixels."""

    face_detection: FaceDetectionSettings = field(default_factory=FaceDetectionSettings)
    face_search: FaceSearchSettings = field(default_factory=FaceSearchSettings)
    face_mesh: FaceMeshSettings = field(default_factory=FaceMeshSettings)
    occlusion: OcclusionSettings = field(default_factory=OcclusionSettings)
    shot_detection: ShotDetectionSettings = field(default_factory=ShotDetectionSettings)
    tracking: TrackingSettings = field(default_factory=TrackingSettings)
    appearance: AppearanceSettings = field(default_factory=AppearanceSettings)
    static_faces: StaticFaceSettings = field(default_factory=StaticFaceSettings)


class TrackletUpdate(NamedTuple):
    """What one frame adds to a tracklet, without any picture. `appearance` is there if it was
    sampled. A `predecessor` is a tracklet that ended in the same place and shot."""

    appearance: Appearance | None
    predecessor: int | None = None
    motion: MotionWindow = MotionWindow()


class TrackedFace(NamedTuple):
    face: FaceObservation
    update: TrackletUpdate


@dataclass
class _State:
    """What is needed to continue a tracklet. Its last face is let go once it is out of view."""

    region: Region
    seen_s: float
    predecessor: int | None = None
    frames: int = 0
    next_sample: float = 0
    last_face: FaceObservation | None = None
    appearance: Appearance = field(default_factory=Appearance)
    motion: MotionWindow = field(default_factory=MotionWindow)


class FaceTracker:
    """Fits each face's mesh where it last was, and runs the detector only now and then.

    Within a shot, continuity outranks appearance: a tracklet goes on through turns, covers and
    short losses, and ends only where its face is replaced from one frame to the next. Tracklets
    are numbered from 1, left to right as they begin. `change` is that of the last frame.
    """

    def __init__(self, settings: FacePipelineSettings | None = None) -> None:
        self._settings = settings = settings or FacePipelineSettings()
        self.change = Change.NONE
        self.search = FaceSearch(settings.face_search, settings.face_detection, settings.face_mesh)
        self._shots = ShotDetector(settings.shot_detection)
        self._states: dict[int, _State] = {}
        self._count = 0
        self._size = (0, 0)

    def update(self, time_s: float, frame_rgb: Array) -> dict[int, FaceObservation]:
        """Each tracklet's face."""
        return {number: tracked.face for number, tracked in self.follow(time_s, frame_rgb).items()}

    def follow(self, time_s: float, frame_rgb: Array, each: Each = map) -> dict[int, TrackedFace]:
        """Take the next frame, and give the faces in it by their tracklets' numbers."""
        frame_rgb = padded(frame_rgb)
        self._follow_size(*frame_rgb.shape[:2])
        self.change = self._shots(time_s, frame_rgb)
        in_view = [number for number, state in self._states.items() if state.last_face]
        faces = self._refitted(frame_rgb, in_view, each)
        angles = [state.region.angle for state in self._states.values()]
        self._forget(time_s, faces)
        if (lost := len(faces) < len(in_view)) and self.change:
            self.search.look_closely_next()
        if lost or self.change or self.search.is_due(time_s, frame_rgb, faces.values()):
            self._associate(
                time_s, self.search(time_s, frame_rgb, [*faces.values()], angles), faces
            )
        tracked = {}
        for number, face in faces.items():
            if self._is_replaced(self._states[number], face, alone=len(faces) == 1):
                del self._states[number]
                number = self._begin(time_s, face, None)
            if result := self._advance(self._states[number], time_s, face):
                tracked[number] = result
        for number in self._states.keys() - tracked.keys():
            self._states[number].last_face = None
        return tracked

    def _refitted(
        self, frame_rgb: Array, numbers: list[int], each: Each
    ) -> dict[int, FaceObservation]:
        """Where two meshes have come to lie on one face, the older tracklet keeps it."""
        regions = [self._states[number].region for number in numbers]
        fitted = fit_faces(
            frame_rgb, regions, self._settings.face_mesh, each, tracked=not self.change
        )
        faces: dict[int, FaceObservation] = {}
        for number, face in zip(numbers, fitted, strict=True):
            if face is not None and self.search.is_new(face.region, faces.values()):
                faces[number] = face
        return faces

    def _forget(self, time_s: float, faces: dict[int, FaceObservation]) -> None:
        """A place means nothing in another shot."""
        memory_s = self._settings.tracking.predecessor_memory_s
        for number in self._states.keys() - faces.keys():
            if self.change >= Change.CUT or time_s - self._states[number].seen_s > memory_s:
                del self._states[number]

    def _associate(self, time_s: float, search: Search, faces: dict[int, FaceObservation]) -> None:
        """Add the new faces to `faces`: each under the nearest free tracklet, or a new one."""
        tracking, pairs = self._settings.tracking, []
        drift_per_s = tracking.max_drift_sides - tracking.max_jump_sides
        for index, face in enumerate(search.new_faces):
            for number, state in self._states.items():
                reach = tracking.max_jump_sides + drift_per_s * min(time_s - state.seen_s, 1.0)
                if number in faces:
                    confirmed = not all(
                        self.search.is_new(box, [faces[number]]) for box in search.proposals
                    )
                    reach = 0 if confirmed else tracking.max_slide_sides
                if (distance := face.region.distance(state.region)) < reach:
                    pairs.append((distance, index, number))
        nearest: dict[int, int] = {}
        for _, index, number in sorted(pairs):
            if index not in nearest and number not in nearest.values():
                nearest[index] = number
        for index, face in sorted(enumerate(search.new_faces), key=lambda pair: pair[1].region.x):
            earlier, log_odds = nearest.get(index), human_log_odds(face)
            needed = tracking.keep_human_log_odds if earlier else tracking.start_human_log_odds
            if log_odds < needed:
                continue
            if earlier and self._is_back(self._states[earlier], time_s, face):
                faces[earlier] = face
                continue
            if earlier:
                del self._states[earlier]
            faces[self._begin(time_s, face, earlier)] = face

    def _begin(self, time_s: float, face: FaceObservation, predecessor: int | None) -> int:
        self._count += 1
        self._states[self._count] = _State(face.region, time_s, predecessor)
        return self._count

    def _is_replaced(self, state: _State, face: FaceObservation, *, alone: bool) -> bool:
        """Whether this is not the face of the frame before."""
        if not (before := state.last_face):
            return False
        if self.change is Change.DISSOLVE:
            return True
        tracking = self._settings.tracking
        if self.change is not Change.CUT:
            steady = not self.change and (
                alone
                or _surroundings_correlation(before, face) > tracking.min_surroundings_correlation
            )
            if steady or self._is_occluded(face) or self._is_occluded(before):
                return False
        at_cut = self.change is Change.CUT
        least = tracking.min_similarity_at_cut if at_cut else tracking.min_similarity_in_shot
        return self._similarity(self._sample(before), face) < least

    def _advance(self, state: _State, time_s: float, face: FaceObservation) -> TrackedFace | None:
        """None where the mesh no longer lies on a human face."""
        tracking, appearance = self._settings.tracking, None
        if state.frames >= state.next_sample:
            if (log_odds := human_log_odds(face)) < tracking.keep_human_log_odds:
                return None
            appearance = self._sample(face, log_odds)
            state.appearance += appearance
            gap = 1 + tracking.sample_gap_growth * state.frames
            state.next_sample += min(gap, tracking.max_sample_gap_frames)
        state.region, state.seen_s, state.last_face = face.region, time_s, face
        state.frames += 1
        state.motion = state.motion.after(face, self._settings.static_faces)
        return TrackedFace(face, TrackletUpdate(appearance, state.predecessor, state.motion))

    def _follow_size(self, height: int, width: int) -> None:
        """A call changes its resolution with the connection, and shows the same people."""
        if self._states and (height, width) != self._size:
            down, across = height / self._size[0], width / self._size[1]
            for state in self._states.values():
                x, y, side, angle = state.region
                state.region = Region(x * across, y * down, side * down, angle)
        self._size = height, width

    def _is_back(self, state: _State, time_s: float, face: FaceObservation) -> bool:
        """Whether a face that is found near a tracklet's last place simply continues it."""
        if time_s - state.seen_s > self._settings.tracking.max_lost_s:
            return False
        if state.last_face or self._is_occluded(face) or not state.appearance.weight:
            return True
        return (
            self._similarity(state.appearance, face)
            > self._settings.tracking.min_similarity_after_loss
        )

    def _is_occluded(self, face: FaceObservation) -> bool:
        return bool(hidden_parts(face, self._settings.occlusion).any())

    def _sample(self, face: FaceObservation, log_odds: float = 0.0) -> Appearance:
        return Appearance.of(face, log_odds, self._settings.appearance, self._settings.occlusion)

    def _similarity(self, earlier: Appearance, face: FaceObservation) -> float:
        return appearance_evidence([earlier], [self._sample(face)]).item()


def _surroundings_correlation(before: FaceObservation, after: FaceObservation) -> float:
    """Of the two frames' pixels around where the first face was."""
    region, width = before.region, after.frame_rgb.shape[1]
    x, y = (_SURROUNDINGS * region.side + [[region.x], [region.y]]).astype(int)
    places = (y[:, None] * width + x).ravel()
    patches = np.array(
        [
            face.frame_rgb.reshape(-1, 4).take(places, 0, mode="clip")[:, :3]
            for face in (before, after)
        ],
        np.float32,
    ).reshape(2, -1)
    first, second = unit(patches - patches.mean(axis=1, keepdims=True))
    return float(first @ second)
