"""Fitting the `branches` stacker, for which no corpus needs to have both a face and a voice."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from affectfusion.core.arrays import Array
from affectfusion.core.errors import UsageError
from affectfusion.corpora.clip import Clip
from affectfusion.estimators.dense import RULED_OUT
from affectfusion.experts.base import Modality
from affectfusion.model.branches import Branches
from affectfusion.model.stacker import Stacker, evidence, spoke
from affectfusion.training.config import Config
from affectfusion.training.fitting.heads import calm_corpora, class_weights
from affectfusion.training.fitting.stacking import linear_pool

_MODALITIES: tuple[Modality, ...] = ("face", "voice")
_PAIRS = 20_000
_LEAST_SUPPORT = 0.01
# Tiny pictures say little of a face expert's worth on video, where the mesh is far better. So
# each keeps at least this exponent.
_LEAST_FACE_TRUST = 0.55


def fit_branches(
    confidences: Array, clips: Sequence[Clip], is_face: Array, labels: list[str], config: Config
) -> Stacker:
    """Learn from held-out (segments, experts, labels) confidences, and each segment's clip."""
    if "neutral" not in labels or is_face.all() or not is_face.any():
        raise UsageError('the "branches" stacker needs faces, voices and the label "neutral".')
    logs, present = evidence(confidences), spoke(confidences)
    # A talking face looks more neutral than a picture, and only such a face meets a voice.
    talks = (present @ is_face) & (present @ ~is_face)
    rows: list[Array] = []
    talking, weights = [], []
    for modality, own in zip(_MODALITIES, (is_face, ~is_face), strict=True):
        speaking = present[:, own].sum(axis=1)
        rows.append(np.flatnonzero(speaking == speaking.max()))
        talking.append(talks[rows[-1]] & (modality == "face"))
        stand_ins = config.stand_ins.get(modality, {})
        own_clips = [clips[row] for row in rows[-1]]
        table = _branch(logs[rows[-1]] * own[:, None], own_clips, talking[-1], labels, stand_ins)
        weights.append(table / config.stacker.temperature.get(modality, 1.0))
    same = np.array([np.eye(len(labels))] * 2)
    branches = Branches(is_face, np.array(weights), same, np.ones(2), np.zeros(len(labels)))

    calm = calm_corpora(clips)
    if config.stacker.calm and (heard := [row for row in rows[1] if clips[row].corpus in calm]):
        neutral, logits = labels.index("neutral"), np.log(branches.views(logs[heard])[1])
        lacking = np.delete(logits, neutral, axis=1).max(axis=1) - logits[:, neutral]
        branches.weights[1, -1, neutral] += np.quantile(lacking, config.stacker.calm)

    views = branches.views(logs)
    pools = [
        _Pool(view[own], [clips[row] for row in own], labels, own_talking)
        for view, own, own_talking in zip(views, rows, talking, strict=True)
    ]
    rng = np.random.default_rng(config.seed)
    verdicts = _verdicts(clips, labels, rng)
    pairs, wanted = _pairs(pools, verdicts, rng)
    branches = _joining(branches, pairs, wanted, labels, config)
    _believe_faces(branches, pairs, verdicts, labels.index("neutral"))
    return Stacker("branches", branches=branches)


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


def _verdicts(clips: Sequence[Clip], labels: list[str], rng: np.random.Generator) -> Array:
    """For each clip that people rated: the class that it got by face, by voice and by both."""
    rated = {clip.content: clip.perceived for clip in clips if clip.perceived}.values()
    votes = np.array(
        [
            [[own.get(by, {}).get(k, 0.0) for k in labels] for by in (*_MODALITIES, "both")]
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
    face, voice, together = chosen.T
    return np.array([pools[0].draw(face, rng), pools[1].draw(voice, rng)]), together


def _believe_faces(branches: Branches, pairs: Array, verdicts: Array, neutral: int) -> None:
    """Raise a calm voice's support for each emotion, until a face that shows it prevails as often
    as it does with people. The likeliest fit serves plain faces, and loses a faint smile."""
    seen, heard = pairs.argmax(axis=2)
    calm = verdicts[verdicts[:, 1] == neutral]
    for shown in set(calm[:, 0]) & set(seen[heard == neutral]) - {neutral}:
        with_people = np.mean(calm[calm[:, 0] == shown, 2] == shown)
        own = pairs[:, (seen == shown) & (heard == neutral)]
        while branches.support[1, neutral, shown] < 1 and (
            np.mean(branches.joined(own).argmax(axis=1) == shown) < with_people
        ):
            branches.support[1, neutral, shown] += 0.01


def _joining(
    branches: Branches, pairs: Array, wanted: Array, labels: list[str], config: Config
) -> Branches:
    """The support, exponents and neutral bias under which `wanted` is likeliest."""
    count, neutral = len(labels), labels.index("neutral")
    emotions = np.arange(count) != neutral

    def with_values(values: Array) -> Branches:
        leaks, exponents, bias = values[: 2 * count].reshape(2, count), values[-3:-1], values[-1]
        support = np.array([np.eye(count)] * 2) + _LEAST_SUPPORT
        support[:, neutral] += leaks * emotions
        for own, modality in zip(support, _MODALITIES, strict=True):
            for label, others in config.stand_ins.get(modality, {}).items():
                own[:, labels.index(label)] = own[:, [*map(labels.index, others)]].mean(axis=1)
        return branches._replace(support=support, exponents=exponents, bias=bias * ~emotions)

    def loss(values: Array) -> float:
        logs = log_softmax(with_values(values).joined(pairs), axis=1)
        return -logs[np.arange(len(wanted)), wanted].mean()

    start = np.r_[np.full(2 * count, 0.1), 1, 1, 0]
    bounds = [(0, 1)] * 2 * count + [(0, 3)] * 2 + [(None, None)]
    return with_values(minimize(loss, start, bounds=bounds).x)
