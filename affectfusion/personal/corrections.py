"""Nearest-neighbour adaptation: applying a user's single corrections to similar segments."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.branches import FACE, VOICE
from affectfusion.core.settings import StageSettings, setting
from affectfusion.model.model import Model
from affectfusion.personal.exemplars import capped_distances
from affectfusion.personal.profile import Sample

# A segment's (features,) mean features, by expert.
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
    """The same in any other branch. Nobody has tuned it, so its default is the smaller of the
    face's and the voice's. Raising it changes more other segments."""
    joint_reach_factor: float = setting(1.5, low=0.1, high=100)
    """The factor on the squared reach where several branches are compared, since nearness in all is
    less likely chance. Raising it changes more fused labels."""
    similarity_exponent: float = setting(6.0, low=0, high=100)
    """The exponent on the similarity of a segment's probabilities to the corrected one's. Raising
    it changes only segments that were misread in the same way."""
    correction_log_odds: float = setting(1.5, low=0, high=50)
    """How far a correction puts its label ahead. Raising it makes corrected labels more
    confident."""


class _CorrectedExample(NamedTuple):
    """A corrected segment: its right label, its features, and its uncorrected probabilities."""

    label_index: int
    vectors: Vectors
    probabilities: Array


class NearestNeighbourCorrections:
    """Shifts a segment's probabilities towards the labels of the corrections that resemble it.

    Each correction has the shift that would put its label ahead in the corrected segment itself.
    Another segment gets that shift multiplied by two weights from 0 to 1: a kernel on the distance
    between their features, and the similarity of their probabilities. So only segments that look,
    sound and are classified much like the corrected one change.

    Parameters
    ----------
    model
        The model whose experts, branches and labels are used.
    samples
        The corrected segments. Those whose label or features the model lacks are ignored.
    predict
        Gives the uncorrected (1 + branches, labels) probabilities for a sample's vectors.
    settings
        The kernel's width (the *reach*) in each branch, and the strength of a correction.
    """

    def __init__(
        self,
        model: Model,
        samples: Sequence[Sample],
        predict: Callable[[Vectors], Array],
        settings: CorrectionSettings,
    ) -> None:
        self._model = model
        self._settings = settings
        reaches = {FACE.name: settings.face_reach, VOICE.name: settings.voice_reach}
        self._branch_reaches = np.array(
            [reaches.get(branch.name, settings.other_branch_reach) for branch in model.branches]
        )
        self._corrections = []
        for sample in samples:
            vectors = sample.vectors_by_expert(model)
            if vectors and sample.label in model.labels:
                label_index = model.labels.index(sample.label)
                self._corrections.append(_CorrectedExample(label_index, vectors, predict(vectors)))

    def log_shift(self, vectors: Vectors, probabilities: Array) -> Array:
        """Compute the corrections' effect on one segment.

        Parameters
        ----------
        vectors
            The segment's mean features, by expert.
        probabilities : (1 + branches, labels) array
            Its uncorrected probabilities: the fused ones, then each branch's, as from `Model.fuse`.

        Returns
        -------
        (1 + branches, labels) array
            What to add to the log probabilities. Corrections do not add up: each label gets the
            largest shift that any of its corrections gives.
        """
        shift = np.zeros_like(probabilities)
        for correction in self._corrections:
            label = correction.label_index
            label_shift = self._label_shift(correction, vectors, probabilities)
            shift[:, label] = np.maximum(shift[:, label], label_shift)
        return shift

    def _label_shift(
        self, correction: _CorrectedExample, vectors: Vectors, probabilities: Array
    ) -> Array:
        """Compute one correction's (1 + branches,) shift of its label's log probability."""
        settings = self._settings
        squared_ratios = self._squared_reach_ratios(vectors, correction.vectors)
        comparable = np.isfinite(squared_ratios)
        several_branches = comparable.sum() > 1
        fused_ratio = np.nan
        if several_branches:
            # Being near in several branches is less likely to be chance, so the reach is wider.
            fused_ratio = squared_ratios[comparable].mean() / settings.joint_reach_factor
        proximity = np.exp(-np.array([fused_ratio, *squared_ratios]))

        bhattacharyya = np.sqrt(probabilities * correction.probabilities).sum(axis=1)
        similarity = bhattacharyya**settings.similarity_exponent

        top_probability = correction.probabilities.max(axis=1)
        label_probability = correction.probabilities[:, correction.label_index]
        deficit = np.log(top_probability / (label_probability + 1e-9))
        full_shift = deficit + settings.correction_log_odds

        shift = np.nan_to_num(proximity * similarity * full_shift)
        if not several_branches:
            # At most one branch has a shift, and the fused probabilities get the same shift.
            shift[0] = shift[1:].sum()
        return shift

    def _squared_reach_ratios(self, vectors: Vectors, corrected_vectors: Vectors) -> Array:
        """Compute (distance / reach) ** 2 per branch. It is NaN if no expert has both vectors."""
        by_branch: dict[str, list[float]] = {branch.name: [] for branch in self._model.branches}
        for name, vector in vectors.items():
            if name in corrected_vectors:
                fitted = self._model.experts[name]
                corrected = corrected_vectors[name][None] / fitted.spread
                (distance,) = capped_distances(corrected, vector / fitted.spread)
                by_branch[fitted.expert.modality].append(float(distance))
        means = [np.mean(distances) if distances else np.nan for distances in by_branch.values()]
        return np.square(np.array(means) / self._branch_reaches)
