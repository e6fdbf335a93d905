"""The `branches` stacker, which the shipped model uses: late fusion of the branches' posteriors.

**Within a branch**, the experts' log ratios e (see `stacker.py`) give the branch's posterior::

    q = softmax(flat(e) @ W + b)

W is a weighted product of that branch's experts plus a learned correction, and is zero for all
other experts. Both W and b are stored divided by the branch's temperature, which the config sets.
b may also include a class prior. A second bias is added while the person speaks, because speech
opens the mouth and raises the brows as surprise and fear do in still pictures.

**Between branches**, the face's posterior f and the voice's posterior v are fused by log-linear
pooling, which is a weighted product of experts::

    P[k] ~ (f @ S0)[k] ** a0 * (v @ S1)[k] ** a1 * exp(c[k])

a0 and a1 are the `exponents`, and the `bias` c is zero except for neutral. A `support` matrix S is
the identity plus 0.01 everywhere, plus a learned share s[k] in its row for neutral::

    (v @ S1)[k] = v[k] + s[k] * v[neutral] + 0.01    for each emotion k

That share is there because an emotion often shows in one branch only. Someone who looks happy and
sounds calm is happy, so a calm voice must not veto the smile as it would in a plain product.

A branch may be unable to recognise a class. The config's `stand_ins` then names substitutes, such
as happiness and fear for the voice's surprise, and that class's column in W and S is their mean.

**A further branch** is fused with the result P by the same formula, with separate parameters. A
branch that is absent is skipped, so it leaves the others' result exactly as it is.

`training/fitting/branch_stacking.py` fits all of these parameters.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from affectfusion.core.arrays import Array, softmax


class PairFusion(NamedTuple):
    """A weighted product of two posteriors: the earlier branches', and the next branch's.

    The fields' names are keys in a stored model.

    Attributes
    ----------
    support : (2, classes, classes) array
        Entry [side, i, k] is how much that side's probability of class i counts for class k.
        Side 0 is the earlier branches' fused posterior, and side 1 is the next branch's.
    exponents : (2,) array
        Each side's weight in the product.
    bias : (classes,) array
        What is added to the logits.
    """

    support: Array
    exponents: Array
    bias: Array

    def logits(self, pair: Array) -> Array:
        """Fuse (2, examples, classes) posteriors into (examples, classes) logits."""
        return np.tensordot(self.exponents, np.log(pair @ self.support), 1) + self.bias


def fuse_posteriors(fusions: Sequence[PairFusion], posteriors: Array, present: Array) -> Array:
    """Fuse the posteriors of whichever branches are present, one branch after the other.

    Parameters
    ----------
    fusions
        One for each branch after the first.
    posteriors : (branches, examples, classes) array
    present : (branches, examples) bool array

    Returns
    -------
    (examples, classes) array
        Probabilities. They mean nothing for an example in which no branch is present.
    """
    fused, has_earlier = posteriors[0], present[0, :, None]
    for fusion, branch, has_branch in zip(
        fusions, posteriors[1:], present[1:, :, None], strict=True
    ):
        from_both = softmax(fusion.logits(np.array([fused, branch])))
        from_either = np.where(has_earlier, fused, branch)
        fused = np.where(has_earlier & has_branch, from_both, from_either)
        has_earlier = has_earlier | has_branch
    return fused


class BranchStacker(NamedTuple):
    """The parameters of the `branches` stacker, for the branches that have experts.

    Attributes
    ----------
    masks : (branches, experts) bool array
        Which experts belong to each branch.
    weights : (branches, experts * classes + 1, classes) array
        Each branch's W, with its bias b as the last row.
    fusions
        One for each branch after the first.
    speaking_bias : (branches, classes) array or None
        What is added to each branch's logits while the person speaks.
    """

    masks: Array
    weights: Array
    fusions: tuple[PairFusion, ...] = ()
    speaking_bias: Array | None = None

    def __call__(self, log_ratios: Array, present: Array, speaking: bool = False) -> Array:
        """Fuse (examples, experts, classes) log ratios into (examples, classes) probabilities.

        `present` is an (examples, experts) bool array, which is False where an expert abstained.
        """
        posteriors = self.posteriors(log_ratios, speaking)
        return fuse_posteriors(self.fusions, posteriors, self.masks @ present.T)

    def posteriors(self, log_ratios: Array, speaking: bool | Array = False) -> Array:
        """Compute each branch's probabilities, of shape (branches, examples, classes).

        `speaking` says whether the person speaks, in all the examples or in each.
        """
        flat = log_ratios.reshape(len(log_ratios), -1)
        logits = flat @ self.weights[:, :-1] + self.weights[:, -1:]
        if self.speaking_bias is not None:
            logits += self.speaking_bias[:, None] * np.reshape(speaking, (-1, 1))
        return softmax(logits)

    def to_arrays(self) -> dict[str, Array]:
        """Return the arrays to store. Two branches' masks are stored as "is_face", as in 0.2.0."""
        arrays = {"is_face": self.masks[0]} if len(self.masks) == 2 else {"masks": self.masks}
        arrays["weights"] = self.weights
        if self.speaking_bias is not None:
            arrays["speaking_bias"] = self.speaking_bias
        for index, fusion in enumerate(self.fusions):
            arrays.update(zip(_fusion_keys(index), fusion, strict=True))
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Restore what `to_arrays` gave."""
        if "masks" in arrays:
            masks = arrays["masks"]
        else:
            masks = np.array([arrays["is_face"], ~arrays["is_face"]])
        fusions = []
        for index in range(len(masks) - 1):
            fusions.append(PairFusion(*(arrays[key] for key in _fusion_keys(index))))
        return cls(masks, arrays["weights"], tuple(fusions), arrays.get("speaking_bias"))


def _fusion_keys(index: int) -> list[str]:
    """Name one fusion's stored arrays: "support" for the first, "support.1" for the next."""
    return [f"{field}.{index}" if index else field for field in PairFusion._fields]
