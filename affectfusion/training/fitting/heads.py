"""Fitting one expert's heads, with sample weights that balance classes and corpora."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas

from affectfusion.core.arrays import Array
from affectfusion.corpora.clip import Clip
from affectfusion.experts import Expert, TrainingSet
from affectfusion.model.fitting_settings import ClassifierFittingSettings, SampleWeightSettings
from affectfusion.model.model import FittedExpert
from affectfusion.training.config import Config
from affectfusion.training.data.features import ClipFeatures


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
    settings: ClassifierFittingSettings,
    *,
    personal: bool = False,
) -> FittedExpert | None:
    """Fit an expert's head on the clips and their augmented copies.

    Classes that the expert's branch cannot recognise (the keys in `Config.stand_ins`) are left out.

    Parameters
    ----------
    name, expert
        The expert, and the name under which `examples` hold its features.
    examples
        The training clips.
    labels
        The model's labels.
    config
        Gives `stand_ins`, `balance` and `seed`.
    settings
        Gives `sample_weights` and `personal_heads`.
    personal
        Whether to fit what profiles need too: the personal head and the features' spread.
        It has no effect unless `expert.personal` is set.

    Returns
    -------
    FittedExpert or None
        None if the expert has features for fewer than two classes.
    """
    stand_ins = config.stand_ins.get(expert.modality, {})
    examples = [example for example in examples if example.clip.label not in stand_ins]
    segments = _labelled_segments(name, examples, with_copies=True)
    head_labels = sorted({segment.clip.label for segment in segments}, key=labels.index)
    if len(head_labels) < 2:
        return None
    head = expert.fit(_training_set(segments, head_labels, config, settings.sample_weights))
    personal_head = spread = None
    if personal and expert.personal:
        # A user's baseline and recording share a microphone, but an augmented copy and its baseline
        # do not. So the personal head is fitted without the copies.
        originals = _labelled_segments(name, examples, with_copies=False)
        relative = _subtract_baselines(
            originals, settings.personal_heads.baseline_segments, config.seed
        )
        spread = _within_speaker_std(originals, settings.personal_heads.spread_floor_share)
        if {segment.clip.label for segment in relative} == set(head_labels):
            personal_head = expert.fit(
                _training_set(relative, head_labels, config, settings.sample_weights)
            )
    classes = [labels.index(label) for label in head_labels]
    width = segments[0].features.shape[1]
    return FittedExpert(expert, classes, head, personal_head, spread, width)


def calm_corpora(clips: Sequence[Clip]) -> set[str]:
    """Find the corpora whose only label is neutral, such as read speech or everyday talk."""
    emotional = {clip.corpus for clip in clips if clip.label != "neutral"}
    return {clip.corpus for clip in clips} - emotional


def sample_weights(
    clips: Sequence[Clip], shares: Array, settings: SampleWeightSettings, *, balance: bool
) -> Array:
    """Weight the training examples.

    Parameters
    ----------
    clips
        Each example's clip.
    shares : (examples,) array
        Each example's share of its clip.
    settings
        How corpora are weighted, if `balance` is set.
    balance
        Whether to make the class prior uniform within each corpus, and to weight each corpus by
        a power of its size. Otherwise the weights are proportional to `shares`.

    Returns
    -------
    (examples,) array
        Weights with a mean of 1.
    """
    weights = shares
    if balance:
        class_sizes = Counter((clip.corpus, clip.label) for clip in clips)
        corpus_sizes = Counter(clip.corpus for clip in clips)
        class_counts = Counter(corpus for corpus, _ in class_sizes)
        weight_per_class = {}
        for corpus, count in class_counts.items():
            divisor = count if count > 1 else settings.single_class_divisor
            corpus_weight = corpus_sizes[corpus] ** settings.corpus_size_exponent
            weight_per_class[corpus] = corpus_weight / divisor
        weights = shares * [
            weight_per_class[clip.corpus] / class_sizes[clip.corpus, clip.label] for clip in clips
        ]
    return weights / weights.mean()


def softmax_class_mask(clips: Sequence[Clip], labels: list[str]) -> Array:
    """Mark the classes in each example's training softmax, as an (examples, labels) bool array.

    As a rule, these are the classes that its corpus has. If only corpus A has contempt, then corpus
    B's examples are not used as negatives for contempt. Otherwise the classifier would learn to
    recognise contempt by A's recording conditions.
    """
    corpus_labels = defaultdict(set)
    for clip in clips:
        corpus_labels[clip.corpus].add(clip.label)
    # A softmax over one class teaches nothing, so a neutral-only corpus is not masked. If some
    # corpus has only one class and that is an emotion, no corpus is masked: that emotion may have
    # no other negatives.
    single_class = {corpus for corpus, names in corpus_labels.items() if len(names) < 2}
    unrestricted = single_class if single_class <= calm_corpora(clips) else set(corpus_labels)
    corpus_masks = {}
    for corpus, names in corpus_labels.items():
        corpus_masks[corpus] = [corpus in unrestricted or label in names for label in labels]
    return np.array([corpus_masks[clip.corpus] for clip in clips])


def _labelled_segments(
    name: str, examples: Sequence[ClipFeatures], *, with_copies: bool
) -> list[_LabelledSegment]:
    """List the segments on which the named expert did not abstain."""
    segments = []
    for example in examples:
        for segment in example.segments + example.copies if with_copies else example.segments:
            features = segment.features.get(name)
            if features is not None:
                segments.append(_LabelledSegment(example.clip, segment.share, features))
    return segments


def _training_set(
    segments: list[_LabelledSegment],
    labels: list[str],
    config: Config,
    settings: SampleWeightSettings,
) -> TrainingSet:
    clips, shares, features = zip(*segments, strict=True)
    return TrainingSet(
        features,
        classes=np.array([labels.index(clip.label) for clip in clips]),
        weights=sample_weights(clips, np.array(shares), settings, balance=config.balance),
        offered=softmax_class_mask(clips, labels),
        metadata=[clip.columns for clip in clips],
        labels=labels,
        seed=config.seed,
        speakers=[_speaker_key(clip) for clip in clips],
    )


def _speaker_key(clip: Clip) -> str:
    """Name a clip's speaker. A corpus's clips without a speaker all get the same name."""
    return f"{clip.speaker_namespace}/{clip.speaker}"


def _subtract_baselines(
    segments: list[_LabelledSegment], max_segments: int, seed: int
) -> list[_LabelledSegment]:
    """Simulate profiles, by subtracting a neutral baseline from each segment's features.

    The baseline is the mean of up to `max_segments` neutral segments from the same speaker's other
    clips, or else the corpus's neutral mean. A segment that has neither is dropped.
    """
    rng = np.random.default_rng(seed)
    neutral_by_speaker, neutral_by_corpus = defaultdict(list), defaultdict(list)
    for clip, _, features in segments:
        if clip.label == "neutral":
            neutral_by_speaker[clip.identity].append((clip.content_key, features.mean(axis=0)))
            neutral_by_corpus[clip.corpus].append(features.mean(axis=0))
    relative = []
    with warnings.catch_warnings():
        # A feature can be NaN in all segments: whispered speech has no pitch.
        warnings.filterwarnings("ignore", "Mean of empty slice")
        corpus_baselines = {
            corpus: np.nanmean(means, axis=0) for corpus, means in neutral_by_corpus.items()
        }
        for clip, share, features in segments:
            candidates = [
                mean
                for content, mean in neutral_by_speaker[clip.identity]
                if content != clip.content_key
            ]
            if candidates:
                drawn = rng.permutation(len(candidates))[:max_segments]
                baseline = np.nanmean([candidates[index] for index in drawn], axis=0)
            elif clip.corpus in corpus_baselines:
                baseline = corpus_baselines[clip.corpus]
            else:
                continue
            relative.append(_LabelledSegment(clip, share, features - baseline))
    return relative


def _within_speaker_std(segments: list[_LabelledSegment], floor_share: float) -> Array:
    """Measure each feature's standard deviation about its speaker's mean, plus a small floor."""
    table = pandas.DataFrame(np.array([segment.features.mean(axis=0) for segment in segments]))
    speakers = np.array([_speaker_key(segment.clip) for segment in segments])
    centred = table - table.groupby(speakers).transform("mean")
    spread = centred.std().fillna(0).to_numpy(np.float32)
    return spread + floor_share * np.median(spread) + 1e-9
