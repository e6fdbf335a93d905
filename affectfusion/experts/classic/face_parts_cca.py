"""The `face_parts_cca` expert: correlations between the eyes and the mouth (Shan).

It uses the matrix form of canonical correlation analysis (MCCA), which projects an image region's
rows and columns and does not flatten it.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.networks import Network
from affectfusion.estimators.canonical import matrix_cca
from affectfusion.estimators.classifiers import make_scaled_classifier
from affectfusion.experts.base import Expert, Head, TrainingSet
from affectfusion.experts.keyframe_cnn import key_crops
from affectfusion.face.texture import equalised_thumbnails
from affectfusion.segments.segment import Segment

# A thumbnail's side, in pixels.
_SIDE = 48
# Each region as an index into thumbnails of shape (n, rows, columns).
_PARTS = {"eyes": np.s_[:, 4:24, 6:42], "mouth": np.s_[:, 26:46, 6:42]}


@dataclass(frozen=True)
class FacePartsCca(Expert):
    """What the eyes' and the mouth's regions have in common, by matrix CCA.

    Attributes
    ----------
    components
        The number of canonical pairs that are kept for the rows, and for the columns.
    """

    components: int = 12
    modality = "face"
    needs = ("crop",)
    pictorial = True

    def extract(self, segment: Segment, network: Network | None) -> Array:
        return equalised_thumbnails(key_crops(segment, 6), _SIDE).mean(axis=0).reshape(1, -1)

    def fit(self, examples: TrainingSet) -> Head:
        faces, _ = examples.steps()
        arrays = {"mean": faces.mean(axis=0)}
        eyes, mouth = _cut_regions(faces - arrays["mean"])
        for name, projections in zip(_PARTS, matrix_cca(eyes, mouth, self.components), strict=True):
            arrays[f"{name}_left"], arrays[f"{name}_right"] = projections
        rows = list(_project(faces, arrays)[:, None])
        graph = examples.fit_classifier(
            make_scaled_classifier("logistic", 0.003, examples.seed), rows
        )
        return Head({"classifier": graph}, arrays)

    def predict(self, head: Head, features: Array, metadata: Mapping[str, str]) -> Array:
        return head.graphs["classifier"](_project(features, head.arrays))[0]


def _cut_regions(faces: Array) -> list[Array]:
    return [faces.reshape(-1, _SIDE, _SIDE)[region] for region in _PARTS.values()]


def _project(faces: Array, arrays: Mapping[str, Array]) -> Array:
    """Project each face's two regions on their canonical axes, and flatten them into one row."""
    columns = []
    for name, region in zip(_PARTS, _cut_regions(faces - arrays["mean"]), strict=True):
        variates = arrays[f"{name}_left"].T @ region @ arrays[f"{name}_right"]
        columns.append(variates.reshape(len(faces), -1))
    return np.hstack(columns)
