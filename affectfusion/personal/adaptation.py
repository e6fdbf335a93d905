"""Speaker adaptation: a model's probabilities, as one person's profile changes them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from affectfusion.core.arrays import Array, softmax
from affectfusion.core.branches import VOICE
from affectfusion.core.settings import Sections
from affectfusion.model.model import Model
from affectfusion.personal.corrections import (
    CorrectionSettings,
    NearestNeighbourCorrections,
    Vectors,
)
from affectfusion.personal.exemplars import ExemplarRegression, ExemplarSettings
from affectfusion.personal.profile import Profile, Sample, mean_features


@dataclass(frozen=True)
class AdaptationSettings(Sections):
    """The settings with which a profile's samples change a model's probabilities."""

    profile_examples: ExemplarSettings = field(default_factory=ExemplarSettings)
    profile_corrections: CorrectionSettings = field(default_factory=CorrectionSettings)


class AdaptedModel:
    """A model adapted to one person, in three steps.

    1. Speaker normalisation: an expert's second head classifies the features minus the person's
       neutral baseline, in `Model.confidences`.
    2. `ExemplarRegression` favours the labels of the person's most similar exemplars.
    3. `NearestNeighbourCorrections` applies each correction to the segments that resemble it.

    Parameters
    ----------
    model
        The trained model, which is not changed.
    profile
        The person's samples. If the exemplars have too few distinct labels for step 2, those that
        are not neutral are used as corrections in step 3.
    settings
        The settings of steps 2 and 3.
    """

    def __init__(self, model: Model, profile: Profile, settings: AdaptationSettings) -> None:
        self.model = model
        self.profile = profile
        exemplars = [sample for sample in profile.samples if not sample.correction]
        exemplar_labels = {sample.label for sample in exemplars}
        too_few_labels = len(exemplar_labels) < settings.profile_examples.min_example_labels
        # Neutral exemplars never act as corrections: they define the baseline, and are no reason
        # to favour neutral.
        corrections = [
            sample
            for sample in profile.samples
            if sample.correction or (too_few_labels and sample.label != "neutral")
        ]
        self._exemplars = ExemplarRegression(model, exemplars, settings.profile_examples)
        self._corrections = NearestNeighbourCorrections(
            model, corrections, self._predict_from_means, settings.profile_corrections
        )

    def predict(
        self, features: Mapping[str, Array | None], metadata: Mapping[str, str], *, speaking: bool
    ) -> tuple[Array, Array]:
        """Classify one of the person's segments.

        Parameters
        ----------
        features
            By expert, as from `Model.features`. None is an expert that abstained.
        metadata
            What the user stated about the recording, by column name.
        speaking
            Whether the person speaks.

        Returns
        -------
        confidences : (experts, labels) array
            The experts' confidences, after speaker normalisation only.
        probabilities : (1 + branches, labels) array
            The fused probabilities and then each branch's, after all three steps.
        """
        confidences, probabilities = self._predict_uncorrected(
            features, metadata, speaking=speaking
        )
        shift = self._corrections.log_shift(mean_features(self.model, features), probabilities)
        return confidences, softmax(np.log(probabilities + 1e-9) + shift)

    def misclassifies(self, sample: Sample) -> bool:
        """Tell whether a sample's fused label, before any corrections, differs from its label."""
        fused = self._predict_from_means(sample.vectors_by_expert(self.model))[0]
        return self.model.labels[fused.argmax()] != sample.label

    def _predict_from_means(self, vectors: Vectors) -> Array:
        """Return a sample's probabilities after steps 1 and 2, taking its means as one frame."""
        features = {name: mean[None] for name, mean in vectors.items()}
        has_voice = not vectors.keys().isdisjoint(self.model.experts_in(VOICE.name))
        _, probabilities = self._predict_uncorrected(features, {}, speaking=has_voice)
        return probabilities

    def _predict_uncorrected(
        self, features: Mapping[str, Array | None], metadata: Mapping[str, str], speaking: bool
    ) -> tuple[Array, Array]:
        """Return the confidences and the probabilities after steps 1 and 2."""
        model = self.model
        confidences = model.confidences(features, metadata, self.profile.baselines)
        vectors = mean_features(model, features)
        branch_shifts = []
        for branch in model.branches:
            experts = model.experts_in(branch.name)
            branch_vectors = {name: vector for name, vector in vectors.items() if name in experts}
            branch_shifts.append(self._exemplars.log_shift(branch_vectors))
        fused_shift = sum(branch_shifts)
        shift = np.array([fused_shift, *branch_shifts])
        probabilities = model.fuse(confidences, speaking=speaking)
        return confidences, softmax(np.log(probabilities + 1e-9) + shift)
