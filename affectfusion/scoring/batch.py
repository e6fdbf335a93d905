"""Scoring many files, side by side."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from affectfusion.core.errors import ModelError
from affectfusion.core.progress import Progress, unreported
from affectfusion.core.workers import WorkerDied, Workers, heed_parent
from affectfusion.experts.base import Expert
from affectfusion.experts.registry import BUILT_IN, register
from affectfusion.media.paths import printable
from affectfusion.media.recording import medium_of
from affectfusion.model.folder import load_model, model_folder
from affectfusion.model.model import Model
from affectfusion.personal.profile import Profile
from affectfusion.results.prediction import Prediction
from affectfusion.scoring.options import Options
from affectfusion.scoring.packed import Packed
from affectfusion.scoring.recording import INTERRUPTED, Interrupted, Scored, score_recording
from affectfusion.scoring.side_inputs import SideInputs
from affectfusion.scoring.task import Task


class _Job(NamedTuple):
    path: Path
    sides: SideInputs


def score_files(
    files: Mapping[Path, SideInputs], task: Task, workers: Workers, progress: Progress = unreported
) -> Iterator[tuple[Path, Scored]]:
    """Each file with its rows, as they finish. Progress counts seconds of recording."""
    named = {file.absolute(): file for file in files}
    lengths = {path: max(medium_of(path).stated_duration_s(), 1.0) for path in named}
    total, done = sum(lengths.values()), 0.0
    progress("Scoring", done, total)
    spread = workers.count >= 2 * len(files) and not workers.cluster
    workers = replace(workers, jobs=min(workers.count, max(len(files), 1)))
    work: Callable[[_Job], Scored] = _Errand.of(task, spread)
    if here := workers.jobs == 1 and not workers.cluster:
        work = partial(
            _rows, task, spread, lambda s: progress("Scoring", min(done + s, total), total)
        )
    jobs = (_Job(path, files[file]) for path, file in named.items())
    for (path, _), scored in workers.map(work, jobs):
        rows, about = _failed(str(scored)) if isinstance(scored, WorkerDied) else scored
        done += lengths[path]
        file = printable(named[path])
        yield named[path], Scored(Packed(replace(row, file=file) for row in rows), about)
        progress("Scoring", done, total)
        if rows[-1].error == INTERRUPTED and here:
            raise KeyboardInterrupt


def _rows(task: Task, spread: bool, reached: Callable[[float], None], job: _Job) -> Scored:
    try:
        return score_recording(medium_of(job.path), task, job.sides, reached, spread=spread)
    except Interrupted as stopped:
        return Scored(Packed(stopped.rows), {})
    except ModelError:
        raise
    except Exception as error:  # One odd file must not end a night's batch.
        return _failed(f"scoring failed: {error!r}")


def _failed(cause: str) -> Scored:
    return Scored(Packed([Prediction("", error=cause)]), {})


@dataclass(frozen=True)
class _Errand:
    """A task as it travels to a worker, which loads the model itself, once."""

    folder: Path | None
    identity: str
    own_experts: Mapping[str, type[Expert]]
    options: Options
    profile: Profile | None
    spread: bool

    @classmethod
    def of(cls, task: Task, spread: bool) -> "_Errand":
        experts = task.model.experts
        own = {name: type(one.expert) for name, one in experts.items() if name not in BUILT_IN}
        return cls(task.model_folder, task.model.identity, own, task.options, task.profile, spread)

    def __call__(self, job: _Job) -> Scored:
        for name, expert in self.own_experts.items():
            register(name, expert)
        task = Task(_model(self.folder, self.identity), self.options, self.profile)
        return _rows(task, self.spread, lambda time_s: heed_parent(), job)


@lru_cache(maxsize=2)
def _model(folder: Path | None, identity: str) -> Model:
    model = load_model(model_folder(folder))
    if model.identity != identity:
        raise ModelError("a worker has another model. Install the same affectfusion everywhere.")
    return model
