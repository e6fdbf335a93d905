"""Occlusion detection: which parts of a face a hand, a mask or dark glasses hide.

The face mesh places landmarks on hidden parts too, so occlusion must be detected in the pixels. A
small network does that on the aligned crop; tools/train_cover.py trains it. It also takes the eyes
of a full profile for occluded, since the mesh puts them where the picture has none.
"""

from dataclasses import dataclass

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.settings import StageSettings, setting
from affectfusion.face.landmarks import LEFT_EYE, LEFT_MOUTH_HALF, RIGHT_EYE, RIGHT_MOUTH_HALF
from affectfusion.face.observation import FaceObservation

# The network's first four outputs, with the landmarks that make up each part. Its fifth and last
# output is `probability_upside_down`.
OCCLUSION_PARTS = {
    "left eye": LEFT_EYE,
    "right eye": RIGHT_EYE,
    "left of the mouth": LEFT_MOUTH_HALF,
    "right of the mouth": RIGHT_MOUTH_HALF,
}
# Rows of the result of `occluded_parts`.
EYES = 0
MOUTH = 1


@dataclass(frozen=True)
class OcclusionSettings(StageSettings):
    """Which frames of a face are too small, too covered or too far turned to classify."""

    min_face_height_px: float = setting(32.0, low=0, high=1000)
    """The height below which a face is tracked but not classified; benchmarks/small_faces.py
    measures the effect. Raising it gives fewer labels, from sharper faces."""
    occlusion_probability: float = setting(0.6, low=0, high=1)
    """The occlusion network's output above which an eye or a side of the mouth counts as covered.
    A face is classified while one side has neither covered. Raising it classifies more faces
    behind hands, masks and dark glasses, and loses fewer that only look so."""
    min_unoccluded_share: float = setting(0.3, low=0, high=1)
    """The share of a segment's frames in which the face must have an unoccluded side and be large
    enough. With a smaller share, the network probably missed the occlusion in those frames. Raising
    it leaves more segments without a face label."""
    max_two_sided_yaw_deg: float = setting(35.0, low=0, high=90)
    """The yaw beyond which action units and gaze are measured on the near side of the face alone,
    and a face with either eye covered counts as a full profile. Raising it trusts the far side for
    longer."""
    max_yaw_deg: float = setting(50.0, low=0, high=90)
    """The yaw beyond which every face counts as a full profile, which is tracked but not classified
    or described. The mesh understates a turn: at the default, the far eye is all but out of sight.
    Raising it classifies more profiles, though the occlusion network still rejects most."""


def occluded_parts(face: FaceObservation, settings: OcclusionSettings) -> Array:
    """Tell which parts of a face are occluded. This is the feature series "hidden".

    Returns
    -------
    (2, 2) bool array
        The rows are `EYES` and `MOUTH`, and the columns left and right. A full profile has both
        eyes occluded. Its mouth is not, because the lips still tell who speaks.
    """
    probabilities = face.occlusion_outputs[: len(OCCLUSION_PARTS)].reshape(2, 2)
    occluded = probabilities > settings.occlusion_probability
    yaw, _, _ = face.pose
    # The mesh's yaw alone misses many profiles, which an eye that is out of sight gives away.
    eye_turned_away = abs(yaw) > settings.max_two_sided_yaw_deg and occluded[EYES].any()
    if eye_turned_away or abs(yaw) > settings.max_yaw_deg:
        occluded[EYES] = True
    return occluded


def visible_sides(face: FaceObservation, settings: OcclusionSettings) -> Array:
    """Tell which sides of a face can be measured. This is the feature series "sides".

    Returns
    -------
    (2,) bool array
        For the left and the right side, whether its eye and its half of the mouth are unoccluded.
        If both are, but the head is turned far, only the side nearer the camera is true. Both
        may be false.
    """
    unoccluded = ~occluded_parts(face, settings).any(axis=0)
    yaw, _, _ = face.pose
    if unoccluded.all() and abs(yaw) > settings.max_two_sided_yaw_deg:
        return np.array([yaw > 0, yaw < 0])
    return np.asarray(unoccluded)


def probability_upside_down(face: FaceObservation) -> float:
    """Return the probability that the mesh was fitted upside down or sideways on its face."""
    return float(face.occlusion_outputs[len(OCCLUSION_PARTS)])
