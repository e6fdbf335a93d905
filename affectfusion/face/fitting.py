"""From a guess at where a face is to its mesh, centred and the right way up."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from affectfusion.core.arrays import Array
from affectfusion.core.settings import StageSettings, setting
from affectfusion.face.cover import overturned
from affectfusion.face.mesh import Each, find_mesh, find_meshes
from affectfusion.face.observation import FaceObservation
from affectfusion.face.regions import Region


@dataclass(frozen=True)
class FaceMeshSettings(StageSettings):
    """When a mesh is accepted, fitted again, or turned the right way up."""

    min_presence_logit: float = setting(0.0, low=-10, high=20)
    """The mesh network's log odds that its view must hold a face. Raising it loses turned and
    covered faces sooner."""
    tracked_refit_tolerance: float = setting(1.0, low=0, high=5)
    """How far off the centre of its view a tracked face's mesh may lie before it is fitted again; 1
    allows 6% of the view's side, and 0.15 in log scale and in radians. Raising it saves time, and
    lets the mesh lag behind quick movement."""
    new_refit_tolerance: float = setting(0.2, low=0, high=5)
    """The same for a new face, which may be a single picture and so cannot settle over several
    frames. Raising it makes a first mesh less exact."""
    max_fits: int = setting(6, low=1, high=12)
    """The most times that a mesh is fitted in one frame. Raising it centres more meshes, and takes
    longer."""
    upside_down_probability: float = setting(0.3, low=0, high=1)
    """The probability of being upside down from which a mesh is tried at other rotations. Raising
    it saves time, and leaves more meshes upside down."""
    upright_probability: float = setting(0.95, low=0.5, high=1)
    """The probability of being upright that a rotated mesh needs. A mesh that is as surely upside
    down, and cannot be righted, is dropped. Raising it rights fewer meshes and drops fewer."""


def fit_faces(
    frame_rgb: Array,
    regions: Sequence[Region],
    settings: FaceMeshSettings,
    each: Each = map,
    *,
    tracked: bool = False,
) -> Iterator[FaceObservation | None]:
    """The face near each region, or None. `tracked` faces were there in the frame before."""
    tolerance = settings.tracked_refit_tolerance if tracked else settings.new_refit_tolerance
    meshes = find_meshes(frame_rgb, regions, settings.min_presence_logit, each)
    for region, points in zip(regions, meshes, strict=True):
        face = _settled(frame_rgb, region, points, tolerance, settings)
        yield face and _upright(face, settings)


def _upright(face: FaceObservation, settings: FaceMeshSettings) -> FaceObservation | None:
    """A mesh fits an upside-down face both ways."""
    if overturned(face) < settings.upside_down_probability:
        return face
    for turns in (2, 1, 3, 1.5, 2.5, 0.5, 3.5):
        region = face.region._replace(angle=face.region.angle + turns * math.pi / 2)
        points = find_mesh(face.frame_rgb, region, settings.min_presence_logit)
        other = _settled(face.frame_rgb, region, points, settings.new_refit_tolerance, settings)
        if other is not None and overturned(other) < 1 - settings.upright_probability:
            return other
    return face if overturned(face) < settings.upright_probability else None


def _settled(
    frame_rgb: Array,
    guess: Region,
    points: Array | None,
    tolerance: float,
    settings: FaceMeshSettings,
    attempt: int = 1,
) -> FaceObservation | None:
    """The `points` found in `guess`, fitted again while they lie off its centre."""
    if points is None:
        return None
    face = FaceObservation(frame_rgb, points)
    region = face.region
    turned = abs(math.remainder(region.angle - guess.angle, math.tau))
    centred = (
        region.distance(guess) < 0.06 * tolerance
        and abs(math.log(region.side / guess.side)) < 0.15 * tolerance
        and turned < 0.15 * tolerance
    )
    if centred or (attempt >= 3 and turned < 0.05) or attempt == settings.max_fits:
        return face
    points = find_mesh(frame_rgb, region, settings.min_presence_logit)
    return _settled(frame_rgb, region, points, tolerance, settings, attempt + 1)
