"""What can be measured for each face in each frame, by name."""

from collections.abc import Callable
from functools import wraps

from affectfusion.core.arrays import Array
from affectfusion.face.alignment import aligned_crop, face_box, frontal_mesh, head_pose
from affectfusion.face.body import upper_body
from affectfusion.face.cover import hidden_parts, visible_sides
from affectfusion.face.sighting import Sighting

# None means not seen.
_Measure = Callable[[Sighting], Array | None]


def _of_mesh(measure: Callable[[Array], Array]) -> _Measure:
    return wraps(measure)(lambda face: measure(face.points))


FACE_TRACKS: dict[str, _Measure] = {
    "box": _of_mesh(face_box),
    "mesh": _of_mesh(frontal_mesh),
    "hidden": hidden_parts,
    "pose": _of_mesh(head_pose),
    "crop": wraps(aligned_crop)(lambda face: face.crop),
    "sides": visible_sides,
    "body": upper_body,
}
# The engine itself needs these.
ALWAYS = ("box", "mesh", "hidden")
