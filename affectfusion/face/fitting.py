"""Iterative face mesh fitting: from a rough region to landmarks that are centred and upright.

The mesh network is accurate only on a crop that is centred on the face and level with its eyes. So
it is run again on the region that its own landmarks suggest, until the two agree.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from affectfusion.core.arrays import Array
from affectfusion.core.settings import StageSettings, setting
from affectfusion.face.mesh import MapFunction, find_mesh, find_meshes
from affectfusion.face.observation import FaceObservation
from affectfusion.face.occlusion import probability_upside_down
from affectfusion.face.regions import Region

# How far a mesh's region may differ from the region that it was fitted in, at a tolerance of 1:
# in position, as a share of the side; in the logarithm of the side; and in angle.
_MAX_SHIFT = 0.06
_MAX_LOG_SCALE = 0.15
_MAX_ROTATION_RAD = 0.15
# After `_ENOUGH_FITS` fits, even an off-centre mesh is accepted if its angle has stopped changing:
# if it differs from the last fit's by less than `_STEADY_ROTATION_RAD`.
_ENOUGH_FITS = 3
_STEADY_ROTATION_RAD = 0.05
# The rotations, in quarter turns, at which a mesh that seems upside down is tried, in this order.
_RETRY_QUARTER_TURNS = (2, 1, 3, 1.5, 2.5, 0.5, 3.5)


@dataclass(frozen=True)
class FaceMeshSettings(StageSettings):
    """When a mesh is accepted, fitted again, or turned the right way up."""

    min_presence_logit: float = setting(0.0, low=-10, high=20)
    """The log odds of a face being present that the mesh network must give for its crop. Raising it
    loses turned and covered faces sooner."""
    tracked_refit_tolerance: float = setting(1.0, low=0, high=5)
    """How far off the centre of its crop a tracked face's mesh may lie before it is fitted again; 1
    allows 6% of the crop's side, and 0.15 in log scale and in radians. Raising it saves time, and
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
    """The probability of being upright that a mesh needs after another rotation was tried. If no
    rotation reaches it, a mesh with this probability of being upside down is dropped. Raising it
    corrects fewer meshes and drops fewer."""


def fit_faces(
    frame_rgb: Array,
    regions: Sequence[Region],
    settings: FaceMeshSettings,
    map_function: MapFunction = map,
    *,
    tracked: bool = False,
) -> Iterator[FaceObservation | None]:
    """Fit a face mesh near each region of a frame.

    Parameters
    ----------
    frame_rgb : (height, width, 3) array
        Bytes. A fourth channel is ignored.
    regions
        From `detect_faces`, or from the faces of the frame before.
    settings
        When a mesh is accepted.
    map_function
        Runs the first fit of every region. A thread pool's `map` runs them side by side.
    tracked
        Whether these faces were in the frame before. They then get the tolerance for tracked faces.

    Yields
    ------
    FaceObservation or None
        One for each region. None where there is no face, or the mesh is surely upside down and no
        rotation corrects it.
    """
    tolerance = settings.tracked_refit_tolerance if tracked else settings.new_refit_tolerance
    meshes = find_meshes(frame_rgb, regions, settings.min_presence_logit, map_function)
    for region, points in zip(regions, meshes, strict=True):
        face = _refit_until_centred(frame_rgb, region, points, tolerance, settings)
        yield None if face is None else _turn_upright(face, settings)


def _turn_upright(face: FaceObservation, settings: FaceMeshSettings) -> FaceObservation | None:
    """Refit a mesh that seems upside down at other rotations, and return the first upright fit.

    If there is none, return the original, or None if that is surely upside down. The mesh network
    can fit a face the wrong way up, taking the forehead for the chin.
    """
    if probability_upside_down(face) < settings.upside_down_probability:
        return face
    for quarter_turns in _RETRY_QUARTER_TURNS:
        region = face.region._replace(angle=face.region.angle + quarter_turns * math.pi / 2)
        points = find_mesh(face.frame_rgb, region, settings.min_presence_logit)
        rotated = _refit_until_centred(
            face.frame_rgb, region, points, settings.new_refit_tolerance, settings
        )
        if rotated is None:
            continue
        if probability_upside_down(rotated) < 1 - settings.upright_probability:
            return rotated
    return face if probability_upside_down(face) < settings.upright_probability else None


def _refit_until_centred(
    frame_rgb: Array,
    region: Region,
    points: Array | None,
    tolerance: float,
    settings: FaceMeshSettings,
) -> FaceObservation | None:
    """Refit the `points` from `region` until they are centred or steady, or `max_fits` is reached.

    Returns None as soon as a fit finds no face.
    """
    fits = 1
    while points is not None:
        face = FaceObservation(frame_rgb, points)
        rotation = abs(math.remainder(face.region.angle - region.angle, math.tau))
        centred = (
            face.region.distance(region) < _MAX_SHIFT * tolerance
            and abs(math.log(face.region.side / region.side)) < _MAX_LOG_SCALE * tolerance
            and rotation < _MAX_ROTATION_RAD * tolerance
        )
        steady = fits >= _ENOUGH_FITS and rotation < _STEADY_ROTATION_RAD
        if centred or steady or fits == settings.max_fits:
            return face
        region = face.region
        points = find_mesh(frame_rgb, region, settings.min_presence_logit)
        fits += 1
    return None
