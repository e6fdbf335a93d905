"""Late fusion by stacking: a meta-classifier turns the experts' confidences into one posterior.

Confidences come as an array of shape (examples, experts, classes). NaN is missing evidence: a class
that an expert lacks, or the whole row of an expert that abstained.

Every kind of stacker first turns expert j's confidence p[j, k] in class k into a log ratio against
a uniform class prior::

    e[j, k] = log(0.05 + 0.95 * K[j] * p[j, k]),  or 0 where p[j, k] is missing

K[j] is the number of classes that the expert knows. So an expert that is absent counts the same as
one that finds all classes equally likely. The kinds then give, after normalising over k::

    sum               P[k] ~ sum of exp(e[j, k]) over the experts j that are present
    product           P[k] ~ exp(sum_j e[j, k])
    weighted_product  P[k] ~ exp(sum_j w[j] * e[j, k])
    logistic          P[k] ~ exp(sum_j w[j] * e[j, k] + A[k] . flat(e) + b[k])
    forest, svm       P    = that classifier's probabilities for flat(e)
    branches          see `branch_stacker.py`; the shipped model has this kind

"product" is a product of experts, and "weighted_product" is log-linear pooling, with one learned
exponent w[j] for each expert. "logistic" adds a regularised correction to that.

References
----------
Wolpert (1992), "Stacked generalization", Neural Networks 5(2).
Kittler, Hatef, Duin and Matas (1998), "On combining classifiers", IEEE TPAMI 20(3).
"""

from dataclasses import dataclass

import numpy as np

from affectfusion.core.arrays import Array, softmax
from affectfusion.core.graphs import Graph
from affectfusion.model.branch_stacker import BranchStacker

# The share of a uniform distribution that is mixed into each expert's confidences, so that no
# expert can veto a class outright.
_UNIFORM_SHARE = 0.05


def to_log_ratios(confidences: Array) -> Array:
    """Convert confidences to smoothed log ratios against a uniform prior, with 0 for NaN.

    These are the e[j, k] of the module's docstring. The shape is unchanged.
    """
    class_counts = np.isfinite(confidences).sum(axis=-1, keepdims=True)
    return np.nan_to_num(np.log(_UNIFORM_SHARE + (1 - _UNIFORM_SHARE) * class_counts * confidences))


def experts_present(confidences: Array) -> Array:
    """Mark the experts that did not abstain, as an (examples, experts) bool array."""
    return np.isfinite(confidences).sum(axis=2) > 0


@dataclass(frozen=True)
class Stacker:
    """A fitted meta-classifier, or a fixed rule, over the experts' confidences.

    Attributes
    ----------
    kind
        "sum", "product", "weighted_product", "logistic", "forest", "svm" or "branches". The
        module's docstring gives their equations.
    graph
        The classifier of the flattened log ratios, for the learned kinds other than "branches".
    branch_stacker
        The parameters of the "branches" kind.
    """

    kind: str
    graph: Graph | None = None
    branch_stacker: BranchStacker | None = None

    def __call__(self, confidences: Array, *, speaking: bool = False) -> Array:
        """Fuse the experts' confidences.

        Parameters
        ----------
        confidences : (examples, experts, classes) array
            NaN is missing evidence.
        speaking
            Whether the person speaks. Only the "branches" kind takes account of it.

        Returns
        -------
        (examples, classes) array
            Probabilities, or NaN for an example on which every expert abstained.
        """
        log_ratios, present = to_log_ratios(confidences), experts_present(confidences)
        if self.branch_stacker:
            fused = self.branch_stacker(log_ratios, present, speaking)
        elif self.graph:
            fused = self.graph(log_ratios.reshape(len(log_ratios), -1)).astype(float)
        elif self.kind == "product":
            fused = softmax(log_ratios.sum(axis=1))
        else:  # The "sum" rule.
            fused = (np.exp(log_ratios) * present[:, :, None]).sum(axis=1) + 1e-12
        fused /= fused.sum(axis=1, keepdims=True)
        fused[~present.any(axis=1)] = np.nan
        return fused
