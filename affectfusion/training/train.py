"""Training a model on corpora."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from affectfusion.core.notices import notify
from affectfusion.core.progress import Progress, unreported
from affectfusion.core.workers import Workers
from affectfusion.corpora import read_corpora
from affectfusion.model.folder import load_model, model_output, save_model
from affectfusion.model.model import Model
from affectfusion.training.data.folds import check_classes, without_speakers
from affectfusion.training.fitting.model import fit_model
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
    overwrite: bool = False,
    jobs: int | None = 1,
    cluster: str | None = None,
    progress: Progress = unreported,
) -> Trained:
    """Fit a model on `corpora`, each `kind=folder` or a table, and save it in `output`.

    Without `overwrite`, it replaces only a model from the same clips, labels and config.
    """
    study = Study(read_corpora(corpora), config, Workers(jobs, cluster), progress)
    with model_output(Path(output), study.key, overwrite=overwrite).claimed() as claimed:
        if warning := without_speakers(study.clips):
            notify(warning)
        clips, unreadable = study.readable()
        check_classes(clips)
        networks = study.networks(clips)
        examples = study.examples(clips, networks)
        model = fit_model(examples, study.experts, networks, study.config, progress=progress)
        save_model(model, claimed)
    return Trained(load_model(Path(output)), unreadable)
