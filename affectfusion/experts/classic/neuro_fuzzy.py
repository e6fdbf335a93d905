"""The `neuro_fuzzy` expert: a two-stage neuro-fuzzy classifier (Agarkar et al.).

A small network for each part of the face gives that part's fuzzy membership of each class, and a
logistic regression combines the memberships.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from affectfusion.core.arrays import Array
from affectfusion.core.graphs import Graph
from affectfusion.core.networks import Network
from affectfusion.estimators.classifiers import make_scaled_classifier
from affectfusion.experts.base import Expert, Head, TrainingSet
from affectfusion.face import landmarks as at
from affectfusion.face.average import normalise_proportions
from affectfusion.segments.segment import Segment

# The landmarks of each part of the face.
PARTS = {
    "brows": at.LEFT_BROW + at.RIGHT_BROW,
    "eyes": at.LEFT_EYE + at.RIGHT_EYE,
    "nose": [*at.NOSE, *at.CHEEKS],
    "mouth": at.OUTER_LIPS + at.INNER_LIPS,
}


def _part_columns() -> dict[str, slice]:
    """Locate each part within the features, which have an x and a y for each landmark."""
    columns, start = {}, 0
    for part, points in PARTS.items():
        columns[part] = slice(start, start + 2 * len(points))
        start += 2 * len(points)
    return columns


_COLUMNS = _part_columns()


@dataclass(frozen=True)
class NeuroFuzzy(Expert):
    """A small network for each facial feature gives memberships, and a second layer joins them."""

    modality = "face"
    needs = ("mesh",)

    def extract(self, segment: Segment, network: Network | None) -> Array:
        mesh = normalise_proportions(segment.tracks["mesh"].values).mean(axis=0)
        return np.concatenate([mesh[points, :2].ravel() for points in PARTS.values()])[None]

    def fit(self, examples: TrainingSet) -> Head:
        graphs = {}
        for part, columns in _COLUMNS.items():
            network = MLPClassifier(
                (8,), "logistic", solver="lbfgs", alpha=1.0, max_iter=80, random_state=examples.seed
            )
            rows = [features[:, columns] for features in examples.features]
            graphs[part] = examples.fit_classifier(make_pipeline(StandardScaler(), network), rows)
        table, _ = examples.steps()
        rows = list(memberships(graphs, table)[:, None])
        graphs["joint"] = examples.fit_classifier(
            make_scaled_classifier("logistic", 0.01, examples.seed), rows
        )
        return Head(graphs)

    def predict(self, head: Head, features: Array, metadata: Mapping[str, str]) -> Array:
        return head.graphs["joint"](memberships(head.graphs, features))[0]


def memberships(graphs: Mapping[str, Graph], features: Array) -> Array:
    """Compute each face part's membership of each class.

    Parameters
    ----------
    graphs
        Each part's fitted network, by the names in `PARTS`.
    features : (rows, features) array
        Landmark coordinates, as `NeuroFuzzy.extract` gives them.

    Returns
    -------
    (rows, parts * classes) array
    """
    return np.hstack([graphs[part](features[:, columns]) for part, columns in _COLUMNS.items()])
