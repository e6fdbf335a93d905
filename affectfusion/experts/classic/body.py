"""The `body` expert: upper-body gesture, fused with the face at the feature level (Shan).

Canonical correlation analysis (CCA) projects both into a shared space before classification.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from affectfusion.core.arrays import Array
from affectfusion.core.networks import Network
from affectfusion.estimators.canonical import cca
from affectfusion.estimators.classifiers import make_scaled_classifier
from affectfusion.experts.base import Expert, Head, TrainingSet
from affectfusion.face.geometry import landmark_distances
from affectfusion.segments.segment import Segment

# The joints are sampled at this interval, in seconds.
_STEP_S = 0.2
# The feature series "body" has three values for each of nine joints in a frame.
_JOINT_VALUES = 9 * 3
# The number of gesture features: each joint value's mean, deviation and speed. The face's landmark
# distances come after them.
_GESTURE_WIDTH = 3 * _JOINT_VALUES


@dataclass(frozen=True)
class Body(Expert):
    """Upper-body posture and movement, in a space shared with the face by CCA.

    Attributes
    ----------
    with_face
        If false, the gesture is classified alone.
    components
        The number of canonical pairs that are kept.
    """

    with_face: bool = True
    components: int = 8
    modality = "face"
    needs = ("body", "mesh")

    def extract(self, segment: Segment, network: Network | None) -> Array:
        joints = segment.tracks["body"].every(_STEP_S).reshape(-1, _JOINT_VALUES)
        speed = np.abs(np.diff(joints, axis=0, prepend=joints[:1])).mean(axis=0) / _STEP_S
        face = landmark_distances(segment.tracks["mesh"].values).mean(axis=0)
        return np.concatenate([joints.mean(axis=0), joints.std(axis=0), speed, face])[None]

    def fit(self, examples: TrainingSet) -> Head:
        table, _ = examples.steps()
        mean, scale = table.mean(axis=0), table.std(axis=0) + 1e-3
        z_scores = (table - mean) / scale
        axes = np.eye(table.shape[1])[:, :_GESTURE_WIDTH]
        if self.with_face:
            gesture, face = z_scores[:, :_GESTURE_WIDTH], z_scores[:, _GESTURE_WIDTH:]
            axes = block_diag(*cca(gesture, face, self.components))
        rows = list((z_scores @ axes)[:, None])
        graph = examples.fit_classifier(
            make_scaled_classifier("logistic", 0.1, examples.seed), rows
        )
        return Head({"classifier": graph}, {"mean": mean, "axes": axes / scale[:, None]})

    def predict(self, head: Head, features: Array, metadata: Mapping[str, str]) -> Array:
        return head.graphs["classifier"]((features - head.arrays["mean"]) @ head.arrays["axes"])[0]
