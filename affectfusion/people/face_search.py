"""When and where the face detector looks. It costs several meshes, so most frames go without."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.face.detector import detect_faces
from affectfusion.face.fitting import NEW, fit_faces
from affectfusion.face.observation import FaceObservation
from affectfusion.face.regions import Region
from affectfusion.media.pixels import thumbnail

MAX_FACES = 32
CROWDED = (
    f"there are more than {MAX_FACES} faces, which is the limit, so no new one is read. Crop the "
    "picture to the people who matter."
)
_SEARCH_EVERY_S = 1.0
_SEARCH_EMPTY_EVERY_S = _COMPARE_EVERY_S = 0.25
_SEARCH_UNCHANGED_EVERY_S = 5.0
_SEARCH_CLOSELY_EVERY_S = 10.0
_SEARCH_TURNED_EVERY_S = 2.0
_CELLS, _SAMPLES = 48, 3
# Two regions whose centres are this close, in sides, hold the same face.
_SAME_FACE = 0.25


class Search(NamedTuple):
    """The faces that were not known yet, and every region that the detector proposed."""

    new_faces: list[FaceObservation]
    proposals: list[Region]


class FaceSearch:
    """`crowded` says that the last search found more than `MAX_FACES`."""

    def __init__(self) -> None:
        self.crowded = False
        self._searched_s = self._searched_closely_s = self._searched_turned_s = -math.inf
        self._compared_s = -math.inf
        self._searched_picture: Array = np.zeros(0)

    def is_due(self, time_s: float, frame_rgb: Array, known: Collection[FaceObservation]) -> bool:
        """Whether enough time has passed, and the picture has changed away from the known faces."""
        waited_s = time_s - self._searched_s
        if waited_s >= _SEARCH_UNCHANGED_EVERY_S:
            return True
        if waited_s < (_SEARCH_EVERY_S if known else _SEARCH_EMPTY_EVERY_S):
            return False
        if known and time_s - self._compared_s < _COMPARE_EVERY_S:
            return False
        self._compared_s = time_s
        picture = thumbnail(frame_rgb, _CELLS, _SAMPLES)
        differs = np.abs(picture - self._searched_picture).max(axis=0) > 24
        height, width = frame_rgb.shape[:2]
        y, x = (np.indices(differs.shape) + 0.5) / _CELLS * [[[height]], [[width]]]
        for region in (face.region for face in known):
            differs &= np.hypot(x - region.x, y - region.y) > 0.6 * region.side
        return bool(differs.sum() > 2)

    def look_closely_next(self) -> None:
        """A new shot may have faces that only a search in tiles finds."""
        self._searched_closely_s = -math.inf

    def __call__(
        self,
        time_s: float,
        frame_rgb: Array,
        known: Sequence[FaceObservation],
        angles: Collection[float],
    ) -> Search:
        """Search a frame for faces besides the `known` ones.

        It looks upright, and at the `angles` in radians at which faces were lately seen. Where it
        finds none, it now and then looks every other way too.
        """
        self._searched_s, self._searched_picture = time_s, thumbnail(frame_rgb, _CELLS, _SAMPLES)
        height, width = frame_rgb.shape[:2]
        faces, proposals = list(known), []

        def fit_at(regions: list[Region]) -> None:
            proposals.extend(regions)
            for region in regions:
                if len(faces) > MAX_FACES or not is_new(region, faces):
                    continue
                (face,) = fit_faces(frame_rgb, [region], NEW)
                if face is not None and is_new(face.region, faces):
                    faces.append(face)

        def search_turned(turns: int) -> None:
            # The detector misses a face that fills the picture, and such a face leaves no room.
            if not faces and max(height, width) < 1.4 * min(height, width):
                fit_at(
                    [Region(width / 2, height / 2, 1.35 * min(height, width), turns * math.pi / 2)]
                )
            if not any(face.region.side > max(height, width) for face in faces):
                fit_at(detect_faces(frame_rgb, turns=turns))

        usual_turns = sorted({round(angle / (math.pi / 2)) % 4 for angle in [0.0, *angles]})
        for turns in usual_turns:
            search_turned(turns)
        if not faces and time_s - self._searched_turned_s >= _SEARCH_TURNED_EVERY_S:
            self._searched_turned_s = time_s
            for turns in sorted({0, 1, 2, 3} - set(usual_turns)):
                search_turned(turns)
        # Where faces are small or absent, there may be smaller ones than the detector sees.
        small = all(face.region.side < max(height, width) / 5 for face in faces)
        due = time_s - self._searched_closely_s >= _SEARCH_CLOSELY_EVERY_S
        if small and due and max(height, width) >= 640:
            self._searched_closely_s = time_s
            for turns in usual_turns:
                fit_at(detect_faces(frame_rgb, tiles=3, turns=turns))
        self.crowded = len(faces) > MAX_FACES
        return Search([] if self.crowded else faces[len(known) :], proposals)


def is_new(region: Region, faces: Collection[FaceObservation]) -> bool:
    """Whether none of these faces is at this region."""
    return all(region.distance(face.region) > _SAME_FACE for face in faces)
