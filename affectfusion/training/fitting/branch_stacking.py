"""Fitting the `branches` stacker, for which no corpus needs to have more than one branch."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from affectfusion.core.arrays import Array
from affectfusion.core.branches import FACE, VOICE, branch_masks, branch_names
from affectfusion.core.errors import UsageError
from affectfusion.corpora.clip import Clip
from affectfusion.estimators.dense import RULED_OUT
from affectfusion.model.branch_stacker import BranchStacker, Join, join_posteriors
from affectfusion.model.stacker import Stacker, evidence, spoke
from affectfusion.training.config import Config
from affectfusion.training.fitting.heads import calm_corpora, class_weights
from affectfusion.training.fitting.stacking import linear_pool

_PAIRS = 20_000
_LEAST_SUPPORT = 0.01
# Tiny pictures say little of a face expert's worth on video, where the mesh is far better. So
# each keeps at least this exponent.
_LEAST_FACE_TRUST = 0.55
# How often each earlier branch is missing from the pairs on which a further one is fitted.
_MISSING_SHARE = 0.25


def fit_branches(
    confidences: Array,
    clips: Sequence[Clip],
    modalities: Sequence[str],
    labels: list[str],
    config: Config,
) -> Stacker:
    """Fit each branch's pooling of its experts, and then the joins, one after the other.

    A join is fitted with the earlier ones fixed, so a further branch changes nothing about how the
    earlier branches are fused.

    Parameters
    ----------
    confidences : (segments, experts, labels) array
        Out-of-fold confidences, with NaN for missing evidence.
    clips
        Each segment's clip.
    modalities
        The name of each expert's branch.
    labels
        The model's labels.
    config
        Gives the stand-ins, the temperatures, the share of calm speech and the seed.

    Raises
    ------
    UsageError
        Without two branches, or without the label "neutral".
    """
    all_masks = dict(zip(branch_names(modalities), branch_masks(modalities), strict=True))
    masks = {name: mask for name, mask in all_masks.items() if mask.any()}
    if "neutral" not in labels or len(masks) < 2:
        raise UsageError(
            'the "branches" stacker needs the label "neutral" and two branches, such as faces and '
            "voices."
        )
    neutral = labels.index("neutral")
    logs, present = evidence(confidences), spoke(confidences)
    # A talking face looks more neutral than a picture, and only such a face meets a voice.
    talks = (present @ all_masks[FACE.name]) & (present @ all_masks[VOICE.name])
    rows: dict[str, Array] = {}
    talking, weights = {}, []
    for name, mask in masks.items():
        # A branch learns from the segments in which the most of its experts are present.
        expert_counts = present[:, mask].sum(axis=1)
        rows[name] = np.flatnonzero(expert_counts == expert_counts.max())
        talking[name] = talks[rows[name]] & (name == FACE.name)
        table = _branch(
            logs[rows[name]] * mask[:, None],
            [clips[row] for row in rows[name]],
            talking[name],
            labels,
            config.stand_ins.get(name, {}),
        )
        weights.append(table / config.stacker.temperature.get(name, 1.0))
    names, stacker = list(masks), BranchStacker(np.array([*masks.values()]), np.array(weights))

    calm = calm_corpora(clips)
    calm_rows = [row for row in rows.get(VOICE.name, []) if clips[row].corpus in calm]
    if config.stacker.calm and calm_rows:
        voice = names.index(VOICE.name)
        logits = np.log(stacker.posteriors(logs[calm_rows])[voice])
        lacking = np.delete(logits, neutral, axis=1).max(axis=1) - logits[:, neutral]
        stacker.weights[voice, -1, neutral] += np.quantile(lacking, config.stacker.calm)

    pools = [
        _Pool(posteriors[rows[name]], [clips[row] for row in rows[name]], labels, talking[name])
        for name, posteriors in zip(names, stacker.posteriors(logs), strict=True)
    ]
    stand_ins = [config.stand_ins.get(name, {}) for name in names]
    rng = np.random.default_rng(config.seed)
    verdicts = _verdicts(clips, names[:2], labels, rng)
    pairs, wanted = _pairs(pools[:2], verdicts, rng)
    joins = [_fit_join(pairs, wanted, labels, stand_ins[:2])]
    _believe_faces(joins[0], pairs, verdicts, neutral)
    for index in range(2, len(names)):
        pairs, wanted = _further_pairs(pools[:index], joins, pools[index], rng)
        joins.append(_fit_join(pairs, wanted, labels, [{}, stand_ins[index]]))
    return Stacker("branches", branches=stacker._replace(joins=tuple(joins)))


def _branch(
    logs: Array,
    clips: list[Clip],
    talking: Array,
    labels: list[str],
    stand_ins: Mapping[str, list[str]],
) -> Array:
    """A branch's weights, for classes that are all as likely. A class that it cannot read gets
    the mean logit of its stand-ins, so that the branch neither names it nor rules it out."""
    read = [row for row, clip in enumerate(clips) if clip.label not in stand_ins]
    clips = [clips[row] for row in read]
    weights, offered = class_weights(clips, np.ones(len(clips)), labels, balance=True)
    weights = _with_half_for(talking[read], weights)
    # A few heavy clips are still a few: scaled to their effective number, they correct less.
    weights *= weights.sum() / np.square(weights).sum()
    barred = RULED_OUT * ~(offered & [label not in stand_ins for label in labels])
    classes = np.array([labels.index(clip.label) for clip in clips])
    table = linear_pool(logs[read], classes, weights, barred, corrected=True)
    for expert in np.flatnonzero(logs.any(axis=(0, 2))) if talking.any() else []:
        own = np.unique(classes) + expert * len(labels), np.unique(classes)
        table[own] += max(_LEAST_FACE_TRUST - table[own].mean(), 0)
    for label, others in stand_ins.items():
        table[:, labels.index(label)] = table[:, [*map(labels.index, others)]].mean(axis=1)
    return table


def _with_half_for(chosen: Array, weights: Array) -> Array:
    """The weights with the same sum, of which half goes to the `chosen` if there are any."""
    sums = np.bincount(chosen, weights, 2)
    return weights * sums.mean() / sums[chosen.astype(int)] if sums.all() else weights


class _Pool:
    """One branch's held-out views, to be drawn by their label, with corpora counting alike."""

    def __init__(self, views: Array, clips: list[Clip], labels: list[str], talking: Array) -> None:
        self._views = views
        self._classes = np.array([labels.index(clip.label) for clip in clips])
        _, corpus, sizes = np.unique(
            [f"{clip.corpus}/{clip.label}" for clip in clips],
            return_inverse=True,
            return_counts=True,
        )
        self._chances = _with_half_for(talking, 1 / sizes[corpus])
        self.has = np.isin(range(len(labels)), self._classes)

    def draw(self, classes: Array, rng: np.random.Generator) -> Array:
        drawn = np.zeros(len(classes), int)
        for wanted in np.unique(classes):
            chances = self._chances * (self._classes == wanted)
            own = classes == wanted
            drawn[own] = rng.choice(len(chances), own.sum(), p=chances / chances.sum())
        return self._views[drawn]


def _verdicts(
    clips: Sequence[Clip], branches: Sequence[str], labels: list[str], rng: np.random.Generator
) -> Array:
    """For each clip that people rated: the class that it got by two branches, and by both."""
    rated = {clip.content: clip.perceived for clip in clips if clip.perceived}.values()
    votes = np.array(
        [
            [[own.get(by, {}).get(k, 0.0) for k in labels] for by in (*branches, "both")]
            for own in rated
        ]
    ).reshape(-1, 3, len(labels))
    # A little noise settles ties fairly.
    return (votes + rng.uniform(0, 1e-6, votes.shape)).argmax(axis=2)[(votes.sum(2) > 0).all(1)]


def _pairs(pools: list[_Pool], verdicts: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Made-up pairs of views, (2, pairs, classes), and the class of each; all classes as often.

    Half have one label, and the others follow the `verdicts`.
    """
    shared = np.flatnonzero(pools[0].has & pools[1].has)
    chosen = np.tile(rng.choice(shared, (_PAIRS, 1)), 3)
    verdicts = verdicts[np.isin(verdicts, shared).all(axis=1)]
    if len(verdicts):
        chances = 1 / np.bincount(verdicts[:, 2])[verdicts[:, 2]]
        chosen = np.vstack([chosen, rng.choice(verdicts, _PAIRS, p=chances / chances.sum())])
    first, second, together = chosen.T
    return np.array([pools[0].draw(first, rng), pools[1].draw(second, rng)]), together


def _further_pairs(
    earlier: list[_Pool], joins: Sequence[Join], further: _Pool, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Pair the earlier branches' fused posteriors with a further branch's, of the same class.

    Returns the pairs, of shape (2, pairs, classes), and the class of each.
    """
    classes = rng.choice(np.flatnonzero(further.has), _PAIRS)
    present = np.array([pool.has[classes] for pool in earlier])
    present &= rng.random(present.shape) > _MISSING_SHARE
    usable = present.any(axis=0)
    classes, present = classes[usable], present[:, usable]
    if not len(classes):
        raise UsageError('the "branches" stacker needs labels that its branches have in common.')
    posteriors = np.ones((*present.shape, len(further.has)))
    for index, pool in enumerate(earlier):
        posteriors[index, present[index]] = pool.draw(classes[present[index]], rng)
    fused = join_posteriors(joins, posteriors, present)
    return np.array([fused, further.draw(classes, rng)]), classes


def _believe_faces(join: Join, pairs: Array, verdicts: Array, neutral: int) -> None:
    """Raise a calm voice's support for each emotion, until a face that shows it prevails as often
    as it does with people. The likeliest fit serves plain faces, and loses a faint smile."""
    seen, heard = pairs.argmax(axis=2)
    calm = verdicts[verdicts[:, 1] == neutral]
    for shown in set(calm[:, 0]) & set(seen[heard == neutral]) - {neutral}:
        with_people = np.mean(calm[calm[:, 0] == shown, 2] == shown)
        own = pairs[:, (seen == shown) & (heard == neutral)]
        while join.support[1, neutral, shown] < 1 and (
            np.mean(join.logits(own).argmax(axis=1) == shown) < with_people
        ):
            join.support[1, neutral, shown] += 0.01


def _fit_join(
    pairs: Array, wanted: Array, labels: list[str], stand_ins: Sequence[Mapping[str, list[str]]]
) -> Join:
    """The support, exponents and neutral bias under which `wanted` is likeliest."""
    count, neutral = len(labels), labels.index("neutral")
    emotions = np.arange(count) != neutral

    def with_values(values: Array) -> Join:
        leaks, exponents, bias = values[: 2 * count].reshape(2, count), values[-3:-1], values[-1]
        support = np.array([np.eye(count)] * 2) + _LEAST_SUPPORT
        support[:, neutral] += leaks * emotions
        for side, side_stand_ins in zip(support, stand_ins, strict=True):
            for label, others in side_stand_ins.items():
                side[:, labels.index(label)] = side[:, [*map(labels.index, others)]].mean(axis=1)
        return Join(support, exponents, bias * ~emotions)

    def loss(values: Array) -> float:
        logs = log_softmax(with_values(values).logits(pairs), axis=1)
        return -logs[np.arange(len(wanted)), wanted].mean()

    start = np.r_[np.full(2 * count, 0.1), 1, 1, 0]
    bounds = [(0, 1)] * 2 * count + [(0, 3)] * 2 + [(None, None)]
    return with_values(minimize(loss, start, bounds=bounds).x)
