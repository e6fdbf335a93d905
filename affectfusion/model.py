"""A trained model: experts with their heads, two networks, and the stacker."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from affectfusion.arrays import Array
from affectfusion.experts import Expert, Head
from affectfusion.experts.base import pooled
from affectfusion.fusion.stacker import Stacker
from affectfusion.keys import key_of
from affectfusion.network import Network
from affectfusion.segments.records import Segment


@dataclass(frozen=True)
class Seen:
    """Whom and what one part of a model learned from. Clips are named by their digests."""

    corpora: frozenset[str] = frozenset()
    speakers: frozenset[str] = frozenset()
    clips: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Member:
    """An expert as part of a model. `classes` are the model's labels that it knows, by index.

    `personal_head` takes features from which the person's neutral baseline is subtracted.
    `spread` is how much each feature varies within one person, by which a profile measures.
    """

    expert: Expert
    classes: list[int]
    head: Head
    personal_head: Head | None = None
    spread: Array | None = None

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


@dataclass(frozen=True)
class Model:
    """`seen` is by part: "experts.NAME", "networks.NAME" and "stacker".

    `identity` names the stored content, and is empty until the model is saved and loaded.
    """

    labels: list[str]
    members: Mapping[str, Member]
    networks: Mapping[str, Network]
    stacker: Stacker
    seen: Mapping[str, Seen] = field(default_factory=dict)
    config: Mapping[str, Any] = field(default_factory=dict)
    metrics: Mapping[str, Any] = field(default_factory=dict)
    identity: str = ""

    @property
    def is_face(self) -> Array:
        return np.array([member.expert.modality == "face" for member in self.members.values()])

    @cached_property
    def extractors(self) -> dict[str, str]:
        """For each expert, a name that it shares with all that give the same features."""
        names = {}
        for name, member in self.members.items():
            network = self.networks.get(member.expert.network or "")
            key = key_of(member.expert.version, network and network.signature)
            names[name] = f"{name}#{key[:12]}"
        return names

    def needs(self, modalities: Collection[str]) -> set[str]:
        experts = [member.expert for member in self.members.values()]
        return {
            need for expert in experts if expert.modality in modalities for need in expert.needs
        }

    def features(self, segment: Segment, modality: str) -> dict[str, Array | None]:
        """What each expert of one branch extracts."""
        return {
            name: member.expert.features(segment, self.networks)
            for name, member in self.members.items()
            if member.expert.modality == modality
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
                member.confidences(
                    features.get(name),
                    metadata,
                    len(self.labels),
                    baselines.get(self.extractors[name]) if baselines else None,
                )
                for name, member in self.members.items()
            ]
        )

    def fuse(self, confidences: Array) -> Array:
        """The fused, face and voice probabilities, (3, labels). A branch is the stacker without
        the other's experts."""
        kept = np.array([np.ones_like(self.is_face), self.is_face, ~self.is_face])
        return self.stacker(np.where(kept[:, :, None], confidences, np.nan))
