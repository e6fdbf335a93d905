"""What single corrections change: only what looks, sounds and is read much as they were."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.model.model import Model
from affectfusion.personal.likeness import distances
from affectfusion.personal.profile import Sample

# Chosen on RAVDESS actors 1 to 8. A correction reaches so far in the face's and the voice's
# features, needs readings so alike, and puts its label ahead by so much in log odds.
_REACH, _SHARPNESS, _MARGIN = np.array([0.1, 0.7]), 6, 1.5
Vectors = Mapping[str, Array]


class Corrections:
    """`read` gives the fused, face and voice probabilities for some experts' mean features."""

    def __init__(
        self, model: Model, samples: Sequence[Sample], read: Callable[[Vectors], Array]
    ) -> None:
        self._model = model
        self._taught = [
            (model.labels.index(one.label), own, read(own))
            for one in samples
            if one.label in model.labels and (own := one.for_experts_of(model))
        ]

    def __call__(self, vectors: Vectors, reading: Array) -> Array:
        """What to add to the logarithms of a `reading`, (3, labels). Corrections do not add up."""
        shift = np.zeros_like(reading)
        for label, theirs, misread in self._taught:
            far = self._far(vectors, theirs)
            shared = np.isfinite(far)
            # To be near in both is less likely chance, so it need not be as near.
            near = np.exp(-np.array([far.mean() / 1.5, *far]))
            alike = np.sqrt(reading * misread).sum(axis=1) ** _SHARPNESS
            needed = np.log(misread.max(axis=1) / (misread[:, label] + 1e-9)) + _MARGIN
            own = np.nan_to_num(near * alike * needed)
            own[0] = own[0] if shared.all() else own[1:].sum()
            shift[:, label] = np.maximum(shift[:, label], own)
        return shift

    def _far(self, ours: Vectors, theirs: Vectors) -> Array:
        """For face and voice; NaN for one that they do not both have."""
        found: dict[str, list[float]] = {"face": [], "voice": []}
        for name in (name for name in ours if name in theirs):
            fitted = self._model.experts[name]
            gap = distances(theirs[name][None] / fitted.spread, ours[name] / fitted.spread)
            found[fitted.expert.modality].append(float(gap[0]))
        return np.square([np.mean(own) if own else np.nan for own in found.values()] / _REACH)
