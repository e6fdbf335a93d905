"""The interface of an expert: feature extraction, fitting a head, and prediction."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from affectfusion.core.arrays import Array, softmax
from affectfusion.core.branches import Branch, branch_named, with_built_in
from affectfusion.core.graphs import Graph
from affectfusion.core.networks import Network
from affectfusion.segments.segment import Segment

# Confidences are raised to at least this before their logarithm is taken.
_MIN_CONFIDENCE = 1e-6


@dataclass(frozen=True)
class TrainingSet:
    """The labelled examples on which one head is fitted. An example is one segment.

    Attributes
    ----------
    features
        For each example, what `Expert.extract` gave: an array of shape (steps, features).
    classes : (examples,) int array
        Indices into `labels`. Every label occurs.
    weights : (examples,) array
        Sample weights, with a mean of 1.
    offered : (examples, labels) bool array
        Which classes each example's softmax covers in training: usually those that its corpus has.
        An example is then no evidence against a class that its corpus lacks.
    metadata
        For each example, the other columns of its row in the corpus's table.
    labels
        The names of the classes.
    seed
        The seed for anything random in fitting.
    speakers
        Each example's speaker, for estimators that split by speaker. It may be empty.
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
        """Stack all examples' steps in one table, and return it with each step's class."""
        counts = [len(features) for features in self.features]
        return np.concatenate(self.features), np.repeat(self.classes, counts)

    def fit_classifier(self, estimator: Any, rows: Sequence[Array]) -> Graph:
        """Fit a classifier on rows that are derived from the examples.

        Parameters
        ----------
        estimator
            An unfitted scikit-learn classifier or pipeline.
        rows
            For each example, an array of shape (rows, columns). Its rows share its weight.

        Returns
        -------
        Graph
            The fitted classifier, as an ONNX graph from rows to class probabilities.
        """
        from affectfusion.estimators.dense import RULED_OUT
        from affectfusion.estimators.export import fit_and_export

        counts = np.array([len(example_rows) for example_rows in rows])
        example_of_row = np.repeat(np.arange(len(rows)), counts)
        return fit_and_export(
            estimator,
            np.concatenate(rows, dtype=np.float32),
            self.classes[example_of_row],
            sample_weight=(self.weights / counts)[example_of_row],
            offset=np.where(self.offered, 0.0, RULED_OUT)[example_of_row],
            groups=np.array(self.speakers)[example_of_row] if self.speakers else None,
        )


@dataclass(frozen=True)
class Head:
    """An expert's fitted parameters, as named ONNX graphs and arrays, which need no pickle."""

    graphs: Mapping[str, Graph] = field(default_factory=dict)
    arrays: Mapping[str, Array] = field(default_factory=dict)


@dataclass(frozen=True)
class Expert(ABC):
    """A method of classifying a segment's emotion. Its dataclass fields are its config keys.

    A subclass must give `modality` (or `branch`), `needs`, `extract` and `estimator`. If its method
    is not a classifier of rows, it overrides `fit` and `predict` in place of `estimator`. An
    expert holds no learned state: `fit` returns that as a `Head`.
    """

    # The name of its branch: "face", "voice", or another plain name, which makes a new branch.
    modality: ClassVar[str]
    # Its branch. A subclass sets either this or `modality`, and the other is derived from it.
    branch: ClassVar[Branch]
    # Names from `FACE_EXTRACTORS`, or "speech"; by default, those that its branch needs. Without
    # all of them, the expert abstains.
    needs: ClassVar[tuple[str, ...]]
    # Which of the model's networks is passed to `extract`: "face", "voice", "vit", or None.
    network: ClassVar[str | None] = None
    # Whether it gets a second head, on features from which a person's neutral mean is subtracted.
    personal: ClassVar[bool] = False
    # Whether its features are pictures of the face, which training then never caches on disk.
    pictorial: ClassVar[bool] = False
    # The fields that `extract` uses. They may change how a feature is measured, as the range of a
    # pitch search does, but not which quantity it is.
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

    def for_network(self, network: Network) -> Self:
        """Return this expert, with its settings completed for the network that it will use."""
        return self

    @abstractmethod
    def extract(self, segment: Segment, network: Network | None) -> Array | None:
        """Extract features from a segment.

        The result is cached, so it must not depend on anything that is learned in `fit`. Nor
        should it depend on the frame rate.

        Parameters
        ----------
        segment
            It has all that `needs` names, and no frames in which the face is occluded or too small.
        network
            The network that the class's `network` names, if any.

        Returns
        -------
        (steps, features) array, or None
            None abstains. A step is whatever suits the method: a frame, or the whole segment.
        """

    def rows(self, features: Array) -> Array:
        """Turn (steps, features) into the rows that the estimator classifies.

        `predict` takes the geometric mean of the rows' confidences.
        """
        return features

    def columns(self, width: int) -> Array:
        """Choose the indices, among `width` features, from which a continuous scale is learned."""
        return np.arange(width)

    def estimator(self, seed: int) -> Any:
        """Make an unfitted scikit-learn classifier that skl2onnx can store."""
        raise NotImplementedError(f"{type(self).__name__} needs `estimator`, or its own `fit`.")

    def fit(self, examples: TrainingSet) -> Head:
        """Fit a head. By default, this fits `estimator` on the examples' `rows`."""
        rows = [self.rows(features) for features in examples.features]
        return Head({"classifier": examples.fit_classifier(self.estimator(examples.seed), rows)})

    def predict(self, head: Head, features: Array, metadata: Mapping[str, str]) -> Array:
        """Classify one segment.

        Parameters
        ----------
        head
            What `fit` returned.
        features : (steps, features) array
            What `extract` returned.
        metadata
            The user's metadata for the recording, such as its `group`.

        Returns
        -------
        (classes,) array
            Confidences that sum to 1, in the order of the `TrainingSet.labels` of the fit.
        """
        return geometric_mean(head.graphs["classifier"](self.rows(features)))

    def features(self, segment: Segment, networks: Mapping[str, Network]) -> Array | None:
        """Run `extract` on the unoccluded frames, or return None if any of `needs` is missing."""
        segment = segment.uncovered()
        if not all(segment.has(need) for need in self.needs):
            return None
        features = self.extract(segment, networks[self.network] if self.network else None)
        return None if features is None else np.asarray(features, np.float32)


def branches_of(experts: Collection[Expert]) -> tuple[Branch, ...]:
    """List the built-in branches, and then those that these experts add.

    An added branch's `needs` are the union of its experts'. If one expert declares a `Branch` and
    another only gives its name as `modality`, the declared one is used.
    """
    branches = []
    for name in {expert.modality for expert in experts}:
        members = [expert for expert in experts if expert.modality == name]
        default = branch_named(name)
        branch = next((expert.branch for expert in members if expert.branch != default), default)
        needs = set().union(*(expert.needs for expert in members))
        branches.append(replace(branch, needs=tuple(sorted(needs))))
    return with_built_in(branches)


def geometric_mean(confidences: Array, *, weights: Array | None = None) -> Array:
    """Pool (rows, classes) confidences by their normalised geometric mean: log-linear pooling."""
    log_confidences = np.log(np.maximum(confidences, _MIN_CONFIDENCE))
    return softmax(np.average(log_confidences, axis=0, weights=weights))


def mean_and_std(features: Array) -> Array:
    """Summarise (steps, n) features as one row of shape (1, 2n): means, then standard deviations.

    A single step, as a picture gives, has NaN for its deviations.
    """
    std = features.std(axis=0) if len(features) > 1 else np.full(features.shape[1], np.nan)
    return np.concatenate([features.mean(axis=0), std])[None]
