"""`lbp_svm`, after Shan."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import entr

from affectfusion.core.arrays import Array
from affectfusion.core.networks import Network
from affectfusion.estimators.classifiers import standardised
from affectfusion.experts.base import Expert, Head, TrainingSet
from affectfusion.experts.keyframe_cnn import key_crops
from affectfusion.face.texture import lbp_histograms
from affectfusion.segments.records import Segment


@dataclass(frozen=True)
class LbpSvm(Expert):
    """Local binary patterns, chosen by conditional mutual information, in an SVM."""

    bins: int = 200
    c: float = 3.0
    modality = "face"
    needs = ("crop",)

    def extract(self, segment: Segment, network: Network | None) -> Array:
        return lbp_histograms(key_crops(segment, 6)).mean(axis=0, keepdims=True)

    def fit(self, examples: TrainingSet) -> Head:
        histograms, classes = examples.steps()
        chosen = informative(histograms > np.median(histograms, axis=0), classes, self.bins)
        rows = [features[:, chosen] for features in examples.features]
        svm = examples.teach(standardised("svm", self.c, examples.seed), rows)
        return Head({"svm": svm}, {"chosen": chosen})

    def predict(self, head: Head, features: Array, metadata: Mapping[str, str]) -> Array:
        return head.graphs["svm"](features[:, head.arrays["chosen"]])[0]


def informative(flags: Array, classes: Array, count: int) -> Array:
    """Pick columns one by one: the one that says most about the class, given any picked so far."""
    values, members = flags.astype(np.float32), np.eye(classes.max() + 1, dtype=np.float32)[classes]

    def information(part: Array) -> Array:
        """Each column's mutual information with the class within `part`, times its size."""
        total = (members * part[:, None]).sum(axis=0)[:, None]
        on = (members * part[:, None]).T @ values
        return _entropy(total) - _entropy(on) - _entropy(total - on)

    scores, chosen = information(np.ones(len(values), np.float32)), []
    for _ in range(min(count, values.shape[1])):
        chosen.append(best := int(scores.argmax()))
        scores = np.minimum(scores, information(values[:, best]) + information(1 - values[:, best]))
        scores[best] = -np.inf
    return np.array(chosen)


def _entropy(counts: Array) -> Array:
    """Of each column of counts, times its sum."""
    return entr(counts).sum(axis=0) - entr(counts.sum(axis=0))
