"""A model as one person's profile changes it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from affectfusion.core.arrays import Array, softmax
from affectfusion.core.settings import Sections
from affectfusion.model.model import Model
from affectfusion.personal.corrections import Corrections, CorrectionSettings, Vectors
from affectfusion.personal.likeness import Likeness, LikenessSettings
from affectfusion.personal.profile import Profile, Sample, summaries


@dataclass(frozen=True)
class FitSettings(Sections):
    """The settings with which a profile's samples change a model's probabilities."""

    profile_examples: LikenessSettings = field(default_factory=LikenessSettings)
    profile_corrections: CorrectionSettings = field(default_factory=CorrectionSettings)


class Fit:
    """First the neutral baseline, then the likeness to examples, then the corrections."""

    def __init__(self, model: Model, profile: Profile, settings: FitSettings) -> None:
        self.model, self.profile = model, profile
        examples = [one for one in profile.samples if not one.correction]
        few = len({one.label for one in examples}) < settings.profile_examples.min_example_labels
        # Neutral examples alone are a baseline, and no reason to favour neutral.
        single = [s for s in profile.samples if s.correction or (few and s.label != "neutral")]
        self._likeness = Likeness(model, examples, settings.profile_examples)
        self._corrections = Corrections(
            model, single, self._read_means, settings.profile_corrections
        )

    def read(
        self, features: Mapping[str, Array | None], metadata: Mapping[str, str]
    ) -> tuple[Array, Array]:
        """Give the experts' confidences, and the probabilities as `Model.fuse` arranges them."""
        confidences, reading = self._uncorrected(features, metadata)
        shift = self._corrections(summaries(self.model, features), reading)
        return confidences, softmax(np.log(reading + 1e-9) + shift)

    def misreads(self, sample: Sample) -> bool:
        fused = self._read_means(sample.for_experts_of(self.model))[0]
        return self.model.labels[fused.argmax()] != sample.label

    def _read_means(self, vectors: Vectors) -> Array:
        return self._uncorrected({name: mean[None] for name, mean in vectors.items()}, {})[1]

    def _uncorrected(
        self, features: Mapping[str, Array | None], metadata: Mapping[str, str]
    ) -> tuple[Array, Array]:
        model, vectors = self.model, summaries(self.model, features)
        confidences = model.confidences(features, metadata, self.profile.baselines)
        branch_shifts = []
        for branch in model.branches:
            members = model.experts_in(branch.name)
            branch_vectors = {name: vector for name, vector in vectors.items() if name in members}
            branch_shifts.append(self._likeness(branch_vectors))
        shift = np.array([sum(branch_shifts), *branch_shifts])
        return confidences, softmax(np.log(model.fuse(confidences) + 1e-9) + shift)
