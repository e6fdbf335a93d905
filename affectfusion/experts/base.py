"""The one interface that every method stands behind."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from affectfusion.core.arrays import Array, softmax
from affectfusion.core.branches import Branch, branch_named, with_built_in
from affectfusion.core.graphs import Graph
from affectfusion.core.networks import Network
from affectfusion.segments.records import Segment


@dataclass(frozen=True)
class TrainingSet:
    """What a head learns from: each field has one entry for each segment.

    `classes` index `labels`, and each occurs. `offered[i, k]` says whether example i's corpus has
    class k at all.
    """

    features: Sequence[Array]
    classes: Array
    weights: Array
    offered: Array
    metadata: Sequence[Mapping[str, str]]
    labels: Sequence[str]
    seed: int = 0
    speakers: Sequence[str] = ()

    def steps(self) -> tuple[Array, Array]:
        """All examples' steps in one table, and each one's class."""
        counts = [len(features) for features in self.features]
        return np.concatenate(self.features), np.repeat(self.classes, counts)

    def teach(self, estimator: Any, rows: Sequence[Array]) -> Graph:
        """Fit a classifier on each example's rows, which share that example's weight."""
        from affectfusion.estimators.dense import RULED_OUT
        from affectfusion.estimators.storing import fitted_graph

        counts = np.array([len(own) for own in rows])
        owner = np.repeat(np.arange(len(rows)), counts)
        return fitted_graph(
            estimator,
            np.concatenate(rows, dtype=np.float32),
            self.classes[owner],
            sample_weight=(self.weights / counts)[owner],
            offset=np.where(self.offered, 0.0, RULED_OUT)[owner],
            groups=np.array(self.speakers)[owner] if self.speakers else None,
        )


@dataclass(frozen=True)
class Head:
    """All that an expert has learned, as data that runs no code."""

    graphs: Mapping[str, Graph] = field(default_factory=dict)
    arrays: Mapping[str, Array] = field(default_factory=dict)


@dataclass(frozen=True)
class Expert(ABC):
    """A method of reading emotion from a segment. Its fields are its keys in a config.

    A new one needs `modality` (or `branch`), `needs`, `extract` and `estimator`. It overrides `fit`
    and `predict` instead where what it learns is no classifier of rows.
    """

    # The name of its branch: "face", "voice", or another plain name, which makes a new branch.
    modality: ClassVar[str]
    # Its branch. A subclass gives either this or `modality`, and the other one follows.
    branch: ClassVar[Branch]
    # Names from `FACE_TRACKS`, or "speech"; by default, those that its branch needs. Without all
    # of them, the expert abstains.
    needs: ClassVar[tuple[str, ...]]
    # The model's network that `extract` is handed: "face", "voice" or none.
    network: ClassVar[str | None] = None
    # Whether subtracting a person's neutral features makes sense.
    personal: ClassVar[bool] = False
    # Whether its features are themselves pictures of the face, which are never cached.
    pictorial: ClassVar[bool] = False
    # The fields that `extract` reads. They may refine a feature, but not change what it means.
    extract_settings: ClassVar[tuple[str, ...]] = ()
    # Raise it when the features' meaning changes: stored heads and profiles then no longer fit.
    version: ClassVar[int] = 1

    def __init_subclass__(cls, **options: Any) -> None:
        """Complete `modality`, `branch` and `needs` from those that the subclass gives."""
        super().__init_subclass__(**options)
        declared = vars(cls).get("branch", vars(cls).get("modality"))
        if declared is not None:
            cls.branch = declared if isinstance(declared, Branch) else branch_named(declared)
            cls.modality = cls.branch.name
            cls.needs = getattr(cls, "needs", cls.branch.needs)

    def check_trainable(self) -> None:  # noqa: B027
        """Raise `UsageError`, before the long work, if fitting needs what is not installed."""

    def given(self, network: Network) -> Self:
        """This expert, set up for the network that it is to be trained on."""
        return self

    @abstractmethod
    def extract(self, segment: Segment, network: Network | None) -> Array | None:
        """Features of shape (steps, n), or None to abstain.

        Nothing here is learned, nor depends on the frame rate.
        """

    def rows(self, features: Array) -> Array:
        """What the estimator classifies. The rows' log confidences are averaged."""
        return features

    def columns(self, width: int) -> Array:
        """Which of its features a continuous scale is learned from."""
        return np.arange(width)

    def estimator(self, seed: int) -> Any:
        """An unfitted scikit-learn classifier that skl2onnx can store."""
        raise NotImplementedError(f"{type(self).__name__} needs `estimator`, or its own `fit`.")

    def fit(self, examples: TrainingSet) -> Head:
        rows = [self.rows(features) for features in examples.features]
        return Head({"classifier": examples.teach(self.estimator(examples.seed), rows)})

    def predict(self, head: Head, features: Array, metadata: Mapping[str, str]) -> Array:
        """Confidences for the classes that the head was fitted on."""
        return pooled(head.graphs["classifier"](self.rows(features)))

    def features(self, segment: Segment, networks: Mapping[str, Network]) -> Array | None:
        """`extract`, where the segment has what it needs. A covered face is not read."""
        segment = segment.uncovered()
        if not all(segment.has(need) for need in self.needs):
            return None
        found = self.extract(segment, networks[self.network] if self.network else None)
        return None if found is None else np.asarray(found, np.float32)


def branches_of(experts: Collection[Expert]) -> tuple[Branch, ...]:
    """List the built-in branches, and then those that these experts add.

    An added branch needs all that its experts need. Where one expert declares a `Branch` and
    another only names it, the declaration holds.
    """
    branches = []
    for name in {expert.modality for expert in experts}:
        members = [expert for expert in experts if expert.modality == name]
        default = branch_named(name)
        branch = next((expert.branch for expert in members if expert.branch != default), default)
        needs = set().union(*(expert.needs for expert in members))
        branches.append(replace(branch, needs=tuple(sorted(needs))))
    return with_built_in(branches)


def pooled(confidences: Array, *, weights: Array | None = None) -> Array:
    """The normalised geometric mean of (rows, classes) confidences."""
    return softmax(np.average(np.log(np.maximum(confidences, 1e-6)), axis=0, weights=weights))


def statistics(features: Array) -> Array:
    """One row: mean and deviation over time. A single picture has no deviation, so NaN."""
    spread = features.std(axis=0) if len(features) > 1 else np.full(features.shape[1], np.nan)
    return np.concatenate([features.mean(axis=0), spread])[None]
