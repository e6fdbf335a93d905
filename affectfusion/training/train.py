"""Training a model on corpora."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from affectfusion.core.errors import UsageError
from affectfusion.core.notices import notify
from affectfusion.core.progress import Progress, unreported
from affectfusion.core.settings import SettingsSource
from affectfusion.core.shipped import WEIGHTS
from affectfusion.core.workers import Workers
from affectfusion.corpora import read_corpora
from affectfusion.corpora.ratings import rating_names
from affectfusion.model.folder import load_model, model_output, save_model
from affectfusion.model.model import Model
from affectfusion.training.data.folds import seen_in, without_speakers
from affectfusion.training.fitting.model import fit_model
from affectfusion.training.fitting.scales import with_default_scales
from affectfusion.training.study import Study


@dataclass(frozen=True)
class Trained:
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
    progress: Progress = unreported,
) -> Trained:
    """Fit a model on `corpora`, each `kind=folder` or a table, and save it in `output`.

    `ratings` names columns of numbers to learn too. Where there are no labels, the model keeps the
    default one's. Without `overwrite`, it replaces only a model from the same clips, config and
    settings. `settings` is a TOML file, or a mapping by section and key, whose values override the
    defaults. The model stores them all, and is scored under them.
    """
    names = rating_names(ratings)
    workers = Workers(jobs, cluster)
    study = Study(read_corpora(corpora, names), config, workers, progress, names, settings)
    model = _default_model(study) if study.alone else None
    with model_output(Path(output), study.key, overwrite=overwrite).claimed() as claimed:
        if warning := without_speakers(study.clips):
            notify(warning)
        clips, unreadable = study.readable()
        study.check(clips)
        networks = study.networks(clips)
        examples = study.examples(clips, networks)
        labelled = [example for example in examples if example.clip.label]
        model = model or fit_model(
            labelled, study.experts, networks, study.config, progress=progress
        )
        scales = study.scales(examples, networks, model.experts)
        seen = {f"ratings.{n}": seen_in([c for c in clips if n in c.ratings]) for n in scales}
        model = replace(model, scales=scales, seen={**model.seen, **seen})
        model = replace(model, stage_settings=study.settings.to_dict())
        save_model(with_default_scales(model), claimed)
    return Trained(load_model(Path(output)), unreadable)


def _default_model(study: Study) -> Model:
    """Without its scales, for ratings to be added to. They must be read from its features."""
    model = load_model(WEIGHTS, with_seen=True)
    networks = study.start.by_name.items()
    others = [name for name in study.experts if name not in model.experts]
    others += [
        f"{n} network" for n, own in networks if own.signature != model.networks[n].signature
    ]
    if others:
        raise UsageError(
            f"ratings without labels are added to the default model, which lacks this config's "
            f"{' and '.join(others)}. Add a `label` column, or use the default config."
        )
    seen = {part: own for part, own in model.seen.items() if not part.startswith("ratings.")}
    return replace(model, scales={}, seen=seen)
