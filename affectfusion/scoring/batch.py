"""Scoring many files, side by side."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path

from affectfusion.errors import ModelError
from affectfusion.fusion.profile import Profile
from affectfusion.media.files import stated_duration_s
from affectfusion.media.paths import printable
from affectfusion.model import Model
from affectfusion.model_folder import load_model, model_folder
from affectfusion.parallel import WorkerDied, Workers
from affectfusion.prediction import Prediction
from affectfusion.progress import Progress, unreported
from affectfusion.scoring.options import Options
from affectfusion.scoring.recording import score_recording


@dataclass(frozen=True)
class Task:
    """All that a worker needs, with paths that hold on any machine sharing the file system."""

    folder: Path | None
    identity: str
    options: Options
    profile: Profile | None = None

    def __call__(
        self, path: Path, reached: Callable[[float], None] = lambda time_s: None
    ) -> list[Prediction]:
        model = _model(self.folder, self.identity)
        try:
            return score_recording(path, model, self.options, self.profile, reached)
        except ModelError:
            raise
        except Exception as error:  # One odd file must not end a night's batch.
            return [Prediction(printable(path), error=f"scoring failed: {error!r}")]


def score_files(
    files: Sequence[Path], task: Task, workers: Workers, progress: Progress = unreported
) -> Iterator[tuple[Path, list[Prediction]]]:
    """Each file with its rows, as they finish. Progress counts seconds of recording."""
    named = {file.absolute(): file for file in files}
    lengths = {path: max(stated_duration_s(path), 1.0) for path in named}
    total, done = sum(lengths.values()), 0.0
    progress("Scoring", done, total)
    workers = replace(workers, jobs=min(workers.jobs, len(files)))
    work: Callable[[Path], list[Prediction]] = task
    if workers.jobs == 1 and not workers.cluster:
        work = partial(
            task, reached=lambda time_s: progress("Scoring", min(done + time_s, total), total)
        )
    for path, rows in workers.map(work, named):
        if isinstance(rows, WorkerDied):
            rows = [Prediction("", error=str(rows))]
        done += lengths[path]
        progress("Scoring", done, total)
        yield named[path], [replace(row, file=printable(named[path])) for row in rows]


@lru_cache(maxsize=2)
def _model(folder: Path | None, identity: str) -> Model:
    model = load_model(model_folder(folder))
    if model.identity != identity:
        raise ModelError("a worker has another model. Install the same affectfusion everywhere.")
    return model
