"""Multi-face tracking: from frames to tracklets, each of which is meant to be one person's.

As in MediaPipe's face mesh, each face's landmarks are fitted where they were in the previous frame,
and the detector runs only now and then (`face_search`). The rules for data association and for
ending a tracklet are our own. Detections are matched greedily, by the distance between centres:
there is no Kalman filter, and no matching by intersection over union (IoU). IoU is used only for
non-maximum suppression, in `face/detector.py`.

A person who is split over several tracklets is joined again by `face_clustering`.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from affectfusion.core.arrays import Array, l2_normalise
from affectfusion.core.settings import Sections, StageSettings, setting
from affectfusion.face.detector import FaceDetectionSettings
from affectfusion.face.fitting import FaceMeshSettings, fit_faces
from affectfusion.face.human import human_log_odds
from affectfusion.face.mesh import MapFunction
from affectfusion.face.observation import FaceObservation
from affectfusion.face.occlusion import OcclusionSettings, occluded_parts
from affectfusion.face.regions import Region
from affectfusion.media.pixels import to_rgbx
from affectfusion.people.embeddings import (
    AppearanceSettings,
    AppearanceStats,
    mean_appearance_similarity,
)
from affectfusion.people.face_search import FaceSearch, FaceSearchSettings, SearchResult
from affectfusion.people.shots import FrameChange, ShotDetectionSettings, ShotDetector
from affectfusion.people.static_faces import MotionWindow, StaticFaceSettings

# Where a face's surroundings are sampled, across and down from its centre, in sides of its region.
_SURROUNDINGS_GRID = np.linspace(-0.6, 0.6, 14)


@dataclass(frozen=True)
class TrackingSettings(StageSettings):
    """When a tracklet (a face followed through consecutive frames) begins, continues and ends.
    Distances in `_sides` are multiples of the side of a face's square region, which is 1.5 times
    the face's size."""

    max_lost_s: float = setting(2.0, low=0, high=600)
    """The time within which a lost face that is back in its place keeps its tracklet. Raising it
    joins more people who swap seats."""
    predecessor_memory_s: float = setting(30.0, low=0, high=600)
    """The time within which such a face at least gets the `same_place_bonus` in face clustering.
    Raising it joins more people who swap seats."""
    max_jump_sides: float = setting(0.7, low=0, high=10)
    """How far a lost face may be from its last place right after the loss. Raising it follows
    quicker movement, and confuses more neighbours."""
    max_drift_sides: float = setting(1.7, low=0, high=10)
    """How far a lost face may be from its last place after a second or more. Raising it finds more
    lost faces again, and confuses more neighbours."""
    max_slide_sides: float = setting(0.6, low=0, high=10)
    """If the detector does not confirm a tracked mesh but finds a new face this near, the mesh is
    taken to have slid off that face, and the tracklet moves to it. Raising it moves more tracklets
    to a neighbour."""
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
    """What one frame adds to a tracklet. It holds no frame, so it is cheap to keep and to send.

    Attributes
    ----------
    appearance
        A sample of the face's appearance, if one was taken in this frame.
    predecessor
        The number of a tracklet that ended in the same place and shot, if any.
    motion
        The static-face filter's state after this frame.
    """

    appearance: AppearanceStats | None
    predecessor: int | None = None
    motion: MotionWindow = MotionWindow()


class TrackedFace(NamedTuple):
    """A face in one frame, and what it adds to its tracklet."""

    face: FaceObservation
    update: TrackletUpdate


@dataclass
class _TrackletState:
    """What is needed to continue a tracklet.

    `last_face` is None while the face is lost, which also frees its frame. The next appearance
    sample is taken when `frame_count` reaches `next_sample_frame`.
    """

    region: Region
    last_seen_s: float
    predecessor: int | None = None
    frame_count: int = 0
    next_sample_frame: float = 0
    last_face: FaceObservation | None = None
    appearance: AppearanceStats = field(default_factory=AppearanceStats)
    motion: MotionWindow = field(default_factory=MotionWindow)


class FaceTracker:
    """Follows the faces of one video from frame to frame.

    Within a shot, continuity outranks appearance: a tracklet goes on through head turns, occlusions
    and short losses, and ends where its face is replaced from one frame to the next. Tracklets are
    numbered from 1; those that begin together, from left to right.

    Attributes
    ----------
    change
        How the latest frame differed from those before it.
    search
        The scheduler of the face detector.
    """

    def __init__(self, settings: FacePipelineSettings | None = None) -> None:
        self._settings = settings = settings or FacePipelineSettings()
        self.change = FrameChange.NONE
        self.search = FaceSearch(settings.face_search, settings.face_detection, settings.face_mesh)
        self._shot_detector = ShotDetector(settings.shot_detection)
        self._states: dict[int, _TrackletState] = {}
        self._tracklet_count = 0
        self._frame_size = (0, 0)

    def update(self, time_s: float, frame_rgb: Array) -> dict[int, FaceObservation]:
        """Run `track_frame`, and return only the face of each tracklet, by its number."""
        tracked_faces = self.track_frame(time_s, frame_rgb)
        return {number: tracked.face for number, tracked in tracked_faces.items()}

    def track_frame(
        self, time_s: float, frame_rgb: Array, map_fn: MapFunction = map
    ) -> dict[int, TrackedFace]:
        """Track the faces into the next frame.

        Parameters
        ----------
        time_s
            The frame's time.
        frame_rgb : (height, width, 3 or 4) uint8 array
            Its pixels. A fourth channel is ignored.
        map_fn
            `map`, or a thread pool's, by which several faces' meshes are fitted.

        Returns
        -------
        dict
            The faces in view, by their tracklets' numbers.
        """
        frame_rgb = to_rgbx(frame_rgb)
        self._rescale_regions(*frame_rgb.shape[:2])

        # 1. Detect a shot boundary.
        self.change = self._shot_detector(time_s, frame_rgb)

        # 2. Fit the mesh of each face of the previous frame where it was.
        previously_in_view = [number for number, state in self._states.items() if state.last_face]
        faces = self._refit_meshes(frame_rgb, previously_in_view, map_fn)
        recent_angles = [state.region.angle for state in self._states.values()]
        self._drop_stale_tracklets(time_s, faces)

        # 3. Run the detector if there is a reason to, and associate its faces with tracklets.
        face_was_lost = len(faces) < len(previously_in_view)
        if face_was_lost and self.change:
            self.search.request_tiled_search()
        if face_was_lost or self.change or self.search.is_due(time_s, frame_rgb, faces.values()):
            detections = self.search(time_s, frame_rgb, list(faces.values()), recent_angles)
            self._associate(time_s, detections, faces)

        # 4. Start a new tracklet where another person has taken a face's place, and update each.
        tracked_faces = {}
        for number, face in faces.items():
            if self._is_identity_switch(self._states[number], face, only_face=len(faces) == 1):
                del self._states[number]
                number = self._start_tracklet(time_s, face, predecessor=None)
            if tracked := self._extend_tracklet(self._states[number], time_s, face):
                tracked_faces[number] = tracked

        # 5. Mark the other tracklets as lost.
        for number in self._states.keys() - tracked_faces.keys():
            self._states[number].last_face = None
        return tracked_faces

    def _rescale_regions(self, height: int, width: int) -> None:
        """Keep the tracklets through a change of resolution, as a video call makes."""
        if self._states and (height, width) != self._frame_size:
            old_height, old_width = self._frame_size
            y_scale, x_scale = height / old_height, width / old_width
            for state in self._states.values():
                x, y, side, angle = state.region
                state.region = Region(x * x_scale, y * y_scale, side * y_scale, angle)
        self._frame_size = height, width

    def _refit_meshes(
        self, frame_rgb: Array, numbers: list[int], map_fn: MapFunction
    ) -> dict[int, FaceObservation]:
        """Fit these tracklets' meshes again. Of two that land on one face, the older keeps it."""
        regions = [self._states[number].region for number in numbers]
        fitted = fit_faces(
            frame_rgb, regions, self._settings.face_mesh, map_fn, tracked=not self.change
        )
        faces: dict[int, FaceObservation] = {}
        for number, face in zip(numbers, fitted, strict=True):
            if face is not None and self.search.is_new(face.region, faces.values()):
                faces[number] = face
        return faces

    def _drop_stale_tracklets(self, time_s: float, faces: dict[int, FaceObservation]) -> None:
        """Forget the tracklets not in `faces`: after a while, or at once at a shot boundary."""
        memory_s = self._settings.tracking.predecessor_memory_s
        for number in self._states.keys() - faces.keys():
            if self.change.is_shot_boundary or time_s - self._states[number].last_seen_s > memory_s:
                del self._states[number]

    def _associate(
        self, time_s: float, detections: SearchResult, faces: dict[int, FaceObservation]
    ) -> None:
        """Add each new face that is human to `faces`, under the number of its tracklet.

        A face that matches a tracklet by distance but does not resume it ends that tracklet, which
        becomes the predecessor of the face's new one.
        """
        tracking = self._settings.tracking
        matches = self._match_by_distance(time_s, detections, faces)
        new_faces = detections.new_faces
        left_to_right = sorted(range(len(new_faces)), key=lambda index: new_faces[index].region.x)
        for index in left_to_right:
            face, matched = new_faces[index], matches.get(index)
            required = tracking.keep_human_log_odds if matched else tracking.start_human_log_odds
            if human_log_odds(face) < required:
                continue
            if matched and self._resumes_tracklet(self._states[matched], time_s, face):
                faces[matched] = face
                continue
            if matched:
                del self._states[matched]
                faces.pop(matched, None)  # Its mesh may have been refitted, beside the new face.
            faces[self._start_tracklet(time_s, face, predecessor=matched)] = face

    def _match_by_distance(
        self, time_s: float, detections: SearchResult, faces: dict[int, FaceObservation]
    ) -> dict[int, int]:
        """Match new faces' indices one to one with tracklets' numbers, nearest pairs first."""
        candidates = []
        for index, face in enumerate(detections.new_faces):
            for number, state in self._states.items():
                gate = self._gate_sides(time_s, state, faces.get(number), detections.proposals)
                distance = face.region.distance(state.region)
                if distance < gate:
                    candidates.append((distance, index, number))
        matches: dict[int, int] = {}
        for _, index, number in sorted(candidates):
            if index not in matches and number not in matches.values():
                matches[index] = number
        return matches

    def _gate_sides(
        self,
        time_s: float,
        state: _TrackletState,
        refitted: FaceObservation | None,
        proposals: list[Region],
    ) -> float:
        """Return how far from a tracklet a new face may be to match it, in sides of a region.

        `refitted` is the tracklet's face in this frame, or None if it is lost.
        """
        tracking = self._settings.tracking
        if refitted is None:
            # The gate of a lost face widens during its first second.
            drift_per_s = tracking.max_drift_sides - tracking.max_jump_sides
            return tracking.max_jump_sides + drift_per_s * min(time_s - state.last_seen_s, 1.0)
        # A mesh that a detection confirms keeps its face. Any other may have slid off it.
        confirmed = any(not self.search.is_new(region, [refitted]) for region in proposals)
        return 0 if confirmed else tracking.max_slide_sides

    def _resumes_tracklet(
        self, state: _TrackletState, time_s: float, face: FaceObservation
    ) -> bool:
        """Return whether a face that was detected near a tracklet's last place continues it."""
        tracking = self._settings.tracking
        if time_s - state.last_seen_s > tracking.max_lost_s:
            return False
        # Appearance is compared only after a loss, and only if both sides can be measured.
        if state.last_face or self._is_occluded(face) or not state.appearance.weight:
            return True
        return self._similarity(state.appearance, face) > tracking.min_similarity_after_loss

    def _start_tracklet(self, time_s: float, face: FaceObservation, predecessor: int | None) -> int:
        """Start a tracklet at this face, and return its number."""
        self._tracklet_count += 1
        self._states[self._tracklet_count] = _TrackletState(face.region, time_s, predecessor)
        return self._tracklet_count

    def _is_identity_switch(
        self, state: _TrackletState, face: FaceObservation, *, only_face: bool
    ) -> bool:
        """Return whether a tracklet's face is another person's than in the previous frame."""
        tracking, previous = self._settings.tracking, state.last_face
        if not previous:
            return False
        if self.change is FrameChange.DISSOLVE:
            # A dissolve always ends the tracklet. Its consecutive frames cannot show a switch.
            return True
        if self.change is FrameChange.CUT:
            return self._similarity(self._sample(previous), face) < tracking.min_similarity_at_cut
        # Within a shot, appearances are compared only if the picture has changed abruptly: as a
        # whole, or around one of several faces, as when a video call's tile switches to someone
        # else.
        unchanged = not self.change and (
            only_face
            or _surroundings_correlation(previous, face) > tracking.min_surroundings_correlation
        )
        if unchanged or self._is_occluded(face) or self._is_occluded(previous):
            return False
        return self._similarity(self._sample(previous), face) < tracking.min_similarity_in_shot

    def _extend_tracklet(
        self, state: _TrackletState, time_s: float, face: FaceObservation
    ) -> TrackedFace | None:
        """Add a face to a tracklet, and sample its appearance at growing intervals.

        Return None, and add nothing, if a sample is due and the mesh is not on a human face.
        """
        tracking, sample = self._settings.tracking, None
        if state.frame_count >= state.next_sample_frame:
            log_odds = human_log_odds(face)
            if log_odds < tracking.keep_human_log_odds:
                return None
            sample = self._sample(face, log_odds)
            state.appearance += sample
            gap_frames = 1 + tracking.sample_gap_growth * state.frame_count
            state.next_sample_frame += min(gap_frames, tracking.max_sample_gap_frames)
        state.region, state.last_seen_s, state.last_face = face.region, time_s, face
        state.frame_count += 1
        state.motion = state.motion.with_frame(face, self._settings.static_faces)
        return TrackedFace(face, TrackletUpdate(sample, state.predecessor, state.motion))

    def _is_occluded(self, face: FaceObservation) -> bool:
        return bool(occluded_parts(face, self._settings.occlusion).any())

    def _sample(self, face: FaceObservation, log_odds: float = 0.0) -> AppearanceStats:
        settings = self._settings
        return AppearanceStats.from_face(face, log_odds, settings.appearance, settings.occlusion)

    def _similarity(self, appearance: AppearanceStats, face: FaceObservation) -> float:
        return mean_appearance_similarity([appearance], [self._sample(face)]).item()


def _surroundings_correlation(before: FaceObservation, after: FaceObservation) -> float:
    """Correlate two frames' pixels on a grid over and around the earlier frame's face."""
    region, width = before.region, after.frame_rgb.shape[1]
    x, y = (_SURROUNDINGS_GRID * region.side + [[region.x], [region.y]]).astype(int)
    pixel_indices = (y[:, None] * width + x).ravel()
    colours = [
        face.frame_rgb.reshape(-1, 4).take(pixel_indices, axis=0, mode="clip")[:, :3]
        for face in (before, after)
    ]
    patches = np.array(colours, np.float32).reshape(2, -1)
    first, second = l2_normalise(patches - patches.mean(axis=1, keepdims=True))
    return float(first @ second)
