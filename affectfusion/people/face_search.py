"""Scheduling of the face detector: when it runs, at which rotations, and on which tiles.

Running the detector takes as long as fitting several face meshes, so most frames go without it, and
the tracker follows known faces by their meshes alone. The schedule is our own heuristic.
"""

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

# The most faces that are tracked in one frame.
MAX_FACES = 32
TOO_MANY_FACES_MESSAGE = (
    f"there are more than {MAX_FACES} faces, which is the limit, so no new one is read. Crop the "
    "picture to the people who matter."
)
# The side, in cells, of the thumbnail in which changes of the picture are looked for.
_THUMBNAIL_CELLS = 48
# The number of pixels, each way, that are averaged for one cell.
_SAMPLES_PER_CELL = 3
# A picture with a lower aspect ratio than this may be a close-up that one face fills.
_CLOSE_UP_MAX_ASPECT = 1.4
# The side of such a face's region, as a multiple of the picture's shorter side.
_CLOSE_UP_REGION_SCALE = 1.35


@dataclass(frozen=True)
class FaceSearchSettings(StageSettings):
    """When and where the face detector runs. It also runs whenever a face is lost or the picture
    changes suddenly. Distances in `_sides` are multiples of the side of a face's square region,
    which is 1.5 times the face's size."""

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


class SearchResult(NamedTuple):
    """What one search of a frame found.

    Attributes
    ----------
    new_faces
        The faces that were not being tracked.
    proposals
        Every region that was proposed, including those of tracked faces.
    """

    new_faces: list[FaceObservation]
    proposals: list[Region]


class FaceSearch:
    """Runs the face detector when it is due, and fits a mesh to each new detection.

    Attributes
    ----------
    too_many_faces
        Whether the last search found more than `MAX_FACES`.
    """

    def __init__(
        self, settings: FaceSearchSettings, detection: FaceDetectionSettings, mesh: FaceMeshSettings
    ) -> None:
        self._settings, self._detection, self._mesh = settings, detection, mesh
        self.too_many_faces = False
        self._last_search_s = -math.inf
        self._last_tiled_search_s = -math.inf
        self._last_rotated_search_s = -math.inf
        self._last_change_check_s = -math.inf
        self._last_search_thumbnail: Array = np.zeros(0)

    def is_due(self, time_s: float, frame_rgb: Array, tracked: Collection[FaceObservation]) -> bool:
        """Decide whether to search a frame.

        A search is due after a long wait, or after a short one if the picture has changed since the
        last search. The time of each such comparison is stored, to limit how often they are made.

        Parameters
        ----------
        time_s, frame_rgb
            The frame's time, and its pixels.
        tracked
            The faces that are already known in it. Changes near them are ignored.
        """
        settings = self._settings
        waited_s = time_s - self._last_search_s
        if waited_s >= settings.max_search_interval_s:
            return True
        if waited_s < (settings.search_interval_s if tracked else settings.empty_search_interval_s):
            return False
        if tracked and time_s - self._last_change_check_s < settings.change_check_interval_s:
            return False
        self._last_change_check_s = time_s
        return self._count_changed_cells(frame_rgb, tracked) >= settings.min_changed_cells

    def request_tiled_search(self) -> None:
        """Let the next search use tiles without waiting, since a new shot may have small faces."""
        self._last_tiled_search_s = -math.inf

    def __call__(
        self,
        time_s: float,
        frame_rgb: Array,
        tracked: Sequence[FaceObservation],
        recent_angles: Collection[float],
    ) -> SearchResult:
        """Search a frame for new faces.

        Parameters
        ----------
        time_s, frame_rgb
            The frame's time, and its pixels.
        tracked
            The faces that are already known in it.
        recent_angles
            The roll of each recent face, in radians.

        Returns
        -------
        SearchResult
            If there would be more than `MAX_FACES` in all, it has no new faces, and
            `too_many_faces` is set.
        """
        settings = self._settings
        self._last_search_s = time_s
        self._last_search_thumbnail = thumbnail(frame_rgb, _THUMBNAIL_CELLS, _SAMPLES_PER_CELL)
        height, width = frame_rgb.shape[:2]
        long_side, short_side = max(height, width), min(height, width)
        faces = list(tracked)
        proposals: list[Region] = []

        def fit_new_faces(regions: list[Region]) -> None:
            proposals.extend(regions)
            for region in regions:
                if len(faces) > MAX_FACES or not self.is_new(region, faces):
                    continue
                (face,) = fit_faces(frame_rgb, [region], self._mesh)
                if face is not None and self.is_new(face.region, faces):
                    faces.append(face)

        def search_whole_frame(rotation: int) -> None:
            # The detector misses a face that fills the picture, so try the mesh there directly.
            if not faces and long_side < _CLOSE_UP_MAX_ASPECT * short_side:
                side = _CLOSE_UP_REGION_SCALE * short_side
                fit_new_faces([Region(width / 2, height / 2, side, rotation * math.pi / 2)])
            # A face that fills the picture leaves no room for another.
            if not any(face.region.side > long_side for face in faces):
                fit_new_faces(detect_faces(frame_rgb, self._detection, quarter_turns=rotation))

        # 1. Search upright, and at the rotations (in quarter turns) of recent faces.
        usual_rotations = sorted(
            {round(angle / (math.pi / 2)) % 4 for angle in [0.0, *recent_angles]}
        )
        for rotation in usual_rotations:
            search_whole_frame(rotation)

        # 2. If there is no face, now and then try the other rotations.
        if not faces and time_s - self._last_rotated_search_s >= settings.rotated_search_interval_s:
            self._last_rotated_search_s = time_s
            for rotation in sorted({0, 1, 2, 3} - set(usual_rotations)):
                search_whole_frame(rotation)

        # 3. If faces are small or absent, now and then search in tiles for still smaller ones.
        if (
            all(face.region.side < settings.tiled_max_face_share * long_side for face in faces)
            and time_s - self._last_tiled_search_s >= settings.tiled_search_interval_s
            and long_side >= settings.tiled_min_picture_px
        ):
            self._last_tiled_search_s = time_s
            tiles = settings.search_tiles
            for rotation in usual_rotations:
                fit_new_faces(
                    detect_faces(frame_rgb, self._detection, tiles=tiles, quarter_turns=rotation)
                )

        self.too_many_faces = len(faces) > MAX_FACES
        return SearchResult([] if self.too_many_faces else faces[len(tracked) :], proposals)

    def is_new(self, region: Region, faces: Collection[FaceObservation]) -> bool:
        """Return whether the region is too far from each of these faces to be the same face."""
        min_distance = self._settings.same_face_distance_sides
        return all(region.distance(face.region) > min_distance for face in faces)

    def _count_changed_cells(self, frame_rgb: Array, tracked: Collection[FaceObservation]) -> int:
        """Count the cells that differ from the last searched frame, away from tracked faces."""
        settings = self._settings
        colours = thumbnail(frame_rgb, _THUMBNAIL_CELLS, _SAMPLES_PER_CELL)
        differences = np.abs(colours - self._last_search_thumbnail).max(axis=0)
        changed = differences > settings.search_change_levels
        height, width = frame_rgb.shape[:2]
        down, across = (np.indices(changed.shape) + 0.5) / _THUMBNAIL_CELLS
        cell_x, cell_y = across * width, down * height
        for face in tracked:
            distances = np.hypot(cell_x - face.region.x, cell_y - face.region.y)
            changed &= distances > settings.ignored_radius_sides * face.region.side
        return int(changed.sum())
