"""The `group_svm` expert: one multi-class SVM for each population (Agarkar et al.).

The user supplies each person's group. It is never inferred.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.graphs import Graph
from affectfusion.core.networks import Network
from affectfusion.estimators.classifiers import make_scaled_classifier
from affectfusion.experts.base import Expert, Head, TrainingSet, mean_and_std
from affectfusion.face.geometry import landmark_angles, landmark_distances
from affectfusion.segments.segment import Segment

# A group gets its own SVM only if it has at least this many segments of every class.
_MIN_PER_CLASS = 4


@dataclass(frozen=True)
class GroupSvm(Expert):
    """One SVM on face geometry for each value of `column`, and a pooled one for the rest.

    Attributes
    ----------
    column
        The corpus's column that names each clip's group.
    c
        The SVMs' penalty C. Raising it regularises less.
    """

    column: str = "group"
    c: float = 1.0
    modality = "face"
    needs = ("mesh",)

    def extract(self, segment: Segment, network: Network | None) -> Array:
        meshes = segment.tracks["mesh"].values
        return mean_and_std(np.hstack([landmark_distances(meshes), landmark_angles(meshes)]))

    def fit(self, examples: TrainingSet) -> Head:
        groups = np.array([self._graph_name(metadata) for metadata in examples.metadata])
        graphs = {"pooled": self._fit_svm(examples, np.arange(len(groups)))}
        for name in sorted(set(groups.tolist()) - {"pooled"}):
            indices = np.flatnonzero(groups == name)
            counts = np.bincount(examples.classes[indices], minlength=len(examples.labels))
            if counts.min() >= _MIN_PER_CLASS:
                graphs[name] = self._fit_svm(examples, indices)
        return Head(graphs)

    def predict(self, head: Head, features: Array, metadata: Mapping[str, str]) -> Array:
        return head.graphs.get(self._graph_name(metadata), head.graphs["pooled"])(features)[0]

    def _graph_name(self, metadata: Mapping[str, str]) -> str:
        """Name a clip's SVM in the head: "group NAME", or "pooled" if it has no group."""
        # When scoring, `--group` gives the value, whatever the corpus called the column.
        group = metadata.get(self.column, metadata.get("group", "")).strip().lower()
        return f"group {group}" if group else "pooled"

    def _fit_svm(self, examples: TrainingSet, indices: Array) -> Graph:
        """Fit an SVM on the examples at these indices."""
        subset = replace(
            examples,
            classes=examples.classes[indices],
            weights=examples.weights[indices],
            offered=examples.offered[indices],
            speakers=(),
        )
        rows = [examples.features[index] for index in indices]
        return subset.fit_classifier(make_scaled_classifier("svm", self.c, examples.seed), rows)
