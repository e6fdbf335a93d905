"""What single corrections change: only what looks, sounds and is read much as they were."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.branches import FACE, VOICE
from affectfusion.model.model import Model
from affectfusion.personal.likeness import distances
from affectfusion.personal.profile import Sample

# These constants were chosen on RAVDESS actors 1 to 8.
# How far a correction reaches in a branch's features, as a distance.
_REACH = {FACE.name: 0.1, VOICE.name: 0.7}
# The reach in any other branch. Nobody has tuned it, so it is the more cautious of the two.
_DEFAULT_REACH = 0.1
# The exponent on the similarity of two readings: the higher, the more alike they must be.
_SHARPNESS = 6
# How far a correction puts its label ahead, in log odds.
_MARGIN = 1.5
Vectors = Mapping[str, Array]


class Corrections:
    """`read` gives the probabilities, as `Model.fuse` does, for some experts' mean features."""

    def __init__(
        self, model: Model, samples: Sequence[Sample], read: Callable[[Vectors], Array]
    ) -> None:
        self._model = model
        self._reach = np.array([_REACH.get(b.name, _DEFAULT_REACH) for b in model.branches])
        self._taught = [
            (model.labels.index(one.label), own, read(own))
            for one in samples
            if one.label in model.labels and (own := one.for_experts_of(model))
        ]

    def __call__(self, vectors: Vectors, reading: Array) -> Array:
        """Give what to add to a `reading`'s logarithms, in its shape. Corrections do not add up."""
        shift = np.zeros_like(reading)
        for label, theirs, misread in self._taught:
            far = self._far(vectors, theirs)
            shared = np.isfinite(far)
            several = shared.sum() > 1
            # To be near in several branches is less likely chance, so it need not be as near.
            fused_far = far[shared].mean() / 1.5 if several else np.nan
            near = np.exp(-np.array([fused_far, *far]))
            alike = np.sqrt(reading * misread).sum(axis=1) ** _SHARPNESS
            needed = np.log(misread.max(axis=1) / (misread[:, label] + 1e-9)) + _MARGIN
            own = np.nan_to_num(near * alike * needed)
            own[0] = own[0] if several else own[1:].sum()
            shift[:, label] = np.maximum(shift[:, label], own)
        return shift

    def _far(self, ours: Vectors, theirs: Vectors) -> Array:
        """The squared distance in each branch, in reaches; NaN for one that they do not share."""
        found: dict[str, list[float]] = {branch.name: [] for branch in self._model.branches}
        for name in (name for name in ours if name in theirs):
            fitted = self._model.experts[name]
            gap = distances(theirs[name][None] / fitted.spread, ours[name] / fitted.spread)
            found[fitted.expert.modality].append(float(gap[0]))
        means = np.array([np.mean(gaps) if gaps else np.nan for gaps in found.values()])
        return np.square(means / self._reach)
