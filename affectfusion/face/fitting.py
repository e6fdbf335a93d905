"""From a guess at where a face is to its mesh, centred and the right way up."""

import math
from collections.abc import Iterator, Sequence

from affectfusion.core.arrays import Array
from affectfusion.face.cover import overturned
from affectfusion.face.mesh import Each, find_mesh, find_meshes
from affectfusion.face.observation import FaceObservation
from affectfusion.face.regions import Region

# How far off the centre of its view a mesh may lie. A face that is followed settles over the
# frames, but a new one may be a single picture.
FOLLOWED, NEW = 1.0, 0.2
_DOUBTFUL, _UPRIGHT = 0.3, 0.05


def fit_faces(
    frame_rgb: Array, regions: Sequence[Region], tolerance: float, each: Each = map
) -> Iterator[FaceObservation | None]:
    """The face near each region, or None."""
    for region, points in zip(regions, find_meshes(frame_rgb, regions, each), strict=True):
        face = _settled(frame_rgb, region, points, tolerance)
        yield face and _upright(face)


def _upright(face: FaceObservation) -> FaceObservation | None:
    """A mesh fits an upside-down face both ways."""
    if overturned(face) < _DOUBTFUL:
        return face
    for turns in (2, 1, 3, 1.5, 2.5, 0.5, 3.5):
        region = face.region._replace(angle=face.region.angle + turns * math.pi / 2)
        other = _settled(face.frame_rgb, region, find_mesh(face.frame_rgb, region), NEW)
        if other is not None and overturned(other) < _UPRIGHT:
            return other
    return face if overturned(face) < 1 - _UPRIGHT else None


def _settled(
    frame_rgb: Array, guess: Region, points: Array | None, tolerance: float, attempt: int = 1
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
    if centred or (attempt >= 3 and turned < 0.05) or attempt == 6:
        return face
    return _settled(frame_rgb, region, find_mesh(frame_rgb, region), tolerance, attempt + 1)
