"""Fitting a continuous scale: a ridge regression for each expert, and a model of their errors.

The ridge penalty, and each head's gain and error, come from its out-of-fold predictions
("readings") for speakers whom it never saw. `affectfusion.model.scales` gives the equations.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

from affectfusion.core.arrays import Array
from affectfusion.core.errors import UsageError
from affectfusion.core.shipped import WEIGHTS
from affectfusion.corpora.clip import Clip
from affectfusion.experts import Expert
from affectfusion.model.fitting_settings import ScaleFittingSettings
from affectfusion.model.folder import load_model
from affectfusion.model.model import Model
from affectfusion.model.scales import Scale, ScaleHead
from affectfusion.results.schema import SCALES
from affectfusion.training.config import Config
from affectfusion.training.data.features import ClipFeatures, SegmentFeatures
from affectfusion.training.data.folds import inner_folds
from affectfusion.training.fitting.model import Networks

# The range of valence and arousal where they are derived from labels. Neutral is at 0.
_DERIVED_LIMITS = (-1.0, 1.0)


def fit_scale(
    name: str,
    examples: Sequence[ClipFeatures],
    experts: Mapping[str, Expert],
    networks: Networks,
    config: Config,
    settings: ScaleFittingSettings,
) -> Scale:
    """Fit the heads of one rating, and the parameters of their fusion.

    Parameters
    ----------
    name
        The rating.
    examples
        The training clips. Those without this rating are ignored.
    experts
        By name. One that has no out-of-fold reading gets no head.
    networks
        An expert's error is not measured on speakers on whom its network was trained.
    config
        Gives the inner folds, and whether valence and arousal are derived from labels.
    settings
        The ridge penalties, the corpora's weights, and the shrinkage of the errors' correlation.

    Raises
    ------
    UsageError
        If no head can be fitted.
    """
    rated = [example for example in examples if name in example.clip.ratings]
    clips = [example.clip for example in rated]
    ratings = np.array([clip.ratings[name] for clip in clips])
    # Each segment of a clip or of its augmented copies is one row.
    segments: list[SegmentFeatures] = []
    clip_indices = []
    for index, example in enumerate(rated):
        segments += example.segments + example.copies
        clip_indices += [index] * (len(example.segments) + len(example.copies))
    clip_of_row = np.array(clip_indices, int)
    weights = _row_weights(segments, clip_of_row, clips, settings.rated_corpus_size_exponent)
    folds = [
        (np.isin(clip_of_row, fold.train), np.isin(clip_of_row, fold.test))
        for fold in inner_folds(clips, config)
    ]

    zero: float | None
    if config.ratings.derive and name in SCALES:
        centre, limits, zero = 0.0, _DERIVED_LIMITS, 0.0
    else:
        centre, limits = float(ratings.mean()), (float(ratings.min()), float(ratings.max()))
        neutral_ratings = ratings[[clip.label == "neutral" for clip in clips]]
        zero = float(neutral_ratings.mean()) if len(neutral_ratings) else None
    targets = ratings[clip_of_row] - centre

    penalties = np.geomspace(
        settings.min_ridge_penalty, settings.max_ridge_penalty, settings.ridge_penalty_count
    )
    heads, errors = {}, []
    for expert_name, expert in experts.items():
        features = [segment.features.get(expert_name) for segment in segments]
        unseen = networks.unseen_mask(expert, clips)[clip_of_row]
        unseen_folds = [(train, test & unseen) for train, test in folds]
        if fitted := _fit_head(expert, features, targets, weights, unseen_folds, penalties):
            heads[expert_name], head_errors = fitted
            errors.append(head_errors)
    if not heads:
        raise UsageError(
            f'no expert found a face or speech in clips of two speakers rated for "{name}".'
        )
    modalities = [head.modality for head in heads.values()]
    noise = _error_covariance(
        np.array(errors), weights, modalities, settings.error_correlation_share
    )
    variance = float(np.average(np.square(targets), weights=weights)) + 1e-12
    return Scale(heads, noise, centre, variance, limits, zero)


def with_shipped_scales(model: Model) -> Model:
    """Add the shipped model's valence and arousal to a model that has neither scale.

    A branch's heads are taken only if the model has the same `Model.extractors` as the shipped one
    for all of that branch's experts, since the heads fit no other features.
    """
    if model.scales.keys() & set(SCALES):
        return model
    shipped = load_model(WEIGHTS, with_provenance=True)
    modalities = {name: fitted.expert.modality for name, fitted in shipped.experts.items()}
    differing_branches = {
        modalities[name]
        for name, extractor in shipped.extractors.items()
        if model.extractors.get(name) != extractor
    }
    shared = [name for name, modality in modalities.items() if modality not in differing_branches]
    scales = {name: scale.restricted_to(shared) for name, scale in shipped.scales.items() if shared}
    provenance = {f"ratings.{name}": shipped.provenance[f"ratings.{name}"] for name in scales}
    return replace(
        model, scales={**scales, **model.scales}, provenance={**model.provenance, **provenance}
    )


def _row_weights(
    segments: Sequence[SegmentFeatures],
    clip_of_row: Array,
    clips: Sequence[Clip],
    size_exponent: float,
) -> Array:
    """Weight the rows, so that a clip's total does not depend on its number of augmented copies.

    A corpus's total is its number of clips to the power of `size_exponent`.
    """
    corpus_sizes = Counter(clip.corpus for clip in clips)
    weights = np.array([segment.share for segment in segments])
    weights /= np.bincount(clip_of_row, weights)[clip_of_row]
    corpus_size_of_row = np.array(
        [corpus_sizes[clips[index].corpus] for index in clip_of_row], float
    )
    weights /= corpus_size_of_row ** (1 - size_exponent)
    return weights


def _fit_head(
    expert: Expert,
    features: Sequence[Array | None],
    targets: Array,
    weights: Array,
    folds: Sequence[tuple[Array, Array]],
    penalties: Array,
) -> tuple[ScaleHead, Array] | None:
    """Fit one expert's ridge regression, with one of `penalties` chosen by cross-validation.

    `features`, `targets`, `weights` and each fold's (train, test) masks have one entry for each
    row. Returns the head and each row's out-of-fold error, which is NaN for a row that was not
    tested; or None if no row was.
    """
    present = np.array([steps is not None for steps in features], bool)
    if not present.any():
        return None
    means = np.array([steps.mean(axis=0) for steps in features if steps is not None])
    columns = expert.columns(means.shape[1])
    imputer, scaler = SimpleImputer(keep_empty_features=True), StandardScaler()
    table = scaler.fit_transform(imputer.fit_transform(means[:, columns]))
    targets, weights = targets[present], weights[present] / weights[present].mean()

    def ridge_coefficients(rows: Array, per_row_penalties: Array) -> Array:
        # Ridge takes one penalty for each target, so repeating the targets fits all at once.
        repeated = np.tile(targets[rows, None], len(per_row_penalties))
        return Ridge(per_row_penalties * rows.sum()).fit(table[rows], repeated, weights[rows]).coef_

    readings = np.full((len(table), len(penalties)), np.nan)
    for all_train, all_test in folds:
        train, test = all_train[present], all_test[present]
        if train.sum() > 1 and test.any():
            # The intercept is left out. It follows the training rows' mean rating, which is
            # negatively correlated with that of the test rows.
            readings[test] = table[test] @ ridge_coefficients(train, penalties).T
    tested = np.isfinite(readings[:, 0])
    if not tested.any():
        return None

    # For each penalty, fit reading = offset + gain * target + error by weighted least squares.
    design = np.column_stack([np.ones(len(targets)), targets])
    root_weights = np.sqrt(weights[tested, None])
    line_coefficients, *_ = np.linalg.lstsq(
        root_weights * design[tested], root_weights * readings[tested]
    )
    offsets, gains = line_coefficients
    errors = readings - design @ line_coefficients
    error_norms = np.linalg.norm(root_weights * errors[tested], axis=0) + 1e-12
    # The best penalty has the highest signal-to-noise ratio. The fusion corrects a low gain.
    best = int(np.argmax(gains / error_norms))

    feature_means, slopes = np.zeros((2, means.shape[1]), np.float32)
    feature_means[columns] = scaler.mean_
    all_rows = np.ones(len(table), bool)
    slopes[columns] = ridge_coefficients(all_rows, penalties[[best]]) / scaler.scale_
    row_errors = np.full(len(features), np.nan)
    row_errors[present] = errors[:, best]
    offset, gain = float(offsets[best]), max(float(gains[best]), 0.0)
    return ScaleHead(expert.modality, feature_means, slopes, offset, gain), row_errors


def _error_covariance(
    errors: Array, weights: Array, modalities: Sequence[str], correlation_share: float
) -> Array:
    """Estimate the (heads, heads) covariance of (heads, rows) errors, with shrinkage.

    `correlation_share` of the correlation is kept in shrinking it towards the identity matrix.
    Heads of different branches are taken to be independent. They seldom share enough clips to test
    that, and a chance correlation could make the fusion subtract one branch from the other.
    """
    present, filled = np.isfinite(errors), np.nan_to_num(errors)
    rms_errors = np.sqrt(np.square(filled) @ weights / (present @ weights)) + 1e-9
    # Entry [i, j] is the norm of head i's errors over the rows that head j has too.
    norms = np.sqrt((np.square(filled) * weights) @ present.T) + 1e-12
    correlation = (filled * weights) @ filled.T / (norms * norms.T)
    same_branch = np.equal.outer(modalities, modalities)
    # Correlations over different sets of rows need not be consistent, so negative eigenvalues are
    # clipped before the shrinkage.
    eigenvalues, eigenvectors = np.linalg.eigh(correlation * same_branch)
    shrunk = correlation_share * eigenvalues.clip(0) + 1 - correlation_share
    return (eigenvectors * shrunk) @ eigenvectors.T * np.outer(rms_errors, rms_errors)
