"""The registry of per-frame face features, each of which becomes a feature series of a segment.

An expert asks for them by name, in its `needs`.

===========  =============  ===============================================================
Name         Shape          Holds
===========  =============  ===============================================================
box          (4,)           Left, top, width and height, in pixels
mesh         (478, 3)       The frontal mesh, in head sizes
hidden       (2, 2)         Whether the eyes and the mouth are occluded, left and right
pose         (3,)           Yaw, pitch and roll, in degrees
crop         (96, 96)       The aligned face, in grey
colour_crop  (224, 224, 3)  The same, in colour
sides        (2,)           Whether the left and the right side can be measured
skin         (8,)           Eight action units, as the skin shows them
body         (9, 3)         Upper-body joints in face heights, and whether each is visible
===========  =============  ===============================================================
"""

from collections.abc import Callable
from functools import wraps

from affectfusion.core.arrays import Array
from affectfusion.face.alignment import (
    aligned_colour_crop,
    aligned_crop,
    face_box,
    frontal_mesh,
    head_pose,
)
from affectfusion.face.body import upper_body_pose
from affectfusion.face.observation import FaceObservation
from affectfusion.face.occlusion import OcclusionSettings, occluded_parts, visible_sides
from affectfusion.face.skin import skin_activations

# An extractor returns None where its feature cannot be seen in this frame.
_Extractor = Callable[[FaceObservation, OcclusionSettings], Array | None]

# `wraps` gives each lambda the module and name of the function that does the work. The training
# cache hashes that module's code, to notice when a feature has changed.
FACE_EXTRACTORS: dict[str, _Extractor] = {
    "box": wraps(face_box)(lambda face, _: face_box(face.points)),
    "mesh": wraps(frontal_mesh)(lambda face, _: face.mesh),
    "hidden": occluded_parts,
    "pose": wraps(head_pose)(lambda face, _: face.pose),
    "crop": wraps(aligned_crop)(lambda face, _: face.crop),
    "colour_crop": wraps(aligned_colour_crop)(
        lambda face, _: aligned_colour_crop(face.frame_rgb, face.points)
    ),
    "sides": visible_sides,
    "skin": wraps(skin_activations)(lambda face, _: skin_activations(face.crop)),
    "body": wraps(upper_body_pose)(lambda face, _: upper_body_pose(face)),
}
# The features that the engine itself needs, which are extracted whatever the experts ask for.
ALWAYS_EXTRACTED = ("box", "mesh", "hidden", "pose")
