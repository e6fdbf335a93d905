"""Fitting the late fusion of two branches' posteriors, on synthetic pairs.

Few corpora have both a face and a voice. So a pair is made of two out-of-fold posteriors that are
drawn independently, each by its class. Where a corpus records what raters perceived from each
branch alone and from both, as CREMA-D does, those labels teach how to resolve a conflict.
`affectfusion.model.branch_stacker` gives the equation whose parameters are fitted here.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from affectfusion.core.arrays import Array
from affectfusion.core.errors import UsageError
from affectfusion.corpora.clip import Clip
from affectfusion.model.branch_stacker import PairFusion, fuse_posteriors
from affectfusion.model.fitting_settings import BranchStackingSettings
from affectfusion.training.config import Config

# One branch's entry in `Config.stand_ins`: each label that it cannot recognise, with the labels
# whose mean is used in its place, such as {"surprise": ["happiness", "fear"]}.
StandIns = Mapping[str, list[str]]

# The share of neutral that counts for each emotion when the optimiser starts.
_INITIAL_NEUTRAL_SHARE = 0.1
# The step by which `_raise_support_to_match_raters` raises an entry of the support.
_SUPPORT_STEP = 0.01
# The most noise that is added to a share of votes, so that ties are broken at random.
_TIE_NOISE = 1e-6
_NO_SHARED_LABELS = 'the "branches" stacker needs labels that its branches have in common.'


class PosteriorSampler:
    """Draws from one branch's out-of-fold posteriors, by their true class.

    Parameters
    ----------
    posteriors : (segments, classes) array
    true_classes : (segments,) int array
    weights : (segments,) array
        Each segment's relative chance of being drawn.

    Attributes
    ----------
    has_class : (classes,) bool array
        The classes that can be drawn.
    """

    def __init__(self, posteriors: Array, true_classes: Array, weights: Array) -> None:
        self._posteriors = posteriors
        self._true_classes = true_classes
        self._weights = weights
        self.has_class = np.isin(range(posteriors.shape[1]), true_classes)

    def draw(self, wanted_classes: Array, rng: np.random.Generator) -> Array:
        """For each wanted class, draw the posterior of a random segment of that true class."""
        rows = np.zeros(len(wanted_classes), int)
        for class_index in np.unique(wanted_classes):
            weights = self._weights * (self._true_classes == class_index)
            mask = wanted_classes == class_index
            rows[mask] = rng.choice(len(weights), mask.sum(), p=weights / weights.sum())
        return self._posteriors[rows]


def fit_pair_fusions(
    samplers: Mapping[str, PosteriorSampler],
    clips: Sequence[Clip],
    labels: list[str],
    config: Config,
    settings: BranchStackingSettings,
) -> tuple[PairFusion, ...]:
    """Fit the fusion of the first two branches, and then of each further one with the result.

    Each is fitted with the earlier ones fixed, so a further branch changes nothing about how the
    earlier branches are fused.

    Parameters
    ----------
    samplers
        Two or more, by branch, in the order of fusion.
    clips
        The training clips, of which those with `perceived` votes are used.
    labels
        The model's labels, which include "neutral".
    config
        Gives `stand_ins` and `seed`.
    settings
        Gives the number of pairs, the branch dropout, and the limits of the fusion's parameters.

    Returns
    -------
    tuple of PairFusion
        One for each branch after the first.
    """
    names, ordered = list(samplers), list(samplers.values())
    stand_ins = [config.stand_ins.get(name, {}) for name in names]
    rng = np.random.default_rng(config.seed)
    rater_labels = _rater_labels(clips, names[:2], labels, rng)
    pairs, true_classes = _draw_first_pairs(
        ordered[0], ordered[1], rater_labels, settings.synthetic_pair_count, rng
    )
    fusions = [_fit_fusion(pairs, true_classes, labels, stand_ins[:2], settings)]
    _raise_support_to_match_raters(fusions[0], pairs, rater_labels, labels.index("neutral"))
    for index in range(2, len(names)):
        pairs, true_classes = _draw_further_pairs(
            ordered[:index], fusions, ordered[index], settings, rng
        )
        fusions.append(_fit_fusion(pairs, true_classes, labels, [{}, stand_ins[index]], settings))
    return tuple(fusions)


def fill_stand_in_columns(matrix: Array, labels: list[str], stand_ins: StandIns) -> None:
    """Overwrite, in place, the columns of a (rows, labels) matrix that `stand_ins` has as keys.

    With ``{"surprise": ["happiness", "fear"]}``, surprise's column becomes the mean of those two.
    """
    for label, others in stand_ins.items():
        columns = [labels.index(other) for other in others]
        matrix[:, labels.index(label)] = matrix[:, columns].mean(axis=1)


def _rater_labels(
    clips: Sequence[Clip], branches: Sequence[str], labels: list[str], rng: np.random.Generator
) -> Array:
    """Find the raters' top class when given only the first branch, only the second, and both.

    The result has the shape (clips, 3), for those clips that were rated in all three ways.
    """
    conditions = (*branches, "both")
    # A clip occurs once for each of its segments, but is counted once.
    perceived = {clip.content_key: clip.perceived for clip in clips if clip.perceived}
    votes = np.zeros((len(perceived), len(conditions), len(labels)))
    for row, by_condition in enumerate(perceived.values()):
        for column, condition in enumerate(conditions):
            shares = by_condition.get(condition, {})
            votes[row, column] = [shares.get(label, 0.0) for label in labels]
    winners = (votes + rng.uniform(0, _TIE_NOISE, votes.shape)).argmax(axis=2)
    return winners[(votes.sum(axis=2) > 0).all(axis=1)]


def _draw_first_pairs(
    first: PosteriorSampler,
    second: PosteriorSampler,
    rater_labels: Array,
    set_size: int,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """Draw (2, pairs, classes) posteriors of the first two branches, and each pair's target class.

    In the first set of pairs, both sides are drawn from the target class. If there are
    `rater_labels`, each pair of a second set imitates a rated clip. If raters chose happiness for
    its face, neutral for its voice and happiness for both, the pair is a happy face's posterior and
    a neutral voice's, with the target happiness. Within a set, all targets are equally likely.
    """
    shared = np.flatnonzero(first.has_class & second.has_class)
    if not len(shared):
        raise UsageError(_NO_SHARED_LABELS)
    triples = np.tile(rng.choice(shared, (set_size, 1)), 3)
    rater_labels = rater_labels[np.isin(rater_labels, shared).all(axis=1)]
    if len(rater_labels):
        _, _, from_both = rater_labels.T
        weights = 1 / np.bincount(from_both)[from_both]
        rated_triples = rng.choice(rater_labels, set_size, p=weights / weights.sum())
        triples = np.vstack([triples, rated_triples])
    first_classes, second_classes, true_classes = triples.T
    pairs = np.array([first.draw(first_classes, rng), second.draw(second_classes, rng)])
    return pairs, true_classes


def _draw_further_pairs(
    earlier: list[PosteriorSampler],
    fusions: Sequence[PairFusion],
    further: PosteriorSampler,
    settings: BranchStackingSettings,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """Pair the earlier branches' fused posteriors with a further branch's, of the same class.

    Returns the pairs, of shape (2, pairs, classes), and the class of each.
    """
    true_classes = rng.choice(np.flatnonzero(further.has_class), settings.synthetic_pair_count)
    present = np.array([sampler.has_class[true_classes] for sampler in earlier])
    present &= rng.random(present.shape) > settings.branch_dropout
    usable = present.any(axis=0)
    true_classes, present = true_classes[usable], present[:, usable]
    if not len(true_classes):
        raise UsageError(_NO_SHARED_LABELS)
    posteriors = np.ones((*present.shape, len(further.has_class)))
    for index, sampler in enumerate(earlier):
        posteriors[index, present[index]] = sampler.draw(true_classes[present[index]], rng)
    fused = fuse_posteriors(fusions, posteriors, present)
    return np.array([fused, further.draw(true_classes, rng)]), true_classes


def _fit_fusion(
    pairs: Array,
    true_classes: Array,
    labels: list[str],
    stand_ins: Sequence[StandIns],
    settings: BranchStackingSettings,
) -> PairFusion:
    """Fit the support, the exponents and the neutral bias by maximum likelihood."""
    class_count, neutral = len(labels), labels.index("neutral")
    is_emotion = np.arange(class_count) != neutral
    # The parameters are each side's share of neutral for each class, two exponents and the bias.
    share_count = 2 * class_count
    initial = np.array([_INITIAL_NEUTRAL_SHARE] * share_count + [1, 1, 0])
    bounds = [(0, 1)] * share_count + [(0, settings.max_branch_exponent)] * 2 + [(None, None)]

    def to_fusion(parameters: Array) -> PairFusion:
        neutral_shares, exponents, bias = np.split(parameters, [share_count, share_count + 2])
        support = np.array([np.eye(class_count)] * 2) + settings.min_class_support
        support[:, neutral] += neutral_shares.reshape(2, class_count) * is_emotion
        for side_support, side_stand_ins in zip(support, stand_ins, strict=True):
            fill_stand_in_columns(side_support, labels, side_stand_ins)
        return PairFusion(support, exponents, bias * ~is_emotion)

    def cross_entropy(parameters: Array) -> float:
        log_posteriors = log_softmax(to_fusion(parameters).logits(pairs), axis=1)
        return -log_posteriors[np.arange(len(true_classes)), true_classes].mean()

    return to_fusion(minimize(cross_entropy, initial, bounds=bounds).x)


def _raise_support_to_match_raters(
    fusion: PairFusion, pairs: Array, rater_labels: Array, neutral: int
) -> None:
    """Let an emotion in the face win over a neutral voice as often as it does with human raters.

    The maximum-likelihood fit suits clear expressions, and lets a neutral voice override a faint
    smile. So the support of the voice's neutral for each emotion is raised, in place, until that
    rate is reached or the support is 1. The first side is taken for the face, and the second for
    the voice.
    """
    face_predicted, voice_predicted = pairs.argmax(axis=2)
    face_rated, voice_rated, both_rated = rater_labels.T
    voice_predicted_neutral = voice_predicted == neutral
    voice_rated_neutral = voice_rated == neutral
    _, voice_support = fusion.support
    predicted_emotions = set(face_predicted[voice_predicted_neutral]) - {neutral}
    for emotion in set(face_rated[voice_rated_neutral]) & predicted_emotions:
        rater_rate = np.mean(both_rated[voice_rated_neutral & (face_rated == emotion)] == emotion)
        conflicts = pairs[:, voice_predicted_neutral & (face_predicted == emotion)]
        while voice_support[neutral, emotion] < 1:
            if np.mean(fusion.logits(conflicts).argmax(axis=1) == emotion) >= rater_rate:
                break
            voice_support[neutral, emotion] += _SUPPORT_STEP
