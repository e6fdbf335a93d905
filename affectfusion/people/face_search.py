"""When and where the face detector looks. It costs several meshes, so most frames go without."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.settings import StageSettings, setting
from affectfusion.face.detector import FaceDetectionSettings, detect_faces
from affectfusion.face.fitting import FaceMeshSettings, fit_faces
from affectfusion.face.observation import FaceObservation
from affectfusion.face.regions import Region
from affectfusion.media.pixels import thumbnail

MAX_FACES = 32
CROWDED = (
    f"there are more than {MAX_FACES} faces, which is the limit, so no new one is read. Crop the "
    "picture to the people who matter."
)
_CELLS, _SAMPLES = 48, 3


@dataclass(frozen=True)
class FaceSearchSettings(StageSettings):
    """When and where the face detector runs. It also runs whenever a face is lost or the picture
    changes suddenly. A side is that of a face's square region, 1.5 times the face."""

    search_interval_s: float = setting(1.0, low=0, high=60)
    """The least time between searches while a face is in view. Raising it saves time, and finds a
    newcomer later."""
    empty_search_interval_s: float = setting(0.25, low=0, high=60)
    """The least time between searches while no face is in view. Raising it saves time, and finds
    the first face later."""
    max_search_interval_s: float = setting(5.0, low=0, high=600)
    """The time after which even an unchanged picture is searched again. Raising it saves time, and
    leaves a missed face unfound for longer."""
    change_check_interval_s: float = setting(0.25, low=0, high=60)
    """How often the picture is compared with the one last searched, while a face is in view.
    Raising it notices a change later."""
    search_change_levels: float = setting(24.0, low=0, high=255)
    """The difference, in levels of 255, above which one of 48 by 48 cells has changed since the
    last search. Raising it searches less often."""
    min_changed_cells: int = setting(3, low=0, high=2304)
    """The number of changed cells, away from known faces, that calls for a search. Raising it
    misses more small newcomers."""
    ignored_radius_sides: float = setting(0.6, low=0, high=5)
    """The distance from a known face within which changed cells are not counted. Raising it misses
    more newcomers beside known faces."""
    same_face_distance_sides: float = setting(0.25, low=0.1, high=2)
    """The distance within which two regions hold the same face. Raising it drops more faces that
    are close to another."""
    rotated_search_interval_s: float = setting(2.0, low=0, high=600)
    """How often a picture without faces is also searched sideways and upside down. Raising it saves
    time, and finds a rotated face later."""
    tiled_search_interval_s: float = setting(10.0, low=0, high=600)
    """How often the picture is searched in tiles, for small faces. Raising it saves time, and finds
    them later."""
    search_tiles: int = setting(3, low=2, high=8)
    """The number of tiles each way in that search. Raising it finds smaller faces, and takes
    longer."""
    tiled_max_face_share: float = setting(0.2, low=0, high=10)
    """Tiles are searched only while every face's side is below this share of the picture's longer
    side. Raising it finds small faces beside larger ones."""
    tiled_min_picture_px: int = setting(640, low=64, high=10000)
    """The longer side that a picture needs for a search in tiles. Raising it saves time on small
    videos, and misses their small faces."""


class Search(NamedTuple):
    """The faces that were not known yet, and every region that the detector proposed."""

    new_faces: list[FaceObservation]
    proposals: list[Region]


class FaceSearch:
    """`crowded` says that the last search found more than `MAX_FACES`."""

    def __init__(
        self, settings: FaceSearchSettings, detection: FaceDetectionSettings, mesh: FaceMeshSettings
    ) -> None:
        self._settings, self._detection, self._mesh = settings, detection, mesh
        self.crowded = False
        self._searched_s = self._searched_closely_s = self._searched_turned_s = -math.inf
        self._compared_s = -math.inf
        self._searched_picture: Array = np.zeros(0)

    def is_due(self, time_s: float, frame_rgb: Array, known: Collection[FaceObservation]) -> bool:
        """Whether enough time has passed, and the picture has changed away from the known faces."""
        settings, waited_s = self._settings, time_s - self._searched_s
        if waited_s >= settings.max_search_interval_s:
            return True
        if waited_s < (settings.search_interval_s if known else settings.empty_search_interval_s):
            return False
        if known and time_s - self._compared_s < settings.change_check_interval_s:
            return False
        self._compared_s = time_s
        picture = thumbnail(frame_rgb, _CELLS, _SAMPLES)
        differs = (
            np.abs(picture - self._searched_picture).max(axis=0) > settings.search_change_levels
        )
        height, width = frame_rgb.shape[:2]
        y, x = (np.indices(differs.shape) + 0.5) / _CELLS * [[[height]], [[width]]]
        for region in (face.region for face in known):
            differs &= (
                np.hypot(x - region.x, y - region.y) > settings.ignored_radius_sides * region.side
            )
        return bool(differs.sum() >= settings.min_changed_cells)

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
        settings, faces, proposals = self._settings, list(known), []

        def fit_at(regions: list[Region]) -> None:
            proposals.extend(regions)
            for region in regions:
                if len(faces) > MAX_FACES or not self.is_new(region, faces):
                    continue
                (face,) = fit_faces(frame_rgb, [region], self._mesh)
                if face is not None and self.is_new(face.region, faces):
                    faces.append(face)

        def search_turned(turns: int) -> None:
            # The detector misses a face that fills the picture, and such a face leaves no room.
            if not faces and max(height, width) < 1.4 * min(height, width):
                fit_at(
                    [Region(width / 2, height / 2, 1.35 * min(height, width), turns * math.pi / 2)]
                )
            if not any(face.region.side > max(height, width) for face in faces):
                fit_at(detect_faces(frame_rgb, self._detection, turns=turns))

        usual_turns = sorted({round(angle / (math.pi / 2)) % 4 for angle in [0.0, *angles]})
        for turns in usual_turns:
            search_turned(turns)
        if not faces and time_s - self._searched_turned_s >= settings.rotated_search_interval_s:
            self._searched_turned_s = time_s
            for turns in sorted({0, 1, 2, 3} - set(usual_turns)):
                search_turned(turns)
        # Where faces are small or absent, there may be smaller ones than the detector sees.
        max_side = settings.tiled_max_face_share * max(height, width)
        small = all(face.region.side < max_side for face in faces)
        due = time_s - self._searched_closely_s >= settings.tiled_search_interval_s
        if small and due and max(height, width) >= settings.tiled_min_picture_px:
            self._searched_closely_s = time_s
            for turns in usual_turns:
                fit_at(
                    detect_faces(
                        frame_rgb, self._detection, tiles=settings.search_tiles, turns=turns
                    )
                )
        self.crowded = len(faces) > MAX_FACES
        return Search([] if self.crowded else faces[len(known) :], proposals)

    def is_new(self, region: Region, faces: Collection[FaceObservation]) -> bool:
        """Whether none of these faces is at this region."""
        min_distance = self._settings.same_face_distance_sides
        return all(region.distance(face.region) > min_distance for face in faces)
