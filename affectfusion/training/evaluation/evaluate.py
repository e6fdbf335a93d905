"""Measuring a recipe by cross-validation, or a finished model on a corpus."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from affectfusion import __version__
from affectfusion.core.branches import Branch, stored_branches
from affectfusion.core.errors import MediaError, UsageError
from affectfusion.core.headers import key
from affectfusion.core.labels import in_order
from affectfusion.core.notices import counted
from affectfusion.core.progress import Progress, unreported
from affectfusion.core.settings import SettingsSource
from affectfusion.core.workers import Workers
from affectfusion.corpora import listed, read_corpora, tables_among
from affectfusion.corpora.clip import Clip
from affectfusion.corpora.ratings import rating_names
from affectfusion.model.folder import load_model, model_folder
from affectfusion.model.scales import Scale
from affectfusion.results.schema import SCALES
from affectfusion.scoring.settings import Settings
from affectfusion.training.data import selection
from affectfusion.training.data.cache import Cache
from affectfusion.training.data.features import extract
from affectfusion.training.data.folds import (
    Fold,
    familiar,
    namesakes,
    outer_folds,
    scheme,
    without_speakers,
)
from affectfusion.training.evaluation.concordance import rating_figures
from affectfusion.training.evaluation.metrics import FEWEST_SPEAKERS, figures
from affectfusion.training.evaluation.outcomes import Outcome, outcomes_of
from affectfusion.training.evaluation.report import evaluation_output, write_evaluation
from affectfusion.training.fitting.model import fit_model
from affectfusion.training.study import Study

FORMAT_VERSION = 1


@dataclass(frozen=True)
class _Run:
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
    progress: Progress = unreported,
) -> dict[str, Any]:
    """Cross-validate `config`, or test `model` (the shipped one if neither is given).

    `ratings` names columns of numbers to measure too; where the shipped model lacks one, the
    default config is cross-validated. `where` keeps only clips whose columns have those values.
    `settings` is a TOML file or a mapping, whose values override the model's or the defaults.
    Returns the metrics, and writes them with a report and predictions.csv into `output`.
    """
    if config and model:
        raise UsageError("give a config to cross-validate or a model to test, not both.")
    tables, names = listed(corpora), rating_names(ratings)
    if not (config or model or set(names) <= set(SCALES)):
        config = "default"
    clips = selection.where(read_corpora(tables, names), where or {})
    inputs = [*tables_among(tables), *(clip.path for clip in clips)]
    claim = (
        evaluation_output(Path(output), overwrite, inputs).claimed() if output else nullcontext()
    )
    with claim as claimed:
        workers = Workers(jobs, cluster)
        if config:
            run = _cross_validate(
                Study(clips, config, workers, progress, names, settings), progress
            )
        else:
            run = _test(model_folder(model), clips, names, settings, workers, progress)
        metrics = _metrics(run, clips, where or {}, cross_validated=bool(config))
        if claimed:
            write_evaluation(claimed, metrics, run.outcomes)
    return metrics


def _metrics(
    run: _Run, clips: Sequence[Clip], where: Mapping[str, str], *, cross_validated: bool
) -> dict[str, Any]:
    tested = [outcome.clip for outcome in run.outcomes]
    config = run.protocol["config"]
    mapping, seed = config.get("label_map", {}), config.get("seed", 0)
    labelled = [one for one in run.outcomes if one.clip.label in run.labels]
    branches = [branch.name for branch in run.branches]
    rated = dict.fromkeys(
        name for one in run.outcomes for name in one.ratings if name in one.clip.ratings
    )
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
            *_warnings(tested, run.contaminated, cross_validated=cross_validated),
        ],
        **(figures(labelled, run.labels, branches, run.experts, seed) if labelled else {}),
        "ratings": {
            name: rating_figures(name, run.outcomes, branches, run.experts, seed) for name in rated
        },
        "left_out": selection.left_out(clips, run.selected, mapping),
        "unreadable": run.unreadable,
        **run.protocol,
    }


def _cross_validate(study: Study, progress: Progress) -> _Run:
    config = study.config

    def folds_of(clips: Sequence[Clip]) -> list[Fold]:
        return outer_folds([replace(c, label="") for c in clips] if study.alone else clips, config)

    folds_of(study.clips)  # Explains unusable folds before the long work.
    clips, unreadable = study.readable()
    labels = [] if study.alone else in_order({clip.label for clip in selection.labelled(clips)})
    folds = folds_of(clips)
    outcomes: list[Outcome] = []
    contaminated: set[str] = set()
    for done, fold in enumerate(folds):
        if config.finetune or not done:
            networks = study.networks([clips[index] for index in fold.train])
            examples = study.examples(clips, networks)
        progress("Cross-validating", done, len(folds))
        training = [examples[index] for index in fold.train]
        model, labelled = None, [example for example in training if example.clip.label]
        if labels:
            model = fit_model(labelled, study.experts, networks, config, personal=False)
        scales = study.scales(training, networks, model.experts if model else study.experts)
        testing = [examples[index] for index in fold.test]
        outcomes += outcomes_of(model, testing, labels, fold.name, scales)
        used = set(model.experts if model else ()).union(*(own.heads for own in scales.values()))
        seen = [networks.seen[own] for name in used if (own := study.experts[name].network)]
        contaminated |= familiar([clips[index] for index in fold.test], seen)
    progress("Cross-validating", len(folds), len(folds))
    resolved = config.model_dump()
    resolved["experts"] = {name: vars(expert) for name, expert in study.experts.items()}
    resolved["folds"]["by"] = scheme(clips, config)
    protocol = {"model": None, "config": resolved, "stage_settings": study.settings.to_dict()}
    return _Run(
        outcomes,
        labels,
        study.branches,
        [*study.experts],
        study.clips,
        unreadable,
        contaminated,
        protocol,
    )


def _test(
    folder: Path,
    clips: Sequence[Clip],
    ratings: list[str],
    overrides: SettingsSource,
    workers: Workers,
    progress: Progress,
) -> _Run:
    model = load_model(folder, with_seen=True)
    settings = Settings.of_model(model).override(overrides)
    by_key = {key(name): scale for name, scale in model.scales.items()}
    for name in (name for name in ratings if key(name) not in by_key):
        raise UsageError(f'the model does not rate "{name}". To see if one could, give --config.')
    scales = {name: by_key[key(name)] for name in ratings}
    # A clip whose label the model lacks still counts for its ratings.
    mapping = model.config.get("label_map", {})
    selected = selection.relabelled(clips, mapping, [] if scales else model.labels)
    selected = [clip for clip in selected if clip.ratings or clip.label in model.labels]
    experts = {name: fitted.expert for name, fitted in model.experts.items()}
    cache = Cache(workers, settings, progress)
    examples, unreadable = extract(selected, experts, model.networks, cache)
    if not examples:
        raise MediaError("no clip could be read, such as {file}: {error}".format(**unreadable[0]))
    outcomes = outcomes_of(model, examples, model.labels, "", scales)
    classified = any(clip.label in model.labels for clip in selected)
    used = ("networks.", *(("experts.", "stacker") if classified else ()))
    used += tuple(f"ratings.{name}" for name in model.scales if key(name) in map(key, ratings))
    seen = [own for part, own in model.seen.items() if part.startswith(used)]
    contaminated = familiar([example.clip for example in examples], seen)
    protocol = {
        "model": model.identity,
        "config": model.config,
        "stage_settings": settings.to_dict(),
    }
    labels, warnings = model.labels if classified else [], [*_other_units(selected, scales)]
    strangers = [clip for clip in selected if clip.identity not in contaminated]
    if folder != model_folder(None) and (names := namesakes(strangers, seen)):
        warnings.append(
            f"The model learned from {counted(len(names), 'speaker')} of the same name as here, "
            f"such as {min(names)}. If they are the same people, the figures overstate how it does."
        )
    return _Run(
        outcomes,
        labels,
        model.branches,
        [*experts],
        selected,
        unreadable,
        contaminated,
        protocol,
        warnings,
    )


def _other_units(clips: Sequence[Clip], scales: Mapping[str, Scale]) -> Iterator[str]:
    for name, scale in scales.items():
        (low, high), values = scale.limits, [c.ratings[name] for c in clips if name in c.ratings]
        if values and max(low - min(values), max(values) - high) > (high - low) / 2:
            yield (
                f"Other units: the model rates {name} from {low:g} to {high:g}, and these ratings "
                f"run from {min(values):g} to {max(values):g}. Only Pearson's r means anything."
            )


def _warnings(tested: list[Clip], contaminated: set[str], *, cross_validated: bool) -> list[str]:
    warnings = []
    if contaminated:
        count = sum(clip.identity in contaminated for clip in tested)
        warnings.append(
            f"Contaminated: part of the model was trained on the speakers or files of {count} of "
            f"these {len(tested)} clips. The figures overstate how it does on new people."
        )
    if cross_validated and (warning := without_speakers(tested)):
        warnings.append(warning)
    if len({clip.identity for clip in tested}) < FEWEST_SPEAKERS:
        warnings.append(f"No intervals: they need {FEWEST_SPEAKERS} speakers or more.")
    return warnings
