"""The `branches` stacker: late fusion of each branch's posteriors, two at a time.

Each branch first pools its own experts. The first two branches' posteriors are then joined, and
each further branch's are joined to that result. A branch that is absent is skipped, so it leaves
the others' result exactly as it is.

Someone who looks happy and sounds calm is happy: an emotion often shows in one branch only. So
part of a branch's belief in neutral counts for each emotion, and calm in both is not counted twice.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from affectfusion.core.arrays import Array, softmax


class Join(NamedTuple):
    """A weighted product of two posteriors: the earlier branches', and the next branch's.

    Attributes
    ----------
    support : (2, classes, classes) array
        For each side, how much its belief in one class speaks for another.
    exponents : (2,) array
        Each side's weight in the product.
    bias : (classes,) array
        What is added to the logits.
    """

    support: Array
    exponents: Array
    bias: Array

    def logits(self, pair: Array) -> Array:
        """Join (2, examples, classes) posteriors into (examples, classes) logits."""
        return np.tensordot(self.exponents, np.log(pair @ self.support), 1) + self.bias


def join_posteriors(joins: Sequence[Join], posteriors: Array, present: Array) -> Array:
    """Fuse the posteriors of whichever branches are present.

    Parameters
    ----------
    joins
        One for each branch after the first.
    posteriors : (branches, examples, classes) array
    present : (branches, examples) bool array

    Returns
    -------
    (examples, classes) array
        Probabilities. They mean nothing for an example in which no branch is present.
    """
    fused, has_earlier = posteriors[0], present[0, :, None]
    for join, branch, has_branch in zip(joins, posteriors[1:], present[1:, :, None], strict=True):
        joined = softmax(join.logits(np.array([fused, branch])))
        fused = np.where(has_earlier & has_branch, joined, np.where(has_earlier, fused, branch))
        has_earlier = has_earlier | has_branch
    return fused


class BranchStacker(NamedTuple):
    """What the `branches` stacker has learned, for the branches that have experts.

    Attributes
    ----------
    masks : (branches, experts) bool array
        Which experts belong to each branch.
    weights : (branches, experts * classes + 1, classes) array
        The map from the experts' evidence, followed by a constant 1, to each branch's logits.
    joins
        One for each branch after the first.
    """

    masks: Array
    weights: Array
    joins: tuple[Join, ...] = ()

    def __call__(self, evidence: Array, present: Array) -> Array:
        """Fuse (examples, experts, classes) evidence, of the (examples, experts) `present`."""
        return join_posteriors(self.joins, self.posteriors(evidence), self.masks @ present.T)

    def posteriors(self, evidence: Array) -> Array:
        """Compute each branch's probabilities, of shape (branches, examples, classes)."""
        flat = evidence.reshape(len(evidence), -1)
        return softmax(flat @ self.weights[:, :-1] + self.weights[:, -1:])

    def to_arrays(self) -> dict[str, Array]:
        """Name its arrays for the model folder. Two branches keep the names of release 0.2.0."""
        arrays = {"is_face": self.masks[0]} if len(self.masks) == 2 else {"masks": self.masks}
        arrays["weights"] = self.weights
        for index, join in enumerate(self.joins):
            arrays.update(zip(_join_keys(index), join, strict=True))
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Restore what `to_arrays` gave."""
        if "masks" in arrays:
            masks = arrays["masks"]
        else:
            masks = np.array([arrays["is_face"], ~arrays["is_face"]])
        joins = [
            Join(*(arrays[key] for key in _join_keys(index))) for index in range(len(masks) - 1)
        ]
        return cls(masks, arrays["weights"], tuple(joins))


def _join_keys(index: int) -> list[str]:
    return [f"{field}.{index}" if index else field for field in Join._fields]
