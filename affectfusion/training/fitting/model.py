"""Fitting a model by stacking: the experts' heads, then a stacker on out-of-fold confidences."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.errors import UsageError
from affectfusion.core.labels import sort_labels
from affectfusion.core.networks import Network
from affectfusion.core.progress import Progress, no_progress
from affectfusion.corpora.clip import Clip
from affectfusion.experts import Expert
from affectfusion.model.fitting_settings import ClassifierFittingSettings
from affectfusion.model.model import Model, Provenance
from affectfusion.model.stacker import Stacker, experts_present
from affectfusion.training.config import Config
from affectfusion.training.data.features import ClipFeatures
from affectfusion.training.data.folds import identities_trained_on, inner_folds, training_provenance
from affectfusion.training.fitting.branch_stacking import fit_branch_stacker
from affectfusion.training.fitting.heads import fit_expert, sample_weights, softmax_class_mask
from affectfusion.training.fitting.stacking import fit_stacker, synthetic_pairs
from affectfusion.training.recall import unweighted_average_recall


@dataclass(frozen=True)
class Networks:
    """The "face" and "voice" networks, and what each was trained on, both by name."""

    by_name: dict[str, Network] = field(default_factory=dict)
    provenance: dict[str, Provenance] = field(default_factory=dict)

    def unseen_mask(self, expert: Expert, clips: Sequence[Clip]) -> Array:
        """Mark the clips whose speakers the expert's network never saw; all, without a network."""
        trained_on = identities_trained_on(
            clips, [self.provenance[expert.network]] if expert.network else []
        )
        return np.array([clip.identity not in trained_on for clip in clips])


def fit_model(
    examples: Sequence[ClipFeatures],
    experts: Mapping[str, Expert],
    networks: Networks,
    config: Config,
    settings: ClassifierFittingSettings,
    *,
    personal: bool = True,
    progress: Progress = no_progress,
) -> Model:
    """Fit each expert's head on all clips, and the stacker on out-of-fold confidences.

    Parameters
    ----------
    examples
        The features of labelled clips.
    experts
        By name. One that has features for fewer than two classes, such as a face expert on audio
        files, is left out of the model.
    networks
        The networks that gave the features.
    config, settings
        The recipe, and the weights, priors and penalties of fitting.
    personal
        Whether to fit what profiles need too. Cross-validation does not need it.
    progress
        Is called after each expert, and after each inner fold of each expert.

    Returns
    -------
    Model
        It has no scales yet.

    Raises
    ------
    UsageError
        If no expert can be fitted, or the data does not suit the stacker.
    """
    labels = sort_labels({example.clip.label for example in examples})
    fitted_experts = {}
    for done, (name, expert) in enumerate(experts.items(), 1):
        if fitted := fit_expert(
            name, expert, examples, labels, config, settings, personal=personal
        ):
            fitted_experts[name] = fitted
        progress("Fitting the experts", done, len(experts))
    if not fitted_experts:
        raise UsageError("no expert found a face or speech in clips of two different classes.")
    experts = {name: fitted.expert for name, fitted in fitted_experts.items()}

    if config.stacker.kind == "branches":
        # Augmented copies have only voice features. Only this stacker can learn from them, since it
        # fits each branch separately, so here they count as ordinary segments.
        examples = [
            ClipFeatures(example.clip, example.segments + example.copies, [])
            for example in examples
        ]
    confidences = out_of_fold_confidences(
        examples, experts, networks, labels, config, settings, progress
    )
    segment_clips, shares = [], []
    for example in examples:
        segment_clips += [example.clip] * len(example.segments)
        shares += [segment.share for segment in example.segments]
    true_classes = np.array([labels.index(clip.label) for clip in segment_clips])
    modalities = [expert.modality for expert in experts.values()]
    if config.stacker.kind == "branches":
        stacker = fit_branch_stacker(
            confidences, segment_clips, modalities, labels, config, settings
        )
    else:
        stacker = _fit_flat_stacker(
            confidences,
            true_classes,
            segment_clips,
            np.array(shares),
            modalities,
            labels,
            config,
            settings,
        )

    network_names = sorted({expert.network for expert in experts.values() if expert.network})
    provenance = {f"networks.{name}": networks.provenance[name] for name in network_names}
    for name in experts:
        clips = [example.clip for example in examples if _has_features(example, name)]
        provenance[f"experts.{name}"] = training_provenance(clips)
    provenance["stacker"] = training_provenance(segment_clips)
    return Model(
        labels,
        fitted_experts,
        {name: networks.by_name[name] for name in network_names},
        stacker,
        provenance,
        config.model_dump(),
        metrics={"held_out_uar": _uar_by_expert(experts, confidences, true_classes)},
    )


def out_of_fold_confidences(
    examples: Sequence[ClipFeatures],
    experts: Mapping[str, Expert],
    networks: Networks,
    labels: list[str],
    config: Config,
    settings: ClassifierFittingSettings,
    progress: Progress = no_progress,
) -> Array:
    """Classify each segment with heads that never saw its speaker, by inner cross-validation.

    This is like scikit-learn's `cross_val_predict`, over `inner_folds`.

    Parameters
    ----------
    examples
        The features of labelled clips.
    experts
        By name.
    networks
        An expert gets no confidences for speakers on whom its network was trained.
    labels
        The model's labels.
    config, settings
        Give the inner folds, and how heads are fitted.
    progress
        Is called after each fold of each expert.

    Returns
    -------
    (segments, experts, labels) array
        For all examples' `segments` in order, with NaN for missing evidence.
    """
    clips = [example.clip for example in examples]
    first_rows = np.cumsum([0, *(len(example.segments) for example in examples)])
    confidences = np.full((first_rows[-1], len(experts), len(labels)), np.nan)
    folds = inner_folds(clips, config)
    for column, (name, expert) in enumerate(experts.items()):
        unseen = networks.unseen_mask(expert, clips)
        for done, fold in enumerate(folds, column * len(folds) + 1):
            test = [i for i in fold.test if unseen[i] and _has_features(examples[i], name)]
            training = [examples[index] for index in fold.train]
            fitted = fit_expert(name, expert, training, labels, config, settings) if test else None
            if fitted:
                for index in test:
                    for row, segment in enumerate(examples[index].segments, first_rows[index]):
                        confidences[row, column] = fitted.confidences(
                            segment.features.get(name), clips[index].columns, len(labels)
                        )
            progress("Fitting the stacker", done, len(folds) * len(experts))
    return confidences


def _fit_flat_stacker(
    confidences: Array,
    true_classes: Array,
    clips: Sequence[Clip],
    shares: Array,
    modalities: Sequence[str],
    labels: list[str],
    config: Config,
    settings: ClassifierFittingSettings,
) -> Stacker:
    """Fit a stacker over all experts at once, on the segments or on synthetic pairs of them."""
    if config.stacker.pairs:
        corpora = [clip.corpus for clip in clips]
        confidences, true_classes, class_mask = synthetic_pairs(
            confidences, true_classes, corpora, modalities, config.stacker.pairs, config.seed
        )
        weights = np.ones(len(true_classes))
    else:
        weights = sample_weights(clips, shares, settings.sample_weights, balance=config.balance)
        class_mask = softmax_class_mask(clips, labels)
    return fit_stacker(
        config.stacker.kind,
        confidences,
        true_classes,
        modalities,
        settings,
        weights=weights,
        class_mask=class_mask,
        seed=config.seed,
    )


def _has_features(example: ClipFeatures, expert_name: str) -> bool:
    return any(segment.features.get(expert_name) is not None for segment in example.segments)


def _uar_by_expert(
    experts: Mapping[str, Expert], confidences: Array, true_classes: Array
) -> dict[str, float]:
    """Measure each expert's UAR on the segments for which it has confidences."""
    uars = {}
    for column, (name, present) in enumerate(
        zip(experts, experts_present(confidences).T, strict=True)
    ):
        if present.any():
            correct = np.nanargmax(confidences[present, column], axis=1) == true_classes[present]
            uars[name] = round(unweighted_average_recall(correct, true_classes[present]), 4)
    return uars
