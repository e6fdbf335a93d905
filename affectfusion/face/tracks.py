"""What can be measured for each face in each frame, by name."""

from collections.abc import Callable
from functools import wraps

from affectfusion.core.arrays import Array
from affectfusion.face.alignment import aligned_crop, face_box, frontal_mesh, head_pose
from affectfusion.face.body import upper_body
from affectfusion.face.cover import OcclusionSettings, hidden_parts, visible_sides
from affectfusion.face.observation import FaceObservation

# None means not seen.
_Measure = Callable[[FaceObservation, OcclusionSettings], Array | None]

FACE_TRACKS: dict[str, _Measure] = {
    "box": wraps(face_box)(lambda face, _: face_box(face.points)),
    "mesh": wraps(frontal_mesh)(lambda face, _: face.mesh),
    "hidden": hidden_parts,
    "pose": wraps(head_pose)(lambda face, _: face.pose),
    "crop": wraps(aligned_crop)(lambda face, _: face.crop),
    "sides": visible_sides,
    "body": wraps(upper_body)(lambda face, _: upper_body(face)),
}
# The engine itself needs these.
ALWAYS = ("box", "mesh", "hidden", "pose")
