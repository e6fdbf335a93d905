"""Fitting the `branches` stacker, for which no corpus needs to have more than one branch.

`affectfusion.model.branch_stacker` gives the equations. This module fits each branch's posterior,
and `pair_fusion.py` then fits how the posteriors are fused.

A *talking* face is one in a segment that has a voice too, unlike a picture or a silent clip. *Calm*
speech is from a corpus whose only label is neutral.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.branches import FACE, VOICE, branch_masks, branch_names
from affectfusion.core.errors import UsageError
from affectfusion.corpora.clip import Clip
from affectfusion.estimators.dense import RULED_OUT
from affectfusion.model.branch_stacker import BranchStacker
from affectfusion.model.fitting_settings import ClassifierFittingSettings
from affectfusion.model.stacker import Stacker, experts_present, to_log_ratios
from affectfusion.training.config import Config
from affectfusion.training.fitting.heads import calm_corpora, sample_weights, softmax_class_mask
from affectfusion.training.fitting.pair_fusion import (
    PosteriorSampler,
    StandIns,
    fill_stand_in_columns,
    fit_pair_fusions,
)
from affectfusion.training.fitting.stacking import fit_log_linear_pool, most_complete_rows


def fit_branch_stacker(
    confidences: Array,
    clips: Sequence[Clip],
    modalities: Sequence[str],
    labels: list[str],
    config: Config,
    settings: ClassifierFittingSettings,
) -> Stacker:
    """Fit each branch's pooling of its experts, the class priors, and then the fusion.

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
        Gives `stand_ins`, `seed`, and the stacker's `temperature`, `calm` and biases.
    settings
        Gives `sample_weights`, `stacking` and `branch_stacking`.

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
    log_ratios, present = to_log_ratios(confidences), experts_present(confidences)
    has_face_and_voice = (present @ all_masks[FACE.name]) & (present @ all_masks[VOICE.name])
    rows = {name: most_complete_rows(present[:, mask]) for name, mask in masks.items()}

    # 1. Each branch pools its experts, and its logits are divided by the config's temperature.
    branch_clips, talking, weights = {}, {}, []
    for name, mask in masks.items():
        branch_clips[name] = [clips[row] for row in rows[name]]
        talking[name] = has_face_and_voice[rows[name]] & (name == FACE.name)
        matrix = _fit_branch(
            log_ratios[rows[name]] * mask[:, None],
            branch_clips[name],
            talking[name],
            labels,
            config.stand_ins.get(name, {}),
            settings,
        )
        weights.append(matrix / config.stacker.temperature.get(name, 1.0))
    names = list(masks)
    stacker = BranchStacker(np.array(list(masks.values())), np.array(weights))

    # 2. The config's biases are added, and the voice gets a class prior for neutral.
    stacker.weights[:, -1] += _bias_table(config.stacker.bias, names, labels)
    if config.stacker.speaking_bias:
        speaking_bias = _bias_table(config.stacker.speaking_bias, names, labels)
        stacker = stacker._replace(speaking_bias=speaking_bias)
    calm = calm_corpora(clips)
    calm_rows = [row for row in rows.get(VOICE.name, []) if clips[row].corpus in calm]
    if config.stacker.calm and calm_rows:
        voice, neutral = names.index(VOICE.name), labels.index("neutral")
        calm_posteriors = stacker.posteriors(log_ratios[calm_rows], True)[voice]
        bias = _neutral_bias(calm_posteriors, neutral, config.stacker.calm)
        stacker.weights[voice, -1, neutral] += bias

    # 3. The fusion is fitted on synthetic pairs of the branches' out-of-fold posteriors.
    samplers = {}
    talking_share = settings.branch_stacking.talking_face_share
    # A face is fused with a voice only while the person speaks.
    for name, posteriors in zip(names, stacker.posteriors(log_ratios, True), strict=True):
        true_classes = np.array([labels.index(clip.label) for clip in branch_clips[name]])
        draw_weights = _sampling_weights(branch_clips[name], talking[name], talking_share)
        samplers[name] = PosteriorSampler(posteriors[rows[name]], true_classes, draw_weights)
    fusions = fit_pair_fusions(samplers, clips, labels, config, settings.branch_stacking)
    return Stacker("branches", branch_stacker=stacker._replace(fusions=fusions))


def _fit_branch(
    log_ratios: Array,
    clips: list[Clip],
    talking: Array,
    labels: list[str],
    stand_ins: StandIns,
    settings: ClassifierFittingSettings,
) -> Array:
    """Fit one branch's map from log ratios to logits, under a uniform class prior.

    `log_ratios` are zero for the other branches' experts, and `talking` marks the talking faces.
    The result has the shape (experts * labels + 1, labels). A class that is a key of `stand_ins`
    is not fitted. It gets the mean logit of the classes listed for it, so that the branch neither
    predicts it nor rules it out.
    """
    rows = [row for row, clip in enumerate(clips) if clip.label not in stand_ins]
    clips = [clips[row] for row in rows]
    weights = sample_weights(clips, np.ones(len(clips)), settings.sample_weights, balance=True)
    weights = _balance_talking_faces(
        weights, talking[rows], settings.branch_stacking.talking_face_share
    )
    # The weights are scaled to sum to Kish's effective sample size. A few heavily weighted clips
    # then cannot outweigh the penalty on the correction.
    weights *= weights.sum() / np.square(weights).sum()
    learnable = np.array([label not in stand_ins for label in labels])
    offsets = np.where(softmax_class_mask(clips, labels) & learnable, 0.0, RULED_OUT)
    true_classes = np.array([labels.index(clip.label) for clip in clips])
    matrix = fit_log_linear_pool(
        log_ratios[rows], true_classes, weights, offsets, settings.stacking, corrected=True
    )
    if talking.any():
        min_exponent = settings.branch_stacking.min_face_exponent
        fitted_classes = np.unique(true_classes)
        for expert in np.flatnonzero(log_ratios.any(axis=(0, 2))):
            # An expert's exponent is the mean weight from a class's log ratio to that class.
            diagonal = fitted_classes + expert * len(labels), fitted_classes
            matrix[diagonal] += max(min_exponent - matrix[diagonal].mean(), 0)
    fill_stand_in_columns(matrix, labels, stand_ins)
    return matrix


def _bias_table(
    biases: Mapping[str, Mapping[str, float]], branches: list[str], labels: list[str]
) -> Array:
    """Lay out a config's biases as a (branches, labels) array, with 0 for those that it lacks."""
    by_branch = [biases.get(branch, {}) for branch in branches]
    return np.array([[bias.get(label, 0.0) for label in labels] for bias in by_branch])


def _neutral_bias(posteriors: Array, neutral: int, share: float) -> float:
    """Find the bias on the neutral logit that makes neutral win in `share` of the posteriors."""
    logits = np.log(posteriors)
    emotion_lead = np.delete(logits, neutral, axis=1).max(axis=1) - logits[:, neutral]
    return np.quantile(emotion_lead, share)


def _sampling_weights(clips: Sequence[Clip], talking: Array, talking_share: float) -> Array:
    """Give each (corpus, class) the same total weight, then apply `_balance_talking_faces`."""
    _, group_of_clip, group_sizes = np.unique(
        [f"{clip.corpus}/{clip.label}" for clip in clips], return_inverse=True, return_counts=True
    )
    return _balance_talking_faces(1 / group_sizes[group_of_clip], talking, talking_share)


def _balance_talking_faces(weights: Array, talking: Array, talking_share: float) -> Array:
    """Give `talking_share` of all weight to the `talking` examples, if there are both kinds.

    A talking face looks more neutral than a picture does, and only a talking face is ever fused
    with a voice.
    """
    totals = np.bincount(talking, weights, minlength=2)
    if not totals.all():
        return weights
    wanted_totals = totals.sum() * np.where(talking, talking_share, 1 - talking_share)
    return weights * wanted_totals / totals[talking.astype(int)]
