"""`train`: fitting a model on corpora, and saving it."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from affectfusion.core.errors import UsageError
from affectfusion.core.notices import notify
from affectfusion.core.progress import Progress, no_progress
from affectfusion.core.settings import SettingsSource, SettingValues
from affectfusion.core.shipped import WEIGHTS
from affectfusion.core.workers import Workers
from affectfusion.corpora import read_corpora
from affectfusion.corpora.ratings import parse_rating_names
from affectfusion.model.fitting_settings import ClassifierFittingSettings, ScaleFittingSettings
from affectfusion.model.folder import load_model, model_output, save_model
from affectfusion.model.model import Model
from affectfusion.training.data.folds import missing_speakers_warning, training_provenance
from affectfusion.training.experiment import Experiment
from affectfusion.training.fitting.model import fit_model
from affectfusion.training.fitting.scales import with_shipped_scales


@dataclass(frozen=True)
class TrainingResult:
    """The saved model, and the `file` and `error` of each clip that could not be read."""

    model: Model
    unreadable: list[dict[str, str]]


def train(
    corpora: str | Path | Iterable[str | Path],
    output: str | Path,
    *,
    config: str | Path = "default",
    ratings: str | Iterable[str] = (),
    settings: SettingsSource = None,
    overwrite: bool = False,
    jobs: int | None = 1,
    cluster: str | None = None,
    progress: Progress = no_progress,
) -> TrainingResult:
    """Fit a model on labelled or rated recordings, and save it.

    If it learns neither valence nor arousal, the model gets the shipped model's scales for them, in
    each branch whose feature extractors are the shipped ones.

    Parameters
    ----------
    corpora
        One or more, each a table or `kind=folder`.
    output
        The model's folder.
    config
        A shipped config's name, or a TOML file.
    ratings
        The numeric columns to learn as continuous scales. If the clips have no labels, the scales
        are added to a copy of the shipped model's classifier.
    settings
        A TOML file, or a mapping by section and key, whose values override the defaults. The model
        stores them all, and is scored under them.
    overwrite
        Whether to replace any model in `output`. Otherwise only one from the same clips, config
        and settings is replaced.
    jobs
        The number of worker processes, or None for one on each core.
    cluster
        The address of a Dask scheduler, whose workers then extract the features.
    progress
        Is called with a stage's name, the work done and the total.

    Returns
    -------
    TrainingResult
        The `model` as it was saved, and the `unreadable` clips, which were left out.

    Raises
    ------
    UsageError
        If the config is invalid or does not suit the clips, or `output` may not be replaced.
    """
    ratings = parse_rating_names(ratings)
    workers = Workers(jobs, cluster)
    experiment = Experiment(
        read_corpora(corpora, ratings), config, workers, progress, ratings, settings
    )
    model = _shipped_classifier(experiment) if experiment.ratings_only else None
    destination = model_output(Path(output), experiment.inputs_hash, overwrite=overwrite)
    with destination.claim() as claimed:
        if warning := missing_speakers_warning(experiment.clips):
            notify(warning)
        clips, unreadable = experiment.find_readable()
        experiment.check_learnable(clips)
        networks = experiment.fit_networks(clips)
        examples = experiment.extract_examples(clips, networks)
        if model is None:
            labelled = [example for example in examples if example.clip.label]
            model = fit_model(
                labelled,
                experiment.experts,
                networks,
                experiment.config,
                experiment.settings,
                progress=progress,
            )
        scales = experiment.fit_scales(examples, networks, model.experts)
        provenance = dict(model.provenance)
        for name in scales:
            rated = [clip for clip in clips if name in clip.ratings]
            provenance[f"ratings.{name}"] = training_provenance(rated)
        stage_settings = _settings_to_store(experiment)
        model = replace(model, scales=scales, provenance=provenance, stage_settings=stage_settings)
        save_model(with_shipped_scales(model), claimed)
    return TrainingResult(load_model(Path(output)), unreadable)


def _settings_to_store(experiment: Experiment) -> SettingValues:
    """Return the settings, with the defaults for the parts that are copied from the shipped model.

    Those parts were fitted with the defaults, whatever this experiment was given.
    """
    values = experiment.settings.to_dict()
    if experiment.ratings_only:
        values.update(ClassifierFittingSettings().to_dict())
    if not experiment.ratings:
        values["scale_fitting"] = asdict(ScaleFittingSettings())
    return values


def _shipped_classifier(experiment: Experiment) -> Model:
    """Load the shipped model without its scales, so that new ones can be added.

    The new scales will be applied to that model's features, so `UsageError` is raised if it lacks
    one of the config's experts or networks.
    """
    model = load_model(WEIGHTS, with_provenance=True)
    missing = [name for name in experiment.experts if name not in model.experts]
    for name, network in experiment.initial_networks.by_name.items():
        if network.signature != model.networks[name].signature:
            missing.append(f"{name} network")
    if missing:
        raise UsageError(
            f"ratings without labels are added to the default model, which lacks this config's "
            f"{' and '.join(missing)}. Add a `label` column, or use the default config."
        )
    provenance = {
        part: entry for part, entry in model.provenance.items() if not part.startswith("ratings.")
    }
    return replace(model, scales={}, provenance=provenance)
