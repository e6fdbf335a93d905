"""`face_parts_cca`, after Shan."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.networks import Network
from affectfusion.estimators.canonical import matrix_cca
from affectfusion.estimators.classifiers import standardised
from affectfusion.experts.base import Expert, Head, TrainingSet
from affectfusion.experts.keyframe_cnn import key_crops
from affectfusion.face.texture import thumbnails
from affectfusion.segments.records import Segment

_SIDE = 48
_PARTS = {"eyes": np.s_[:, 4:24, 6:42], "mouth": np.s_[:, 26:46, 6:42]}


@dataclass(frozen=True)
class FacePartsCca(Expert):
    """What the eyes' and the mouth's regions have in common, by matrix CCA."""

    components: int = 12
    modality = "face"
    needs = ("crop",)
    pictorial = True

    def extract(self, segment: Segment, network: Network | None) -> Array:
        return thumbnails(key_crops(segment, 6), _SIDE).mean(axis=0).reshape(1, -1)

    def fit(self, examples: TrainingSet) -> Head:
        faces, _ = examples.steps()
        arrays = {"mean": faces.mean(axis=0)}
        eyes, mouth = _parts(faces - arrays["mean"])
        for name, sides in zip(_PARTS, matrix_cca(eyes, mouth, self.components), strict=True):
            arrays[f"{name}_left"], arrays[f"{name}_right"] = sides
        rows = list(_projected(faces, arrays)[:, None])
        graph = examples.teach(standardised("logistic", 0.003, examples.seed), rows)
        return Head({"classifier": graph}, arrays)

    def predict(self, head: Head, features: Array, metadata: Mapping[str, str]) -> Array:
        return head.graphs["classifier"](_projected(features, head.arrays))[0]


def _parts(faces: Array) -> list[Array]:
    return [faces.reshape(-1, _SIDE, _SIDE)[place] for place in _PARTS.values()]


def _projected(faces: Array, arrays: Mapping[str, Array]) -> Array:
    parts = zip(_PARTS, _parts(faces - arrays["mean"]), strict=True)
    shared = [arrays[f"{name}_left"].T @ part @ arrays[f"{name}_right"] for name, part in parts]
    return np.hstack([part.reshape(len(faces), -1) for part in shared])
