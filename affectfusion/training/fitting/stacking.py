"""Fitting the stacker (stacked generalisation) on the experts' out-of-fold confidences.

`affectfusion.model.stacker` gives each kind's equation. The "branches" kind is fitted in
`branch_stacking.py`, which uses `fit_log_linear_pool` from here.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from affectfusion.core.arrays import Array
from affectfusion.core.branches import branch_masks
from affectfusion.core.errors import UsageError
from affectfusion.estimators.classifiers import make_classifier
from affectfusion.estimators.dense import RULED_OUT
from affectfusion.estimators.export import export_graph
from affectfusion.estimators.logistic import OffsetLogistic
from affectfusion.model.fitting_settings import (
    ClassifierFittingSettings,
    ModalityDropoutSettings,
    StackingSettings,
)
from affectfusion.model.stacker import Stacker, experts_present, to_log_ratios


def fit_stacker(
    kind: str,
    confidences: Array,
    true_classes: Array,
    modalities: Sequence[str],
    settings: ClassifierFittingSettings,
    *,
    weights: Array | None = None,
    class_mask: Array | None = None,
    seed: int = 0,
) -> Stacker:
    """Fit a stacker that works with any subset of the experts.

    It learns from several copies of each example, some with experts removed (modality dropout).

    Parameters
    ----------
    kind
        "weighted_product", "logistic", "forest" or "svm"; or "sum" or "product", which are fixed
        rules and learn nothing.
    confidences : (examples, experts, classes) array
        Out-of-fold confidences, with NaN for missing evidence.
    true_classes : (examples,) int array
    modalities
        The name of each expert's branch.
    settings
        Gives `stacking` and `modality_dropout`.
    weights : (examples,) array
        Sample weights; by default, 1.
    class_mask : (examples, classes) bool array
        False leaves a class out of that example's softmax in fitting, so that the example is no
        evidence against a class that its corpus lacks. See `heads.softmax_class_mask`. By default,
        nothing is masked. "forest" and "svm" ignore it.
    seed
        Seeds the dropping of experts, and the classifier.
    """
    if kind in ("sum", "product"):
        return Stacker(kind)
    weights = np.ones(len(true_classes)) if weights is None else weights
    rng = np.random.default_rng(seed)
    copies, example_of_copy, shares = _drop_experts(
        confidences, branch_masks(modalities), settings.modality_dropout, rng
    )
    true_classes, weights = true_classes[example_of_copy], weights[example_of_copy] * shares
    log_ratios = to_log_ratios(copies)
    flat = log_ratios.reshape(len(log_ratios), -1)
    if kind in ("forest", "svm"):
        model = make_classifier(kind, settings.stacking.svm_c, seed)
        model.fit(flat, true_classes, sample_weight=weights)
        return Stacker(kind, export_graph(model, flat.shape[1]))

    if class_mask is None:
        offsets = np.zeros((len(log_ratios), log_ratios.shape[2]))
    else:
        offsets = np.where(class_mask[example_of_copy], 0.0, RULED_OUT)
    matrix = fit_log_linear_pool(
        log_ratios, true_classes, weights, offsets, settings.stacking, corrected=kind == "logistic"
    )
    return Stacker(kind, export_graph(OffsetLogistic.from_weights(matrix), flat.shape[1]))


def fit_log_linear_pool(
    log_ratios: Array,
    true_classes: Array,
    weights: Array,
    offsets: Array,
    settings: StackingSettings,
    *,
    corrected: bool,
) -> Array:
    """Fit a weighted product of experts (log-linear pooling), with one exponent for each.

    Parameters
    ----------
    log_ratios : (examples, experts, classes) array
        As from `to_log_ratios`. An expert whose values are all zero gets the exponent 0.
    true_classes : (examples,) int array
    weights : (examples,) array
        Sample weights. The larger their sum, the less the penalties count.
    offsets : (examples, classes) array
        Added to the logits in fitting: `RULED_OUT` to mask a class out of the softmax, or else 0.
    settings
        The prior on the exponents, and the penalty on the correction.
    corrected
        Whether to add a correction to the product's logits: a logistic regression on all log
        ratios. By default its penalty is strong, so that with little data the product prevails.

    Returns
    -------
    (experts * classes + 1, classes) array
        The linear map from flattened log ratios to logits. Its last row is the bias.
    """
    class_count = log_ratios.shape[2]
    has_evidence = log_ratios.any(axis=(0, 2))
    exponents = _fit_exponents(log_ratios, true_classes, weights, offsets, settings) * has_evidence
    matrix = np.vstack([np.kron(exponents[:, None], np.eye(class_count)), np.zeros(class_count)])
    if corrected:
        flat = log_ratios.reshape(len(log_ratios), -1)
        correction = OffsetLogistic(settings.correction_c, classes=range(class_count))
        correction.fit(flat, true_classes, weights, offset=flat @ matrix[:-1] + offsets)
        matrix += correction.layers_[0]
    return matrix


def synthetic_pairs(
    confidences: Array,
    true_classes: Array,
    corpora: Sequence[str],
    modalities: Sequence[str],
    count: int,
    seed: int,
) -> tuple[Array, Array, Array]:
    """Synthesise examples with every branch present, for the config's `stacker.pairs`.

    Each new example takes each branch's confidences from a random segment of the same class: a
    happy face from one corpus, say, and a happy voice from another. Each combination of corpora
    gets about equally many examples, spread evenly over the classes that those corpora share.

    Parameters
    ----------
    confidences : (segments, experts, classes) array
        Out-of-fold confidences.
    true_classes, corpora
        Each segment's true class, and its corpus.
    modalities
        The name of each expert's branch.
    count
        About how many examples to make.
    seed
        Seeds the choice of segments.

    Returns
    -------
    confidences : (examples, experts, classes) array
    true_classes : (examples,) int array
    class_mask : (examples, classes) bool array
        The classes that each example's corpora share, for `fit_stacker`.

    Raises
    ------
    UsageError
        If the branches have no class in common.
    """
    rng = np.random.default_rng(seed)
    branch_experts = [np.flatnonzero(mask) for mask in branch_masks(modalities) if mask.any()]
    # For each branch and each of its corpora, the segments' indices by class.
    pools = []
    for experts in branch_experts:
        by_corpus: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        for row in most_complete_rows(experts_present(confidences[:, experts])).tolist():
            by_corpus[corpora[row]][true_classes[row]].append(row)
        pools.append(list(by_corpus.values()))
    combinations = list(product(*pools))
    blocks, pair_classes, class_mask = [], [], []
    for combination in combinations:
        shared = np.array(
            [all(index in pool for pool in combination) for index in range(confidences.shape[2])]
        )
        per_class = math.ceil(count / len(combinations) / max(shared.sum(), 1))
        for class_index in np.flatnonzero(shared).tolist():
            block = np.full((per_class, *confidences.shape[1:]), np.nan)
            for experts, pool in zip(branch_experts, combination, strict=True):
                rows = rng.choice(pool[class_index], per_class)
                block[:, experts] = confidences[np.ix_(rows, experts)]
            blocks.append(block)
            pair_classes += [class_index] * per_class
            class_mask += [shared] * per_class
    if not blocks:
        raise UsageError("stacker.pairs needs a face and a voice with the same label.")
    return np.concatenate(blocks), np.array(pair_classes), np.array(class_mask)


def most_complete_rows(present: Array) -> Array:
    """Find the rows of an (examples, experts) bool array in which the most experts are present."""
    expert_counts = present.sum(axis=1)
    return np.flatnonzero(expert_counts == expert_counts.max())


def _drop_experts(
    confidences: Array, masks: Array, settings: ModalityDropoutSettings, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Copy each example: whole, with each branch alone or missing, and with experts dropped.

    This is modality dropout. `masks` mark each branch's experts. Returns the copies in which some
    expert is left, the example that each came from, and its share of that example's weight.
    """
    example_count, expert_count = confidences.shape[:2]
    shape = (example_count, expert_count)
    # Of two branches, leaving one out is the same as keeping the other alone.
    subsets = [*masks, *~masks] if len(masks) > 2 else [*masks]
    random_subset = rng.random(shape) > settings.expert_dropout
    present = np.concatenate(
        [np.broadcast_to(mask, shape) for mask in (True, *subsets, random_subset)]
    )
    subset_shares = [settings.missing_branch_share / len(subsets)] * len(subsets)
    shares = [settings.all_experts_share, *subset_shares, settings.missing_experts_share]
    example_of_copy = np.tile(np.arange(example_count), len(shares))
    copies = np.where(present[:, :, None], confidences[example_of_copy], np.nan)
    usable = np.isfinite(copies).any(axis=(1, 2))
    return copies[usable], example_of_copy[usable], np.repeat(shares, example_count)[usable]


def _fit_exponents(
    log_ratios: Array,
    true_classes: Array,
    weights: Array,
    offsets: Array,
    settings: StackingSettings,
) -> Array:
    """Find the experts' non-negative exponents that minimise their product's cross-entropy."""
    one_hot = np.eye(log_ratios.shape[2])[true_classes]

    def loss_and_gradient(exponents: Array) -> tuple[float, Array]:
        log_posteriors = log_softmax(
            np.einsum("nek,e->nk", log_ratios, exponents) + offsets, axis=1
        )
        logit_gradient = (np.exp(log_posteriors) - one_hot) * weights[:, None]
        # The default prior matters only for an expert for which there is next to no data.
        from_prior = exponents - settings.exponent_prior_mean
        prior_gradient = from_prior / settings.exponent_prior_variance
        loss = -weights @ (one_hot * log_posteriors).sum(axis=1) + from_prior @ prior_gradient / 2
        return loss, np.einsum("nek,nk->e", log_ratios, logit_gradient) + prior_gradient

    initial = np.full(log_ratios.shape[1], settings.exponent_prior_mean)
    return minimize(loss_and_gradient, initial, jac=True, bounds=[(0, None)] * len(initial)).x
