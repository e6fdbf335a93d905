"""What single corrections change: only what looks, sounds and is read much as they were."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.branches import FACE, VOICE
from affectfusion.core.settings import StageSettings, setting
from affectfusion.model.model import Model
from affectfusion.personal.likeness import distances
from affectfusion.personal.profile import Sample

Vectors = Mapping[str, Array]


@dataclass(frozen=True)
class CorrectionSettings(StageSettings):
    """How far a correction in a profile carries to other segments. Distances are mean squared
    differences of the features, in units of their spread within one person. The defaults were
    chosen on RAVDESS actors 1 to 8."""

    face_reach: float = setting(0.1, low=0.001, high=25)
    """The distance in the face's features at which a correction's effect falls to about a third.
    Raising it changes more other segments."""
    voice_reach: float = setting(0.7, low=0.001, high=25)
    """The same in the voice's features. Raising it changes more other segments."""
    other_branch_reach: float = setting(0.1, low=0.001, high=25)
    """The same in any other branch. Nobody has tuned it, so it is the more cautious of the two.
    Raising it changes more other segments."""
    joint_reach_factor: float = setting(1.5, low=0.1, high=100)
    """The factor on the squared reach where several branches are compared, since nearness in all is
    less likely chance. Raising it changes more fused labels."""
    similarity_exponent: float = setting(6.0, low=0, high=100)
    """The exponent on the similarity of a segment's probabilities to the corrected one's. Raising
    it changes only segments that were misread in the same way."""
    correction_log_odds: float = setting(1.5, low=0, high=50)
    """How far a correction puts its label ahead. Raising it makes corrected labels more
    confident."""


class Corrections:
    """`read` gives the probabilities, as `Model.fuse` does, for some experts' mean features."""

    def __init__(
        self,
        model: Model,
        samples: Sequence[Sample],
        read: Callable[[Vectors], Array],
        settings: CorrectionSettings,
    ) -> None:
        self._model, self._settings = model, settings
        reaches = {FACE.name: settings.face_reach, VOICE.name: settings.voice_reach}
        self._reach = np.array(
            [reaches.get(branch.name, settings.other_branch_reach) for branch in model.branches]
        )
        self._taught = [
            (model.labels.index(one.label), own, read(own))
            for one in samples
            if one.label in model.labels and (own := one.for_experts_of(model))
        ]

    def __call__(self, vectors: Vectors, reading: Array) -> Array:
        """Give what to add to a `reading`'s logarithms, in its shape. Corrections do not add up."""
        settings, shift = self._settings, np.zeros_like(reading)
        for label, theirs, misread in self._taught:
            far = self._far(vectors, theirs)
            shared = np.isfinite(far)
            several = shared.sum() > 1
            # To be near in several branches is less likely chance, so it need not be as near.
            fused_far = far[shared].mean() / settings.joint_reach_factor if several else np.nan
            near = np.exp(-np.array([fused_far, *far]))
            alike = np.sqrt(reading * misread).sum(axis=1) ** settings.similarity_exponent
            deficit = np.log(misread.max(axis=1) / (misread[:, label] + 1e-9))
            needed = deficit + settings.correction_log_odds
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
