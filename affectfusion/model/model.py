"""A trained model: experts with their heads, two networks, the stacker, and any scales."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.branches import FUSED, Branch, branch_masks
from affectfusion.core.keys import key_of
from affectfusion.core.networks import Network
from affectfusion.core.settings import SettingValues
from affectfusion.experts import Expert, Head
from affectfusion.experts.base import branches_of, pooled
from affectfusion.model.scales import Scale
from affectfusion.model.stacker import Stacker
from affectfusion.segments.records import Segment


@dataclass(frozen=True)
class Seen:
    """Whom and what one part of a model learned from. Clips are named by their digests."""

    corpora: frozenset[str] = frozenset()
    speakers: frozenset[str] = frozenset()
    clips: frozenset[str] = frozenset()


@dataclass(frozen=True)
class FittedExpert:
    """An expert as part of a model. `classes` are the model's labels that it knows, by index.

    `personal_head` takes features from which the person's neutral baseline is subtracted.
    `spread` is how much each feature varies within one person, by which a profile measures.
    `width` is the number of its features, which version 1 of the model folder did not record.
    """

    expert: Expert
    classes: list[int]
    head: Head
    personal_head: Head | None = None
    spread: Array | None = None
    width: int | None = None

    def confidences(
        self,
        features: Array | None,
        metadata: Mapping[str, str],
        count: int,
        baseline: Array | None = None,
    ) -> Array:
        """Confidences for a model's `count` labels, NaN where it has none."""
        confidences = np.full(count, np.nan)
        if features is not None:
            found = self.expert.predict(self.head, features, metadata)
            if baseline is not None and self.personal_head:
                # A baseline from a few clips is noisy, so the other head keeps half the say.
                own = self.expert.predict(self.personal_head, features - baseline, metadata)
                found = pooled(np.array([found, own]))
            confidences[self.classes] = found
        return confidences


@dataclass(frozen=True, repr=False)
class Model:
    """`seen` is by part: "experts.NAME", "networks.NAME", "ratings.NAME" and "stacker".

    `stage_settings` are those that it was trained under. Any that are missing have their defaults.
    `identity` names the stored content. It and `folder` are empty until the model is loaded.
    """

    labels: list[str]
    experts: Mapping[str, FittedExpert]
    networks: Mapping[str, Network]
    stacker: Stacker
    seen: Mapping[str, Seen] = field(default_factory=dict)
    config: Mapping[str, Any] = field(default_factory=dict)
    metrics: Mapping[str, Any] = field(default_factory=dict)
    scales: Mapping[str, Scale] = field(default_factory=dict)
    stage_settings: SettingValues = field(default_factory=dict)
    identity: str = ""
    folder: Path | None = None

    def __repr__(self) -> str:
        return f"<Model {self.identity} of {', '.join(self.experts)}>"

    @cached_property
    def branches(self) -> tuple[Branch, ...]:
        """Face and voice, even if it has no expert for one, and the branches that experts add."""
        return branches_of([fitted.expert for fitted in self.experts.values()])

    @cached_property
    def result_names(self) -> list[str]:
        """The name of each row that `fuse` gives: "fused", and then each branch's."""
        return [FUSED, *(branch.name for branch in self.branches)]

    def experts_in(self, branch: str | None = None) -> list[str]:
        """List the experts of the branch with this name, or else all, branch by branch."""
        if branch is None:
            return [name for each in self.branches for name in self.experts_in(each.name)]
        return [name for name, fitted in self.experts.items() if fitted.expert.modality == branch]

    @cached_property
    def extractors(self) -> dict[str, str]:
        """For each expert, a name that it shares with all that give the same features."""
        names = {}
        for name, fitted in self.experts.items():
            network = self.networks.get(fitted.expert.network or "")
            key = key_of(fitted.expert.version, network and network.signature)
            names[name] = f"{name}#{key[:12]}"
        return names

    def needs(self, branches: Collection[str] | None = None) -> set[str]:
        """Collect the parts of a segment that the named branches' experts read, or else all's."""
        needs: set[str] = set()
        for fitted in self.experts.values():
            if branches is None or fitted.expert.modality in branches:
                needs.update(fitted.expert.needs)
        return needs

    def features(
        self, segment: Segment, experts: Iterable[str] | None = None
    ) -> dict[str, Array | None]:
        """Extract the features of the named experts, or else of all; None for one that abstains."""
        return {
            name: self.experts[name].expert.features(segment, self.networks)
            for name in (self.experts_in() if experts is None else experts)
        }

    def confidences(
        self,
        features: Mapping[str, Array | None],
        metadata: Mapping[str, str],
        baselines: Mapping[str, Array] | None = None,
    ) -> Array:
        """Shape (experts, labels), as the stacker takes them. `baselines` are by extractor."""
        return np.array(
            [
                fitted.confidences(
                    features.get(name),
                    metadata,
                    len(self.labels),
                    baselines.get(self.extractors[name]) if baselines else None,
                )
                for name, fitted in self.experts.items()
            ]
        )

    def fuse(self, confidences: Array) -> Array:
        """Fuse all experts' confidences, and each branch's alone.

        Parameters
        ----------
        confidences : (experts, labels) array
            NaN is missing evidence.

        Returns
        -------
        (1 + branches, labels) array
            Probabilities, with rows as in `result_names`. A branch's are the stacker's without the
            other branches' experts, and are NaN if all its own experts abstained.
        """
        return self.stacker(np.where(self._result_masks[:, :, None], confidences, np.nan))

    def rate(
        self, features: Mapping[str, Array | None], baselines: Mapping[str, Array] | None = None
    ) -> dict[str, dict[str, float]]:
        """Rate a segment on each scale, from all experts and from each branch alone.

        Parameters
        ----------
        features
            By expert.
        baselines
            The person's neutral features, by extractor.

        Returns
        -------
        dict
            For each of `result_names`, the value on each scale for which it has evidence.
        """
        baselines = baselines or {}
        by_expert = {
            name: baselines[extractor]
            for name, extractor in self.extractors.items()
            if extractor in baselines
        }
        ratings: dict[str, dict[str, float]] = {name: {} for name in self.result_names}
        for scale_name, scale in self.scales.items():
            for name, value in zip(scale.result_names, scale(features, by_expert), strict=True):
                if np.isfinite(value):
                    ratings[name][scale_name] = float(value)
        return ratings

    @cached_property
    def _result_masks(self) -> Array:
        """The experts behind each of `result_names`, as a (1 + branches, experts) bool array."""
        masks = branch_masks([fitted.expert.modality for fitted in self.experts.values()])
        return np.vstack([masks.any(axis=0), masks])
