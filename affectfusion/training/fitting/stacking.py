"""Fitting the stacker on confidences for speakers whom the experts never saw."""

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
from affectfusion.estimators.classifiers import classifier
from affectfusion.estimators.dense import RULED_OUT
from affectfusion.estimators.logistic import OffsetLogistic
from affectfusion.estimators.storing import as_graph
from affectfusion.model.stacker import Stacker, evidence

_DROPPED_SHARE = 0.25
_CORRECTION_C = 0.01
# The share of an example's weight that goes to its copy with all experts.
_WHOLE_SHARE = 0.55
# The share that its copies with whole branches missing have between them.
_MISSING_BRANCH_SHARE = 0.3
# The share of its copy with experts dropped at random.
_MISSING_EXPERTS_SHARE = 0.15


def fit_stacker(
    kind: str,
    confidences: Array,
    classes: Array,
    modalities: Sequence[str],
    *,
    weights: Array | None = None,
    offered: Array | None = None,
    seed: int = 0,
) -> Stacker:
    """Learn from (examples, experts, classes) confidences. `modalities` name each one's branch.

    `offered` says which classes each example's corpus has. The linear kinds compare only those,
    or they would learn a class that one corpus alone has as that corpus's room.
    """
    if kind in ("sum", "product"):
        return Stacker(kind)
    weights = np.ones(len(classes)) if weights is None else weights
    rng = np.random.default_rng(seed)
    confidences, owner, share = _with_absences(confidences, branch_masks(modalities), rng)
    classes, weights, logs = classes[owner], weights[owner] * share, evidence(confidences)
    flat = logs.reshape(len(logs), -1)
    if kind in ("forest", "svm"):
        model = classifier(kind, 1.0, seed).fit(flat, classes, sample_weight=weights)
        return Stacker(kind, as_graph(model, flat.shape[1]))

    count = logs.shape[2]
    barred = np.zeros((len(logs), count)) if offered is None else RULED_OUT * ~offered[owner]
    table = linear_pool(logs, classes, weights, barred, corrected=kind == "logistic")
    return Stacker(kind, as_graph(OffsetLogistic.from_table(table), flat.shape[1]))


def linear_pool(
    logs: Array, classes: Array, weights: Array, barred: Array, *, corrected: bool
) -> Array:
    """The experts' weighted product, as a table from flat evidence and a last 1 to logits.

    If it is `corrected`, a regression is added to it, so that with little data it stays near it.
    """
    count = logs.shape[2]
    trust = _trust(logs, classes, weights, barred) * logs.any(axis=(0, 2))
    table = np.vstack([np.kron(trust[:, None], np.eye(count)), np.zeros(count)])
    if corrected:
        flat = logs.reshape(len(logs), -1)
        model = OffsetLogistic(_CORRECTION_C, classes=range(count))
        model.fit(flat, classes, weights, offset=flat @ table[:-1] + barred)
        table += model.layers_[0]
    return table


def paired(
    confidences: Array,
    classes: Array,
    corpora: Sequence[str],
    modalities: Sequence[str],
    count: int,
    seed: int,
) -> tuple[Array, Array, Array]:
    """About `count` examples made of one segment for each branch, all with the same label, for
    corpora that lack some branch: their confidences, classes, and the classes offered to each.

    Each branch's corpora meet all those of the others, evenly over the classes that they share.
    """
    rng = np.random.default_rng(seed)
    branches = [np.flatnonzero(mask) for mask in branch_masks(modalities) if mask.any()]
    pools = []
    for branch in branches:
        present = np.isfinite(confidences[:, branch]).any(axis=2).sum(axis=1)
        by_corpus: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        for index in np.flatnonzero(present == present.max()).tolist():
            by_corpus[corpora[index]][classes[index]].append(index)
        pools.append(list(by_corpus.values()))
    meetings = list(product(*pools))
    pairs, wanted, offered = [], [], []
    for meeting in meetings:
        shared = np.array([all(k in pool for pool in meeting) for k in range(confidences.shape[2])])
        each = math.ceil(count / len(meetings) / max(shared.sum(), 1))
        for label in np.flatnonzero(shared).tolist():
            block = np.full((each, *confidences.shape[1:]), np.nan)
            for branch, pool in zip(branches, meeting, strict=True):
                block[:, branch] = confidences[np.ix_(rng.choice(pool[label], each), branch)]
            pairs.append(block)
            wanted += [label] * each
            offered += [shared] * each
    if not pairs:
        raise UsageError("stacker.pairs needs a face and a voice with the same label.")
    return np.concatenate(pairs), np.array(wanted), np.array(offered)


def _with_absences(
    confidences: Array, masks: Array, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Copy each example: whole, with each branch alone or missing, and with experts dropped.

    `masks` mark each branch's experts. Returns the copies, the example that each came from, and
    its share of that one's weight.
    """
    shape = confidences.shape[:2]
    # Of two branches, leaving one out is the same as keeping the other alone.
    subsets = [*masks, *~masks] if len(masks) > 2 else [*masks]
    at_random = rng.random(shape) > _DROPPED_SHARE
    kept = np.concatenate([np.broadcast_to(mask, shape) for mask in (True, *subsets, at_random)])
    subset_shares = [_MISSING_BRANCH_SHARE / len(subsets)] * len(subsets)
    shares = [_WHOLE_SHARE, *subset_shares, _MISSING_EXPERTS_SHARE]
    owner = np.tile(np.arange(shape[0]), len(shares))
    copies = np.where(kept[:, :, None], confidences[owner], np.nan)
    useful = np.isfinite(copies).any(axis=(1, 2))
    return copies[useful], owner[useful], np.repeat(shares, shape[0])[useful]


def _trust(logs: Array, classes: Array, weights: Array, barred: Array) -> Array:
    """The exponent for each expert that makes their product most likely."""
    wanted = np.eye(logs.shape[2])[classes]

    def loss(trust: Array) -> tuple[float, Array]:
        fused = log_softmax(np.einsum("nek,e->nk", logs, trust) + barred, axis=1)
        error = (np.exp(fused) - wanted) * weights[:, None]
        # A weak pull, which decides only for an expert that never spoke.
        pull = trust - 0.5
        value = -weights @ (wanted * fused).sum(axis=1) + pull @ pull / 2
        return value, np.einsum("nek,nk->e", logs, error) + pull

    start = np.full(logs.shape[1], 0.5)
    return minimize(loss, start, jac=True, bounds=[(0, None)] * len(start)).x
