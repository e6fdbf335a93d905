"""`evaluate`: nested cross-validation of a config by speaker, or a test of a finished model."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from affectfusion import __version__
from affectfusion.core.branches import Branch, stored_branches
from affectfusion.core.errors import UsageError
from affectfusion.core.headers import normalise_heading
from affectfusion.core.labels import sort_labels
from affectfusion.core.notices import format_count
from affectfusion.core.progress import Progress, no_progress
from affectfusion.core.settings import SettingsSource
from affectfusion.core.workers import Workers
from affectfusion.corpora import corpus_arguments, read_corpora, table_paths
from affectfusion.corpora.clip import Clip
from affectfusion.corpora.ratings import parse_rating_names
from affectfusion.model.folder import load_model
from affectfusion.model.lookup import LARGE, model_folder, model_name
from affectfusion.model.model import Model, Provenance
from affectfusion.model.scales import Scale
from affectfusion.results.schema import SCALES
from affectfusion.scoring.settings import Settings
from affectfusion.training.data import selection
from affectfusion.training.data.cache import Cache
from affectfusion.training.data.features import extract_features
from affectfusion.training.data.folds import (
    Fold,
    fold_scheme,
    identities_trained_on,
    missing_speakers_warning,
    outer_folds,
    speaker_names_trained_on,
)
from affectfusion.training.evaluation.bootstrap import MIN_SPEAKERS
from affectfusion.training.evaluation.concordance import rating_metrics
from affectfusion.training.evaluation.metrics import classification_metrics
from affectfusion.training.evaluation.outcomes import Outcome, predict_clips
from affectfusion.training.evaluation.report import evaluation_output, write_evaluation
from affectfusion.training.experiment import Experiment
from affectfusion.training.fitting.model import fit_model

# The version of the format of metrics.json.
FORMAT_VERSION = 1


@dataclass(frozen=True)
class _Run:
    """The predictions of a cross-validation or a test, and how they were made.

    Attributes
    ----------
    outcomes
        The predictions for each tested clip.
    labels
        The classes. It is empty if only ratings were evaluated.
    branches, experts
        The branches and the experts' names to measure, besides the fused prediction.
    selected
        The clips that the config or model can use, including any that proved unreadable.
    unreadable
        The `file` and `error` of each unreadable clip.
    contaminated
        The `Clip.identity` of each test speaker or file that some part of the model was trained on.
    protocol
        The "model", "config" and "stage_settings" entries of metrics.json.
    warnings
        Warnings for metrics.json, besides those that `_validity_warnings` gives for every run.
    """

    outcomes: list[Outcome]
    labels: list[str]
    branches: Sequence[Branch]
    experts: list[str]
    selected: list[Clip]
    unreadable: list[dict[str, str]]
    contaminated: set[str]
    protocol: dict[str, Any]
    warnings: Sequence[str] = ()


def evaluate(
    corpora: str | Path | Iterable[str | Path],
    output: str | Path | None = None,
    *,
    config: str | Path | None = None,
    model: str | Path | None = None,
    ratings: str | Iterable[str] = (),
    where: Mapping[str, str] | None = None,
    settings: SettingsSource = None,
    overwrite: bool = False,
    jobs: int | None = 1,
    cluster: str | None = None,
    progress: Progress = no_progress,
) -> dict[str, Any]:
    """Cross-validate a config, or test a finished model.

    Parameters
    ----------
    corpora
        One or more, each a table or `kind=folder`.
    output
        The folder for metrics.json, report.html and predictions.csv. Without it, none is written.
    config
        The name or TOML file of a config to cross-validate, with speaker-independent folds.
    model
        The folder of a model to test. If neither is given, the shipped model is tested; but if it
        lacks one of the `ratings`, the default config is cross-validated.
    ratings
        The numeric columns to evaluate as continuous scales.
    where
        Only clips whose columns have these values are used.
    settings
        A TOML file, or a mapping by section and key, which overrides the model's or the defaults.
        A finished model keeps the settings that it was fitted with.
    overwrite
        Whether to replace files in `output` that `evaluate` did not write, or that have changed.
    jobs
        The number of worker processes, or None for one on each core.
    cluster
        The address of a Dask scheduler, whose workers then extract the features.
    progress
        Is called with a stage's name, the work done and the total.

    Returns
    -------
    dict
        The content of metrics.json, which docs/training.md describes.

    Raises
    ------
    UsageError
        If both `config` and `model` are given, or if the clips do not suit them.
    """
    if config and model:
        raise UsageError("give a config to cross-validate or a model to test, not both.")
    tables, ratings = corpus_arguments(corpora), parse_rating_names(ratings)
    if not (config or model or set(ratings) <= set(SCALES)):
        config = "default"
    clips = selection.filter_by_columns(read_corpora(tables, ratings), where or {})
    inputs = [*table_paths(tables), *(clip.path for clip in clips)]
    claim = evaluation_output(Path(output), overwrite, inputs).claim() if output else nullcontext()
    with claim as claimed:
        workers = Workers(jobs, cluster)
        if config:
            experiment = Experiment(clips, config, workers, progress, ratings, settings)
            run = _cross_validate(experiment, progress)
        else:
            run = _test_model(model_folder(model), clips, ratings, settings, workers, progress)
        metrics = _metrics_document(run, clips, where or {}, cross_validated=bool(config))
        if claimed:
            write_evaluation(claimed, metrics, run.outcomes)
    return metrics


def _metrics_document(
    run: _Run, clips: Sequence[Clip], where: Mapping[str, str], *, cross_validated: bool
) -> dict[str, Any]:
    """Build the content of metrics.json. `clips` are all that matched `where`, even if unused."""
    tested = [outcome.clip for outcome in run.outcomes]
    config = run.protocol["config"]
    label_map, seed = config.get("label_map", {}), config.get("seed", 0)
    branches = [branch.name for branch in run.branches]
    labelled = [outcome for outcome in run.outcomes if outcome.clip.label in run.labels]
    class_metrics = {}
    if labelled:
        class_metrics = classification_metrics(labelled, run.labels, branches, run.experts, seed)
    ratings = {}
    for outcome in run.outcomes:
        for name in outcome.ratings:
            if name in outcome.clip.ratings and name not in ratings:
                ratings[name] = rating_metrics(name, run.outcomes, branches, run.experts, seed)
    return {
        "format": "affectfusion-metrics",
        "version": FORMAT_VERSION,
        "affectfusion": __version__,
        "corpora": sorted({clip.corpus for clip in tested}),
        "where": dict(where),
        "labels": run.labels,
        **stored_branches(run.branches),
        "clips": len(tested),
        "speakers": len({clip.identity for clip in tested if clip.speaker}),
        "contaminated": bool(run.contaminated),
        "warnings": [
            *run.warnings,
            *_validity_warnings(tested, run.contaminated, cross_validated=cross_validated),
        ],
        **class_metrics,
        "ratings": ratings,
        "left_out": selection.count_dropped(clips, run.selected, label_map),
        "unreadable": run.unreadable,
        **run.protocol,
    }


def _cross_validate(experiment: Experiment, progress: Progress) -> _Run:
    """Fit a whole model on each outer fold's training clips, and predict its test clips."""
    config = experiment.config

    def split(clips: Sequence[Clip]) -> list[Fold]:
        if experiment.ratings_only:
            # The labels are not learned, so they must not constrain the folds.
            clips = [replace(clip, label="") for clip in clips]
        return outer_folds(clips, config)

    split(experiment.clips)  # This refuses unusable folds before the long work.
    clips, unreadable = experiment.find_readable()
    labels = []
    if not experiment.ratings_only:
        labels = sort_labels({clip.label for clip in selection.keep_labelled(clips)})
    folds = split(clips)
    outcomes: list[Outcome] = []
    contaminated: set[str] = set()
    for done, fold in enumerate(folds):
        # Without fine-tuning, the first fold's networks and features serve for all folds.
        if config.finetune or done == 0:
            networks = experiment.fit_networks([clips[index] for index in fold.train])
            examples = experiment.extract_examples(clips, networks)
        progress("Cross-validating", done, len(folds))
        training = [examples[index] for index in fold.train]
        model = None
        if labels:
            labelled = [example for example in training if example.clip.label]
            model = fit_model(
                labelled, experiment.experts, networks, config, experiment.settings, personal=False
            )
        scales = experiment.fit_scales(
            training, networks, model.experts if model else experiment.experts
        )
        testing = [examples[index] for index in fold.test]
        outcomes += predict_clips(model, testing, labels, fold.name, scales)

        # Heads never see a fold's test clips, but a pretrained network may have.
        used_experts = set(model.experts if model else ())
        used_experts.update(*(scale.heads for scale in scales.values()))
        used_networks = {experiment.experts[name].network for name in used_experts}
        provenance = [networks.provenance[name] for name in used_networks if name]
        contaminated |= identities_trained_on([clips[index] for index in fold.test], provenance)
    progress("Cross-validating", len(folds), len(folds))

    resolved_config = config.model_dump()
    resolved_config["experts"] = {name: vars(expert) for name, expert in experiment.experts.items()}
    resolved_config["folds"]["by"] = fold_scheme(clips, config)
    return _Run(
        outcomes,
        labels,
        experiment.branches,
        list(experiment.experts),
        experiment.clips,
        unreadable,
        contaminated,
        protocol={
            "model": None,
            "config": resolved_config,
            "stage_settings": experiment.settings.to_dict(),
        },
    )


def _test_model(
    folder: Path,
    clips: Sequence[Clip],
    ratings: list[str],
    overrides: SettingsSource,
    workers: Workers,
    progress: Progress,
) -> _Run:
    """Predict the clips with a stored model, and check them against what it was trained on."""
    model = load_model(folder, with_provenance=True)
    settings = Settings.of_model(model).override_for_scoring(overrides)
    # Ratings are matched as a table's headings are, so "heat" finds the model's "Heat".
    scales_by_key = {normalise_heading(name): scale for name, scale in model.scales.items()}
    scales = {}
    for name in ratings:
        if normalise_heading(name) not in scales_by_key:
            raise UsageError(
                f'the model does not rate "{name}". To see if one could, give --config.'
            )
        scales[name] = scales_by_key[normalise_heading(name)]
    # A clip whose label the model lacks still counts for its ratings.
    label_map = model.config.get("label_map", {})
    selected = selection.relabel(clips, label_map, [] if scales else model.labels)
    selected = [clip for clip in selected if clip.ratings or clip.label in model.labels]
    experts = {name: fitted.expert for name, fitted in model.experts.items()}
    cache = Cache(workers, settings, progress)
    examples, unreadable = extract_features(selected, experts, model.networks, cache)
    outcomes = predict_clips(model, examples, model.labels, "", scales)

    has_labels = any(clip.label in model.labels for clip in selected)
    provenance = _provenance_in_use(model, ratings, classifies=has_labels)
    contaminated = identities_trained_on([example.clip for example in examples], provenance)
    warnings = list(_unit_warnings(selected, scales))
    uncontaminated = [clip for clip in selected if clip.identity not in contaminated]
    is_users_model = folder != model_folder(None) and model_name(folder) != LARGE
    if is_users_model and (names := speaker_names_trained_on(uncontaminated, provenance)):
        warnings.append(
            f"The model learned from {format_count(len(names), 'speaker')} of the same name as "
            f"here, such as {min(names)}. If they are the same people, the figures overstate how "
            "it does."
        )
    return _Run(
        outcomes,
        model.labels if has_labels else [],
        model.branches,
        list(experts),
        selected,
        unreadable,
        contaminated,
        protocol={
            "model": model.identity,
            "config": model.config,
            "stage_settings": settings.to_dict(),
        },
        warnings=warnings,
    )


def _provenance_in_use(model: Model, ratings: list[str], *, classifies: bool) -> list[Provenance]:
    """List the training data of the networks, the `ratings`, and any heads and stacker in use."""
    rating_keys = {normalise_heading(name) for name in ratings}
    prefixes = ["networks."]
    if classifies:
        prefixes += ["experts.", "stacker"]
    scales = {f"ratings.{name}" for name in model.scales if normalise_heading(name) in rating_keys}
    return [
        provenance
        for part, provenance in model.provenance.items()
        if part.startswith(tuple(prefixes)) or part in scales
    ]


def _unit_warnings(clips: Sequence[Clip], scales: Mapping[str, Scale]) -> Iterator[str]:
    """Warn of true ratings that lie outside a scale's limits by more than half of its range."""
    for name, scale in scales.items():
        low, high = scale.limits
        values = [clip.ratings[name] for clip in clips if name in clip.ratings]
        if values and max(low - min(values), max(values) - high) > (high - low) / 2:
            yield (
                f"Other units: the model rates {name} from {low:g} to {high:g}, and these ratings "
                f"run from {min(values):g} to {max(values):g}. Only Pearson's r means anything."
            )


def _validity_warnings(
    tested: list[Clip], contaminated: set[str], *, cross_validated: bool
) -> list[str]:
    """Warn of leakage, of clips without speakers, and of too few speakers for intervals."""
    warnings = []
    if contaminated:
        count = sum(clip.identity in contaminated for clip in tested)
        warnings.append(
            f"Contaminated: part of the model was trained on the speakers or files of {count} of "
            f"these {len(tested)} clips. The figures overstate how it does on new people."
        )
    if cross_validated and (warning := missing_speakers_warning(tested)):
        warnings.append(warning)
    if len({clip.identity for clip in tested}) < MIN_SPEAKERS:
        warnings.append(f"No intervals: they need {MIN_SPEAKERS} speakers or more.")
    return warnings
