"""Face tracking: from frames to tracklets, each of which is surely one person's."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from affectfusion.core.arrays import Array, unit
from affectfusion.face.cover import hidden_parts
from affectfusion.face.fitting import FOLLOWED, NEW, fit_faces
from affectfusion.face.human import human_log_odds
from affectfusion.face.mesh import Each
from affectfusion.face.observation import FaceObservation
from affectfusion.face.regions import Region
from affectfusion.media.pixels import padded
from affectfusion.people.embeddings import Appearance, appearance_evidence
from affectfusion.people.face_search import FaceSearch, Search, is_new
from affectfusion.people.shots import Change, ShotDetector
from affectfusion.people.static_faces import MotionWindow

# A face that is back in its place within the first time keeps its tracklet. Within the second, it
# gets a new one that knows its predecessor. Raising either joins more people who swap seats.
_BRIEFLY_LOST_S, _REMEMBERED_S = 2.0, 30.0
# How far a face may be from its last place, in sides of its region: at once, and after a second.
_NEAR, _NEAR_LATER = 0.7, 1.7
# A mesh that the detector does not confirm has slid off a new face that is this near.
_SLID_OFF = 0.6
# The log odds of being human that a new face needs, and those below which a followed one is lost.
_HUMAN_TO_BEGIN, _HUMAN_TO_CONTINUE = 0.0, -4.0
# A face may have been replaced if the picture changes suddenly. One among several also may if its
# surroundings correlate less than this with the last frame's, as when a call's tile changes.
_STEADY_SURROUNDINGS = 0.55
_SURROUNDINGS = np.linspace(-0.6, 0.6, 14)
# It has been if the evidence of its appearance, against the last frame's, is below these: within a
# shot, and at a cut. Raising them splits more tracklets, which face clustering may join again.
_LIKE_THE_LAST_FRAME, _LIKE_ACROSS_A_CUT = -0.01, 0.1
# Likewise against its tracklet's, when it is back after a loss.
_LIKE_BEFORE_A_LOSS = -0.15
# A tracklet's appearance is sampled ever more rarely: again after this share of its frames so far,
# but at least every so many.
_SAMPLE_AFTER_SHARE, _SAMPLE_EVERY = 0.4, 80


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

    def __init__(self) -> None:
        self.change, self.search = Change.NONE, FaceSearch()
        self._shots = ShotDetector()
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
        fitted = fit_faces(frame_rgb, regions, NEW if self.change else FOLLOWED, each)
        faces: dict[int, FaceObservation] = {}
        for number, face in zip(numbers, fitted, strict=True):
            if face is not None and is_new(face.region, faces.values()):
                faces[number] = face
        return faces

    def _forget(self, time_s: float, faces: dict[int, FaceObservation]) -> None:
        """A place means nothing in another shot."""
        for number in self._states.keys() - faces.keys():
            if self.change >= Change.CUT or time_s - self._states[number].seen_s > _REMEMBERED_S:
                del self._states[number]

    def _associate(self, time_s: float, search: Search, faces: dict[int, FaceObservation]) -> None:
        """Add the new faces to `faces`: each under the nearest free tracklet, or a new one."""
        pairs = []
        for index, face in enumerate(search.new_faces):
            for number, state in self._states.items():
                reach = _NEAR + (_NEAR_LATER - _NEAR) * min(time_s - state.seen_s, 1.0)
                if number in faces:
                    confirmed = not all(is_new(box, [faces[number]]) for box in search.proposals)
                    reach = 0 if confirmed else _SLID_OFF
                if (distance := face.region.distance(state.region)) < reach:
                    pairs.append((distance, index, number))
        nearest: dict[int, int] = {}
        for _, index, number in sorted(pairs):
            if index not in nearest and number not in nearest.values():
                nearest[index] = number
        for index, face in sorted(enumerate(search.new_faces), key=lambda pair: pair[1].region.x):
            earlier, log_odds = nearest.get(index), human_log_odds(face)
            if log_odds < (_HUMAN_TO_CONTINUE if earlier else _HUMAN_TO_BEGIN):
                continue
            if earlier and _is_back(self._states[earlier], time_s, face):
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
        if self.change is not Change.CUT:
            steady = not self.change and (
                alone or _surroundings_correlation(before, face) > _STEADY_SURROUNDINGS
            )
            if steady or hidden_parts(face).any() or hidden_parts(before).any():
                return False
        least = _LIKE_ACROSS_A_CUT if self.change is Change.CUT else _LIKE_THE_LAST_FRAME
        return _evidence(Appearance.of(before, 0), face) < least

    def _advance(self, state: _State, time_s: float, face: FaceObservation) -> TrackedFace | None:
        """None where the mesh no longer lies on a human face."""
        appearance = None
        if state.frames >= state.next_sample:
            if (log_odds := human_log_odds(face)) < _HUMAN_TO_CONTINUE:
                return None
            appearance = Appearance.of(face, log_odds)
            state.appearance += appearance
            state.next_sample += min(1 + _SAMPLE_AFTER_SHARE * state.frames, _SAMPLE_EVERY)
        state.region, state.seen_s, state.last_face = face.region, time_s, face
        state.frames, state.motion = state.frames + 1, state.motion.after(face)
        return TrackedFace(face, TrackletUpdate(appearance, state.predecessor, state.motion))

    def _follow_size(self, height: int, width: int) -> None:
        """A call changes its resolution with the connection, and shows the same people."""
        if self._states and (height, width) != self._size:
            down, across = height / self._size[0], width / self._size[1]
            for state in self._states.values():
                x, y, side, angle = state.region
                state.region = Region(x * across, y * down, side * down, angle)
        self._size = height, width


def _is_back(state: _State, time_s: float, face: FaceObservation) -> bool:
    """Whether a face that is found near a tracklet's last place simply continues it."""
    if time_s - state.seen_s > _BRIEFLY_LOST_S:
        return False
    if state.last_face or hidden_parts(face).any() or not state.appearance.weight:
        return True
    return _evidence(state.appearance, face) > _LIKE_BEFORE_A_LOSS


def _evidence(earlier: Appearance, face: FaceObservation) -> float:
    return appearance_evidence([earlier], [Appearance.of(face, 0)]).item()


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
