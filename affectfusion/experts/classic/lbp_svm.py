"""The `lbp_svm` expert: histograms of local binary patterns (LBP), in an SVM (Shan).

The histograms' bins are selected by conditional mutual information maximisation (CMIM; Fleuret,
2004).
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import entr

from affectfusion.core.arrays import Array
from affectfusion.core.networks import Network
from affectfusion.estimators.classifiers import make_scaled_classifier
from affectfusion.experts.base import Expert, Head, TrainingSet
from affectfusion.experts.keyframe_cnn import key_crops
from affectfusion.face.texture import lbp_histograms
from affectfusion.segments.segment import Segment


@dataclass(frozen=True)
class LbpSvm(Expert):
    """Local binary patterns, chosen by conditional mutual information, in an SVM.

    Attributes
    ----------
    bins
        The number of histogram bins that are selected.
    c
        The SVM's penalty C. Raising it regularises less.
    """

    bins: int = 200
    c: float = 3.0
    modality = "face"
    needs = ("crop",)

    def extract(self, segment: Segment, network: Network | None) -> Array:
        return lbp_histograms(key_crops(segment, 6)).mean(axis=0, keepdims=True)

    def fit(self, examples: TrainingSet) -> Head:
        histograms, classes = examples.steps()
        chosen = select_by_cmim(histograms > np.median(histograms, axis=0), classes, self.bins)
        rows = [features[:, chosen] for features in examples.features]
        svm = examples.fit_classifier(make_scaled_classifier("svm", self.c, examples.seed), rows)
        return Head({"svm": svm}, {"chosen": chosen})

    def predict(self, head: Head, features: Array, metadata: Mapping[str, str]) -> Array:
        return head.graphs["svm"](features[:, head.arrays["chosen"]])[0]


def select_by_cmim(flags: Array, classes: Array, count: int) -> Array:
    """Select binary features greedily, by conditional mutual information maximisation.

    Each step picks the feature whose information about the class is highest in the worst case:
    given whichever single feature, of those already picked, makes it most redundant.

    Parameters
    ----------
    flags : (examples, features) boolean array
        The features.
    classes : (examples,) integer array
        Each example's class.
    count
        The number of features to select.

    Returns
    -------
    (count,) integer array
        The features' indices, in the order in which they were picked.
    """
    values = flags.astype(np.float32)
    one_hot = np.eye(classes.max() + 1, dtype=np.float32)[classes]

    def information(mask: Array) -> Array:
        """Return each feature's mutual information with the class in a subset, times its size."""
        members = one_hot * mask[:, None]
        totals = members.sum(axis=0)[:, None]
        positives = members.T @ values
        return (
            _scaled_entropy(totals)
            - _scaled_entropy(positives)
            - _scaled_entropy(totals - positives)
        )

    scores = information(np.ones(len(values), np.float32))
    selected = []
    for _ in range(min(count, values.shape[1])):
        best = int(scores.argmax())
        selected.append(best)
        given_best = information(values[:, best]) + information(1 - values[:, best])
        scores = np.minimum(scores, given_best)
        scores[best] = -np.inf
    return np.array(selected)


def _scaled_entropy(counts: Array) -> Array:
    """Return the entropy of each column of counts, times the column's sum."""
    return entr(counts).sum(axis=0) - entr(counts.sum(axis=0))
