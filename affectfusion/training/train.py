"""Training a model on corpora."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from affectfusion.core.progress import Progress, unreported
from affectfusion.core.workers import Workers
from affectfusion.corpora import read_corpora
from affectfusion.model.folder import check_destination, load_model, save_model
from affectfusion.model.model import Model
from affectfusion.training.data.folds import check_classes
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
    jobs: int | None = 1,
    cluster: str | None = None,
    progress: Progress = unreported,
) -> Trained:
    """Fit a model on `corpora`, each `kind=folder` or a table, and save it in `output`."""
    study = Study(read_corpora(corpora), config, Workers(jobs, cluster), progress)
    check_destination(Path(output))
    clips, unreadable = study.readable()
    check_classes(clips)
    networks = study.networks(clips)
    examples = study.examples(clips, networks)
    model = fit_model(examples, study.experts, networks, study.config, progress=progress)
    save_model(model, Path(output))
    return Trained(load_model(Path(output)), unreadable)
