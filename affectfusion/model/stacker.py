"""The meta-classifier over the experts' confidences.

Confidences come as an array of shape (examples, experts, classes). NaN is missing evidence:
a class that an expert lacks, or the whole row of an expert that is absent.
"""

from dataclasses import dataclass

import numpy as np

from affectfusion.core.arrays import Array, softmax
from affectfusion.core.graphs import Graph
from affectfusion.model.branch_stacker import BranchStacker

# No expert may veto a class outright.
_FLOOR = 0.05


def evidence(confidences: Array) -> Array:
    """Log odds against knowing nothing, so that whatever is missing counts as 0."""
    known = np.isfinite(confidences).sum(axis=-1, keepdims=True)
    return np.nan_to_num(np.log(_FLOOR + (1 - _FLOOR) * known * confidences))


def spoke(confidences: Array) -> Array:
    """Whether each expert is present, as (examples, experts)."""
    return np.isfinite(confidences).sum(axis=2) > 0


@dataclass(frozen=True)
class Stacker:
    """A learned `graph` or `branches` over the evidence, or else the "sum" or "product" rule."""

    kind: str
    graph: Graph | None = None
    branches: BranchStacker | None = None

    def __call__(self, confidences: Array) -> Array:
        """Probabilities of shape (examples, classes); NaN where every expert is absent."""
        logs, present = evidence(confidences), spoke(confidences)
        if self.branches:
            fused = self.branches(logs, present)
        elif self.graph:
            fused = self.graph(logs.reshape(len(logs), -1)).astype(float)
        elif self.kind == "product":
            fused = softmax(logs.sum(axis=1))
        else:
            fused = (np.exp(logs) * present[:, :, None]).sum(axis=1) + 1e-12
        fused /= fused.sum(axis=1, keepdims=True)
        fused[~present.any(axis=1)] = np.nan
        return fused
