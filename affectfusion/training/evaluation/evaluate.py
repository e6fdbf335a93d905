"""Measuring a recipe by cross-validation, or a finished model on a corpus."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from affectfusion import __version__
from affectfusion.core.errors import MediaError, UsageError
from affectfusion.core.labels import in_order
from affectfusion.core.progress import Progress, unreported
from affectfusion.core.workers import Workers
from affectfusion.corpora import listed, read_corpora
from affectfusion.corpora.clip import Clip
from affectfusion.model.folder import load_model, model_folder
from affectfusion.training.data import selection
from affectfusion.training.data.cache import Cache
from affectfusion.training.data.features import extract
from affectfusion.training.data.folds import familiar, outer_folds, scheme, without_speakers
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
    experts: list[str]
    selected: list[Clip]
    unreadable: list[dict[str, str]]
    contaminated: set[str]
    protocol: dict[str, Any]


def evaluate(
    corpora: str | Path | Iterable[str | Path],
    output: str | Path | None = None,
    *,
    config: str | Path | None = None,
    model: str | Path | None = None,
    where: Mapping[str, str] | None = None,
    overwrite: bool = False,
    jobs: int | None = 1,
    cluster: str | None = None,
    progress: Progress = unreported,
) -> dict[str, Any]:
    """Cross-validate `config`, or test `model` (the shipped one if neither is given).

    `where` keeps only clips whose columns have those values. Returns the metrics, and writes
    them with a report and predictions.csv into `output`.
    """
    if config and model:
        raise UsageError("give a config to cross-validate or a model to test, not both.")
    tables = listed(corpora)
    clips = selection.where(read_corpora(tables), where or {})
    inputs = [*map(Path, tables), *(clip.path for clip in clips)]
    claim = (
        evaluation_output(Path(output), overwrite, inputs).claimed() if output else nullcontext()
    )
    with claim as claimed:
        workers = Workers(jobs, cluster)
        if config:
            run = _cross_validate(Study(clips, config, workers, progress), progress)
        else:
            run = _test(model_folder(model), clips, workers, progress)
        metrics = _metrics(run, clips, where or {}, cross_validated=bool(config))
        if claimed:
            write_evaluation(claimed, metrics, run.outcomes)
    return metrics


def _metrics(
    run: _Run, clips: Sequence[Clip], where: Mapping[str, str], *, cross_validated: bool
) -> dict[str, Any]:
    tested = [outcome.clip for outcome in run.outcomes]
    mapping = run.protocol["config"].get("label_map", {})
    return {
        "format": "affectfusion-metrics",
        "version": FORMAT_VERSION,
        "affectfusion": __version__,
        "corpora": sorted({clip.corpus for clip in tested}),
        "where": dict(where),
        "labels": run.labels,
        "clips": len(tested),
        "speakers": len({clip.identity for clip in tested if clip.speaker}),
        "contaminated": bool(run.contaminated),
        "warnings": _warnings(tested, run.contaminated, cross_validated=cross_validated),
        **figures(run.outcomes, run.labels, run.experts, run.protocol["config"].get("seed", 0)),
        "left_out": selection.left_out(clips, run.selected, mapping),
        "unreadable": run.unreadable,
        **run.protocol,
    }


def _cross_validate(study: Study, progress: Progress) -> _Run:
    config = study.config
    outer_folds(study.clips, config)  # Explains unusable folds before the long work.
    clips, unreadable = study.readable()
    labels = in_order({clip.label for clip in clips})
    folds = outer_folds(clips, config)
    outcomes: list[Outcome] = []
    contaminated: set[str] = set()
    for done, fold in enumerate(folds):
        if config.finetune or not done:
            networks = study.networks([clips[index] for index in fold.train])
            examples = study.examples(clips, networks)
        progress("Cross-validating", done, len(folds))
        training = [examples[index] for index in fold.train]
        model = fit_model(training, study.experts, networks, config, personal=False)
        outcomes += outcomes_of(model, [examples[index] for index in fold.test], labels, fold.name)
        seen = [networks.seen[name] for name in model.networks]
        contaminated |= familiar([clips[index] for index in fold.test], seen)
    progress("Cross-validating", len(folds), len(folds))
    resolved = config.model_dump()
    resolved["experts"] = {name: vars(expert) for name, expert in study.experts.items()}
    resolved["folds"]["by"] = scheme(clips, config)
    protocol = {"model": None, "config": resolved}
    return _Run(outcomes, labels, [*study.experts], study.clips, unreadable, contaminated, protocol)


def _test(folder: Path, clips: Sequence[Clip], workers: Workers, progress: Progress) -> _Run:
    model = load_model(folder, with_seen=True)
    selected = selection.relabelled(clips, model.config.get("label_map", {}), model.labels)
    experts = {name: fitted.expert for name, fitted in model.experts.items()}
    examples, unreadable = extract(selected, experts, model.networks, Cache(workers, progress))
    if not examples:
        raise MediaError("no clip could be read, such as {file}: {error}".format(**unreadable[0]))
    outcomes = outcomes_of(model, examples, model.labels)
    contaminated = familiar([example.clip for example in examples], model.seen.values())
    protocol = {"model": model.identity, "config": model.config}
    return _Run(outcomes, model.labels, [*experts], selected, unreadable, contaminated, protocol)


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
