"""`body`: upper-body gesture, joined with the face, after Shan."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from affectfusion.core.arrays import Array
from affectfusion.core.networks import Network
from affectfusion.estimators.canonical import cca
from affectfusion.estimators.classifiers import standardised
from affectfusion.experts.base import Expert, Head, TrainingSet
from affectfusion.face.geometry import distances
from affectfusion.segments.records import Segment

_STEP_S = 0.2
# Mean, deviation and speed of nine joints' three values come first, then the face.
_GESTURE = 3 * 9 * 3


@dataclass(frozen=True)
class Body(Expert):
    """Upper-body posture and movement, in a space shared with the face by CCA.

    Without `with_face`, the gesture is classified alone.
    """

    with_face: bool = True
    components: int = 8
    modality = "face"
    needs = ("body", "mesh")

    def extract(self, segment: Segment, network: Network | None) -> Array:
        joints = segment.tracks["body"].every(_STEP_S).reshape(-1, 27)
        speed = np.abs(np.diff(joints, axis=0, prepend=joints[:1])).mean(axis=0) / _STEP_S
        face = distances(segment.tracks["mesh"].values).mean(axis=0)
        return np.concatenate([joints.mean(axis=0), joints.std(axis=0), speed, face])[None]

    def fit(self, examples: TrainingSet) -> Head:
        table, _ = examples.steps()
        mean, scale = table.mean(axis=0), table.std(axis=0) + 1e-3
        even = (table - mean) / scale
        axes = np.eye(table.shape[1])[:, :_GESTURE]
        if self.with_face:
            body, face = cca(even[:, :_GESTURE], even[:, _GESTURE:], self.components)
            axes = block_diag(body, face)
        rows = list((even @ axes)[:, None])
        graph = examples.teach(standardised("logistic", 0.1, examples.seed), rows)
        return Head({"classifier": graph}, {"mean": mean, "axes": axes / scale[:, None]})

    def predict(self, head: Head, features: Array, metadata: Mapping[str, str]) -> Array:
        return head.graphs["classifier"]((features - head.arrays["mean"]) @ head.arrays["axes"])[0]
