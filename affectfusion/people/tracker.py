"""Following faces from frame to frame."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from affectfusion.core.arrays import Array, unit
from affectfusion.face.cover import hidden_parts
from affectfusion.face.detector import detect_faces
from affectfusion.face.fitting import FOLLOWED, NEW, fit_faces
from affectfusion.face.looks import look
from affectfusion.face.mesh import Each
from affectfusion.face.regions import Region
from affectfusion.face.sighting import Sighting
from affectfusion.media.pixels import padded, thumbnail
from affectfusion.people.clues import FIRST_LOOKS, Clues, weighed
from affectfusion.people.shots import Suddenness
from affectfusion.people.stillness import Stillness

MAX_FACES = 32
CROWDED = (
    f"there are more than {MAX_FACES} faces, which is the limit, so no new one is read. Crop the "
    "picture to the people who matter."
)
MEMORY_S = 30.0
_SEARCH_EVERY_S = 1.0
_SEARCH_EMPTY_EVERY_S = _COMPARE_EVERY_S = 0.25
_SEARCH_UNCHANGED_EVERY_S = 5.0
_SEARCH_CLOSELY_EVERY_S = 10.0
_SEARCH_TURNED_EVERY_S = 2.0
_CELLS, _SAMPLES = 48, 3
_LOOK_EVERY, _WELL_KNOWN, _LOOK_MEMORY = 5, 60, 0.8
# The least similarity of a look to its track's earlier ones.
_LIKE_ITSELF, _LIKE_AFTER_A_CUT = 0.3, 0.6
_SAME_FACE = 0.25


class Followed(NamedTuple):
    face: Sighting
    clues: Clues


@dataclass
class _Track:
    region: Region
    seen_s: float
    follows: int | None = None
    frames: int = 0
    look: Array | float = 0.0
    cut_off: bool = False
    stillness: Stillness = field(default_factory=Stillness)


class Tracker:
    """Finds each face where it last was, and searches the whole picture only now and then.

    A track ends where its face is lost, or suddenly looks like another. Tracks are numbered from 1,
    left to right as they begin.
    """

    def __init__(self) -> None:
        self.crowded = self.sudden = False
        self._suddenness = Suddenness()
        self._tracks: dict[int, _Track] = {}
        self._in_view: list[int] = []
        self._count = 0
        self._size = (0, 0)
        self._searched_s = self._searched_closely_s = self._searched_turned_s = -math.inf
        self._compared_s = -math.inf
        self._searched: Array = np.zeros(0)

    def update(self, time_s: float, frame_rgb: Array) -> dict[int, Sighting]:
        """Each track's face."""
        return {track: one.face for track, one in self.follow(time_s, frame_rgb).items()}

    def follow(self, time_s: float, frame_rgb: Array, each: Each = map) -> dict[int, Followed]:
        frame_rgb = padded(frame_rgb)
        self._follow_size(*frame_rgb.shape[:2])
        self.sudden = self._suddenness(frame_rgb)
        faces: dict[int, Sighting] = {}
        regions = [self._tracks[track].region for track in self._in_view]
        fitted = fit_faces(frame_rgb, regions, NEW if self.sudden else FOLLOWED, each)
        for track, face in zip(self._in_view, fitted, strict=True):
            if face is not None and _is_new(face.region, list(faces.values())):
                faces[track] = face
        lost = len(faces) < len(self._in_view)
        if self.sudden and lost:
            self._searched_closely_s = -math.inf
            for old in self._tracks.keys() - faces.keys():
                self._tracks[old].cut_off = True
        waited_s = time_s - self._searched_s
        due = waited_s >= (_SEARCH_EVERY_S if faces else _SEARCH_EMPTY_EVERY_S)
        if due := due and not (faces and time_s - self._compared_s < _COMPARE_EVERY_S):
            self._compared_s = time_s
        if (
            lost
            or self.sudden
            or waited_s >= _SEARCH_UNCHANGED_EVERY_S
            or (due and self._changed(frame_rgb, faces))
        ):
            self._number(time_s, self._search(time_s, frame_rgb, list(faces.values())), faces)
        found = dict(self._looked_at(time_s, track, face) for track, face in faces.items())
        self._in_view = list(found)
        return found

    def _looked_at(self, time_s: float, number: int, face: Sighting) -> tuple[int, Followed]:
        """Under a new number, if it is not the face that the track had."""
        track, looks = self._tracks[number], None
        every = _LOOK_EVERY if track.frames < _WELL_KNOWN else 2 * _LOOK_EVERY
        if self.sudden or track.frames < FIRST_LOOKS or track.frames % every == 0:
            seen = look(face)
            least = _LIKE_AFTER_A_CUT if self.sudden else _LIKE_ITSELF
            if track.frames and seen @ unit(np.asarray(track.look)) < least:
                # A hand or a flash does that too, so the cast is told where the face came from.
                follows = None if self.sudden and not hidden_parts(face).any() else number
                track.cut_off, self._count = True, self._count + 1
                track = self._tracks[number := self._count] = _Track(face.region, time_s, follows)
            track.look, looks = _LOOK_MEMORY * track.look + seen, weighed(seen, face)
        track.region, track.seen_s, track.frames = face.region, time_s, track.frames + 1
        track.stillness = track.stillness.after(face)
        return number, Followed(face, Clues(looks, track.follows, track.stillness))

    def _follow_size(self, height: int, width: int) -> None:
        """A call changes its resolution with the connection, and shows the same people."""
        if self._tracks and (height, width) != self._size:
            down, across = height / self._size[0], width / self._size[1]
            for track in self._tracks.values():
                x, y, side, angle = track.region
                track.region = Region(x * across, y * down, side * down, angle)
        self._size = height, width

    def _changed(self, frame_rgb: Array, faces: dict[int, Sighting]) -> bool:
        """Whether the picture differs from the last one searched, away from the known faces."""
        differs = np.abs(thumbnail(frame_rgb, _CELLS, _SAMPLES) - self._searched).max(axis=0) > 24
        height, width = frame_rgb.shape[:2]
        y, x = (np.indices(differs.shape) + 0.5) / _CELLS * [[[height]], [[width]]]
        for region in (face.region for face in faces.values()):
            differs &= np.hypot(x - region.x, y - region.y) > 0.6 * region.side
        return bool(differs.sum() > 2)

    def _search(self, time_s: float, frame_rgb: Array, known: list[Sighting]) -> list[Sighting]:
        self._searched_s, self._searched = time_s, thumbnail(frame_rgb, _CELLS, _SAMPLES)
        height, width = frame_rgb.shape[:2]
        faces = list(known)

        def try_at(regions: list[Region]) -> None:
            for region in regions:
                if len(faces) > MAX_FACES or not _is_new(region, faces):
                    continue
                (face,) = fit_faces(frame_rgb, [region], NEW)
                if face is not None and _is_new(face.region, faces):
                    faces.append(face)

        def fill_picture() -> bool:
            return any(face.region.side > max(height, width) for face in faces)

        def look_turned(turns: int) -> None:
            # The detector misses a face that fills the picture, and such a face leaves no room.
            if not faces and max(height, width) < 1.4 * min(height, width):
                try_at(
                    [Region(width / 2, height / 2, 1.35 * min(height, width), turns * math.pi / 2)]
                )
            if not fill_picture():
                try_at(detect_faces(frame_rgb, turns=turns))

        # Upright and as faces last were; where there are none, now and then every other way too.
        angles = [0.0, *(track.region.angle for track in self._tracks.values())]
        usual = sorted({round(angle / (math.pi / 2)) % 4 for angle in angles})
        for turns in usual:
            look_turned(turns)
        if not faces and time_s - self._searched_turned_s >= _SEARCH_TURNED_EVERY_S:
            self._searched_turned_s = time_s
            for turns in sorted({0, 1, 2, 3} - set(usual)):
                look_turned(turns)
        # Where faces are small or absent, there may be smaller ones than the detector sees.
        small = all(face.region.side < max(height, width) / 5 for face in faces)
        due = time_s - self._searched_closely_s >= _SEARCH_CLOSELY_EVERY_S
        if small and due and max(height, width) >= 640:
            self._searched_closely_s = time_s
            for turns in usual:
                try_at(detect_faces(frame_rgb, tiles=3, turns=turns))
        self.crowded = len(faces) > MAX_FACES
        return [] if self.crowded else faces[len(known) :]

    def _number(self, time_s: float, found: list[Sighting], faces: dict[int, Sighting]) -> None:
        """Add the newly found faces to `faces`, each with a new track."""
        self._tracks = {
            number: track
            for number, track in self._tracks.items()
            if number in self._in_view or time_s - track.seen_s <= MEMORY_S
        }
        pairs = sorted(
            (face.region.distance(track.region), index, number)
            for index, face in enumerate(found)
            for number, track in self._tracks.items()
            if number not in faces and not track.cut_off
        )
        follows: dict[int, int] = {}
        for distance, index, number in pairs:
            track = self._tracks[number]
            near = distance < 0.7 + min(time_s - track.seen_s, 1.0)
            if near and index not in follows and not track.cut_off:
                follows[index], track.cut_off = number, True
        for index in sorted(range(len(found)), key=lambda index: found[index].region.x):
            self._count += 1
            faces[self._count] = found[index]
            self._tracks[self._count] = _Track(found[index].region, time_s, follows.get(index))


def _is_new(region: Region, faces: list[Sighting]) -> bool:
    return all(region.distance(face.region) > _SAME_FACE for face in faces)
