"""Fitting one expert's heads."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas

from affectfusion.core.arrays import Array
from affectfusion.corpora.clip import Clip
from affectfusion.experts import Expert, TrainingSet
from affectfusion.model.model import FittedExpert
from affectfusion.training.config import Config
from affectfusion.training.data.features import ClipFeatures

_BASELINE_CLIPS = 2
# A corpus of one class counts as one class of a corpus of this many.
_CALM_PARTS = 3


class _LabelledSegment(NamedTuple):
    """A segment's clip, its share of that clip, and one expert's features of it."""

    clip: Clip
    share: float
    features: Array


def fit_expert(
    name: str,
    expert: Expert,
    examples: Sequence[ClipFeatures],
    labels: list[str],
    config: Config,
    *,
    personal: bool = False,
) -> FittedExpert | None:
    """The expert with its heads; None where it finds fewer than two classes to learn."""
    unread = config.stand_ins.get(expert.modality, {})
    examples = [example for example in examples if example.clip.label not in unread]
    labelled = _labelled(name, examples, copies=True)
    known = sorted({clip.label for clip, _, _ in labelled}, key=labels.index)
    if len(known) < 2:
        return None
    head = expert.fit(_training_set(labelled, known, config))
    personal_head = spread = None
    if personal and expert.personal:
        # A copy's microphone differs from its baseline's, which a person's own never does.
        originals = _labelled(name, examples, copies=False)
        relative, spread = _relative(originals, config.seed), _spread(originals)
        if {clip.label for clip, _, _ in relative} == set(known):
            personal_head = expert.fit(_training_set(relative, known, config))
    classes, width = [labels.index(label) for label in known], labelled[0].features.shape[1]
    return FittedExpert(expert, classes, head, personal_head, spread, width)


def _labelled(
    name: str, examples: Sequence[ClipFeatures], *, copies: bool
) -> list[_LabelledSegment]:
    return [
        _LabelledSegment(example.clip, segment.share, features)
        for example in examples
        for segment in (example.segments + example.copies if copies else example.segments)
        if (features := segment.features.get(name)) is not None
    ]


def calm_corpora(clips: Sequence[Clip]) -> set[str]:
    """Those that hold nothing but neutral, as ordinary reading and talk do."""
    return {clip.corpus for clip in clips} - {c.corpus for c in clips if c.label != "neutral"}


def class_weights(
    clips: Sequence[Clip], shares: Array, labels: list[str], *, balance: bool
) -> tuple[Array, Array]:
    """Each example's weight, with a mean of 1, and among which labels it competes."""
    cells = Counter((clip.corpus, clip.label) for clip in clips)
    sizes = Counter(clip.corpus for clip in clips)
    has = {corpus: np.array([(corpus, label) in cells for label in labels]) for corpus in sizes}
    # Nothing competes within a corpus of one class. Calm speech is set against all the others,
    # and where any other class has a corpus to itself, every class must meet every other.
    lone = {corpus for corpus, own in has.items() if own.sum() < 2}
    everywhere = lone if lone <= calm_corpora(clips) else set(sizes)
    offered = {corpus: own | (corpus in everywhere) for corpus, own in has.items()}
    weights = shares
    if balance:
        # Within a corpus all classes count alike, and a corpus counts by the root of its size.
        parts = {c: max(own.sum(), _CALM_PARTS * (c in lone)) for c, own in has.items()}
        weights = shares * [
            sizes[clip.corpus] ** 0.5 / parts[clip.corpus] / cells[clip.corpus, clip.label]
            for clip in clips
        ]
    return weights / weights.mean(), np.array([offered[clip.corpus] for clip in clips])


def _training_set(
    labelled: list[_LabelledSegment], known: list[str], config: Config
) -> TrainingSet:
    clips, shares, features = zip(*labelled, strict=True)
    weights, offered = class_weights(clips, np.array(shares), known, balance=config.balance)
    classes = np.array([known.index(clip.label) for clip in clips])
    metadata = [clip.columns for clip in clips]
    speakers = [f"{clip.speaker_namespace}/{clip.speaker}" for clip in clips]
    return TrainingSet(features, classes, weights, offered, metadata, known, config.seed, speakers)


def _relative(labelled: list[_LabelledSegment], seed: int) -> list[_LabelledSegment]:
    """Features less those of a few other neutral clips of the same speaker, as a profile gives.

    Where the speaker has none, the corpus's neutral mean stands in.
    """
    rng = np.random.default_rng(seed)
    by_speaker, by_corpus = defaultdict(list), defaultdict(list)
    for clip, _, features in labelled:
        if clip.label == "neutral":
            by_speaker[clip.identity].append((clip.content, features.mean(axis=0)))
            by_corpus[clip.corpus].append(features.mean(axis=0))
    relative = []
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Mean of empty slice")  # Whispers have no pitch.
        usual = {corpus: np.nanmean(means, axis=0) for corpus, means in by_corpus.items()}
        for clip, share, features in labelled:
            own = [mean for content, mean in by_speaker[clip.identity] if content != clip.content]
            if own:
                drawn = rng.permutation(len(own))[:_BASELINE_CLIPS]
                baseline = np.nanmean([own[index] for index in drawn], axis=0)
                relative.append(_LabelledSegment(clip, share, features - baseline))
            elif clip.corpus in usual:
                relative.append(_LabelledSegment(clip, share, features - usual[clip.corpus]))
    return relative


def _spread(labelled: list[_LabelledSegment]) -> Array:
    """Each feature's deviation about its speaker's mean, or its corpus's where none is named."""
    table = pandas.DataFrame(np.array([features.mean(axis=0) for _, _, features in labelled]))
    people = np.array([f"{clip.speaker_namespace}/{clip.speaker}" for clip, _, _ in labelled])
    spread = (table - table.groupby(people).transform("mean")).std().fillna(0).to_numpy(np.float32)
    return spread + 0.05 * np.median(spread) + 1e-9
