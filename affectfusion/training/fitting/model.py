"""From features to a model: heads, then a stacker on their held-out confidences."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.errors import UsageError
from affectfusion.core.labels import in_order
from affectfusion.core.networks import Network
from affectfusion.core.progress import Progress, unreported
from affectfusion.experts import Expert
from affectfusion.model.model import Model, Seen
from affectfusion.training.config import Config
from affectfusion.training.data.features import ClipFeatures
from affectfusion.training.data.folds import familiar, inner_folds, seen_in
from affectfusion.training.fitting.branch_stacking import fit_branches
from affectfusion.training.fitting.heads import class_weights, fit_expert
from affectfusion.training.fitting.stacking import fit_stacker, paired


@dataclass(frozen=True)
class Networks:
    """The "face" and "voice" networks, and what each has learned from."""

    by_name: dict[str, Network] = field(default_factory=dict)
    seen: dict[str, Seen] = field(default_factory=dict)


def fit_model(
    examples: Sequence[ClipFeatures],
    experts: Mapping[str, Expert],
    networks: Networks,
    config: Config,
    *,
    personal: bool = True,
    progress: Progress = unreported,
) -> Model:
    """An expert that finds nothing to learn from, as a face does in sound files, is left out."""
    labels = in_order({example.clip.label for example in examples})
    fitted_experts = {}
    for done, (name, expert) in enumerate(experts.items(), 1):
        if fitted := fit_expert(name, expert, examples, labels, config, personal=personal):
            fitted_experts[name] = fitted
        progress("Fitting the experts", done, len(experts))
    if not fitted_experts:
        raise UsageError("no expert found a face or speech in clips of two different classes.")
    experts = {name: fitted.expert for name, fitted in fitted_experts.items()}

    if config.stacker.kind == "branches":  # It never needs a copy's face.
        examples = [ClipFeatures(one.clip, one.segments + one.copies, []) for one in examples]
    confidences = held_out_confidences(examples, experts, networks, labels, config, progress)
    owners = [example.clip for example in examples for _ in example.segments]
    classes = np.array([labels.index(clip.label) for clip in owners])
    metrics = {"held_out_uar": _uar_of_each(experts, confidences, classes)}
    modalities = [expert.modality for expert in experts.values()]
    if config.stacker.kind == "branches":
        stacker = fit_branches(confidences, owners, modalities, labels, config)
    else:
        shares = np.array([segment.share for example in examples for segment in example.segments])
        shares, offered = class_weights(owners, shares, labels, balance=config.balance)
        if count := config.stacker.pairs:
            corpora = [clip.corpus for clip in owners]
            made = paired(confidences, classes, corpora, modalities, count, config.seed)
            confidences, classes, offered = made
            shares = np.ones(len(classes))
        stacker = fit_stacker(
            config.stacker.kind,
            confidences,
            classes,
            modalities,
            weights=shares,
            offered=offered,
            seed=config.seed,
        )

    used = sorted({expert.network for expert in experts.values() if expert.network})
    seen = {f"networks.{name}": networks.seen[name] for name in used}
    for name in experts:
        seen[f"experts.{name}"] = seen_in([one.clip for one in examples if _speaks(name, one)])
    seen["stacker"] = seen_in(owners)
    kept = {name: networks.by_name[name] for name in used}
    return Model(labels, fitted_experts, kept, stacker, seen, config.model_dump(), metrics)


def held_out_confidences(
    examples: Sequence[ClipFeatures],
    experts: Mapping[str, Expert],
    networks: Networks,
    labels: list[str],
    config: Config,
    progress: Progress = unreported,
) -> Array:
    """Shape (segments, experts, labels), each from a head that never saw that speaker.

    An expert stays silent on the people whom its network was trained on.
    """
    clips = [example.clip for example in examples]
    first = np.cumsum([0, *(len(example.segments) for example in examples)])
    confidences = np.full((first[-1], len(experts), len(labels)), np.nan)
    folds = inner_folds(clips, config)
    for column, (name, expert) in enumerate(experts.items()):
        known = familiar(clips, [networks.seen[expert.network]] if expert.network else [])
        for done, fold in enumerate(folds, column * len(folds) + 1):
            asked = [
                i
                for i in fold.test
                if clips[i].identity not in known and _speaks(name, examples[i])
            ]
            training = [examples[index] for index in fold.train]
            if asked and (fitted := fit_expert(name, expert, training, labels, config)):
                for index in asked:
                    for row, segment in enumerate(examples[index].segments, first[index]):
                        confidences[row, column] = fitted.confidences(
                            segment.features.get(name), clips[index].columns, len(labels)
                        )
            progress("Fitting the stacker", done, len(folds) * len(experts))
    return confidences


def _speaks(name: str, example: ClipFeatures) -> bool:
    return any(segment.features.get(name) is not None for segment in example.segments)


def _uar_of_each(
    experts: Mapping[str, Expert], confidences: Array, classes: Array
) -> dict[str, float]:
    figures = {}
    for column, name in enumerate(experts):
        spoke = np.isfinite(confidences[:, column]).any(axis=1)
        if spoke.any():
            hits = np.nanargmax(confidences[spoke, column], axis=1) == classes[spoke]
            recalls = [hits[classes[spoke] == label].mean() for label in np.unique(classes[spoke])]
            figures[name] = round(float(np.mean(recalls)), 4)
    return figures
