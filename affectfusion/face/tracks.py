"""What can be measured for each face in each frame, by name."""

from collections.abc import Callable

from affectfusion.arrays import Array
from affectfusion.face.alignment import aligned_crop, face_box, frontal_mesh, head_pose
from affectfusion.face.body import upper_body
from affectfusion.face.sides import visible_sides

# Each takes the RGB frame and the face's (478, 3) mesh in pixels; None means not seen.
FACE_TRACKS: dict[str, Callable[[Array, Array], Array | None]] = {
    "box": lambda _, points: face_box(points),
    "mesh": lambda _, points: frontal_mesh(points),
    "pose": lambda _, points: head_pose(points),
    "crop": aligned_crop,
    "sides": visible_sides,
    "body": upper_body,
}
