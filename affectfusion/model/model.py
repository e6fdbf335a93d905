"""A trained model: experts with their heads, their networks, the stacker and any scales."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.branches import FUSED, Branch, branch_masks
from affectfusion.core.keys import hash_key
from affectfusion.core.networks import Network
from affectfusion.core.settings import SettingValues
from affectfusion.experts import Expert, Head
from affectfusion.experts.base import branches_of, geometric_mean
from affectfusion.model.scales import Scale
from affectfusion.model.stacker import Stacker
from affectfusion.segments.segment import Segment


@dataclass(frozen=True)
class Provenance:
    """The data on which one part of a model was trained, so that leakage can be detected.

    Attributes
    ----------
    corpora
        The corpora's names.
    speakers
        The speakers, each as "corpus/speaker" or the like.
    clips
        The content hashes of the clips' files, as in `Clip.digest`.
    """

    corpora: frozenset[str] = frozenset()
    speakers: frozenset[str] = frozenset()
    clips: frozenset[str] = frozenset()


@dataclass(frozen=True)
class FittedExpert:
    """An expert with its fitted heads, as part of a model.

    Attributes
    ----------
    expert
        The method, with its settings.
    classes
        The classes that its heads know, as indices into the model's labels.
    head
        The general head, which needs no profile.
    personal_head
        A second head, for features from which the person's neutral baseline is subtracted.
    spread : (features,) array or None
        Each feature's standard deviation within one person: the unit of a profile's distances.
    width
        The number of features. It is None where version 1 of the model folder did not record it.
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
        label_count: int,
        baseline: Array | None = None,
    ) -> Array:
        """Classify one segment, among all of the model's labels.

        Parameters
        ----------
        features : (steps, features) array or None
            None if the expert abstained.
        metadata
            The user's columns for the recording, such as `group`, for `Expert.predict`.
        label_count
            The number of the model's labels.
        baseline : (features,) array or None
            The person's mean neutral features, from their profile. With it, the result is the
            geometric mean of the general head's and the personal head's, if there is one.

        Returns
        -------
        (label_count,) array
            NaN for the classes that the expert lacks, and for all if it abstained.
        """
        confidences = np.full(label_count, np.nan)
        if features is not None:
            predicted = self.expert.predict(self.head, features, metadata)
            if baseline is not None and self.personal_head:
                # A baseline from a few clips is noisy, so the general head keeps half the weight.
                personal = self.expert.predict(self.personal_head, features - baseline, metadata)
                predicted = geometric_mean(np.array([predicted, personal]))
            confidences[self.classes] = predicted
        return confidences


@dataclass(frozen=True, repr=False)
class Model:
    """All that is needed to score a segment: `features`, then `confidences`, then `fuse`.

    Attributes
    ----------
    labels
        The classes, in the order of every array of probabilities.
    experts
        By name, in the order that the stacker expects.
    networks
        The networks that its experts use, by the names in `Expert.network`.
    stacker
        The late fusion of the experts' confidences.
    provenance
        What each part was trained on, under "experts.NAME", "networks.NAME", "ratings.NAME" and
        "stacker". `load_model` reads it only on request, from the manifest's key "seen".
    config
        The config that it was trained with.
    metrics
        Figures from training, such as each expert's out-of-fold UAR.
    scales
        The continuous scales, by the name of their rating.
    stage_settings
        The settings that it was trained under. Any that are missing have their defaults.
    identity
        A checksum of all that it has learned. It is empty unless the model was loaded.
    folder
        Where it was loaded from.
    """

    labels: list[str]
    experts: Mapping[str, FittedExpert]
    networks: Mapping[str, Network]
    stacker: Stacker
    provenance: Mapping[str, Provenance] = field(default_factory=dict)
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
            by_branch = (self.experts_in(each.name) for each in self.branches)
            return list(chain.from_iterable(by_branch))
        return [name for name, fitted in self.experts.items() if fitted.expert.modality == branch]

    @cached_property
    def extractors(self) -> dict[str, str]:
        """Each expert's extractor ID, by the expert's name: "prosody" -> "prosody#215f31289668".

        The suffix is a hash of the expert's version and its network, so equal IDs mean comparable
        features. Profiles store features under these IDs, and so work with any model that has them.
        """
        ids = {}
        for name, fitted in self.experts.items():
            network = self.networks.get(fitted.expert.network or "")
            key = hash_key(fitted.expert.version, network and network.signature)
            ids[name] = f"{name}#{key[:12]}"
        return ids

    def needs(self, branches: Collection[str] | None = None) -> set[str]:
        """Collect `Expert.needs` over the named branches' experts; by default, over all experts."""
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
        """Classify one segment with each expert.

        Parameters
        ----------
        features
            By expert's name, as from `Model.features`. An expert that is missing or None abstains.
        metadata
            The user's columns for the recording, such as `group`, for `Expert.predict`.
        baselines
            The person's mean neutral features, from their profile. The keys are not experts' names,
            but the IDs in `Model.extractors`, such as "prosody#215f31289668".

        Returns
        -------
        (experts, labels) array
            The input of `fuse`. NaN is missing evidence.
        """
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

    def fuse(self, confidences: Array, *, speaking: bool = False) -> Array:
        """Fuse all experts' confidences, and each branch's alone.

        Parameters
        ----------
        confidences : (experts, labels) array
            NaN is missing evidence.
        speaking
            Whether the person speaks, as in `Segment.speaking`.

        Returns
        -------
        (1 + branches, labels) array
            Probabilities, with rows as in `result_names`. A branch's row is the stacker's output
            when only that branch's experts are present. It is NaN if they all abstained.
        """
        by_result = np.where(self._result_masks[:, :, None], confidences, np.nan)
        return self.stacker(by_result, speaking=speaking)

    def rate(
        self, features: Mapping[str, Array | None], baselines: Mapping[str, Array] | None = None
    ) -> dict[str, dict[str, float]]:
        """Rate a segment on each scale, from all experts and from each branch alone.

        Parameters
        ----------
        features, baselines
            As for `confidences`.

        Returns
        -------
        dict
            By each of `result_names` and then by scale, such as ``{"fused": {"valence": 0.4}}``.
            A scale is left out where all the experts concerned abstained.
        """
        baselines = baselines or {}
        baselines_by_expert = {
            name: baselines[extractor]
            for name, extractor in self.extractors.items()
            if extractor in baselines
        }
        ratings: dict[str, dict[str, float]] = {name: {} for name in self.result_names}
        for scale_name, scale in self.scales.items():
            for name, value in zip(
                scale.result_names, scale(features, baselines_by_expert), strict=True
            ):
                if np.isfinite(value):
                    ratings[name][scale_name] = float(value)
        return ratings

    @cached_property
    def _result_masks(self) -> Array:
        """The experts behind each of `result_names`, as a (1 + branches, experts) bool array."""
        masks = branch_masks([fitted.expert.modality for fitted in self.experts.values()])
        return np.vstack([masks.any(axis=0), masks])
