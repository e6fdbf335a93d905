"""Scoring many files in parallel: in this process, in worker processes or on a cluster."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from affectfusion.core.errors import ModelError
from affectfusion.core.progress import Progress, no_progress
from affectfusion.core.workers import WorkerDied, Workers, raise_if_parent_stopped
from affectfusion.experts.base import Expert
from affectfusion.experts.registry import BUILT_IN, register
from affectfusion.media.paths import printable_path
from affectfusion.media.recording import as_medium
from affectfusion.model.folder import load_model
from affectfusion.model.lookup import model_folder
from affectfusion.model.model import Model
from affectfusion.personal.profile import Profile
from affectfusion.results.prediction import Prediction
from affectfusion.scoring.compressed_rows import CompressedRows
from affectfusion.scoring.options import Options
from affectfusion.scoring.recording import (
    INTERRUPTED,
    Interrupted,
    ScoredRecording,
    score_recording,
)
from affectfusion.scoring.settings import Settings
from affectfusion.scoring.side_inputs import SideInputs
from affectfusion.scoring.task import Task

# For progress, a picture or a file that states no duration counts as this many seconds.
_MIN_DURATION_S = 1.0


class _Job(NamedTuple):
    path: Path
    side_inputs: SideInputs


def score_files(
    files: Mapping[Path, SideInputs], task: Task, workers: Workers, progress: Progress = no_progress
) -> Iterator[tuple[Path, ScoredRecording]]:
    """Score recordings in parallel. One that fails gets an error row, and the rest go on.

    Parameters
    ----------
    files
        Each recording with its side inputs.
    task
        The model, options and profile.
    workers
        Where the files are scored. With two local cores or more for each file, a long video is
        itself spread over several.
    progress
        Is called with the seconds of recording that are done.

    Yields
    ------
    file : Path
        A key of `files`, in the order of finishing.
    scored : ScoredRecording
        Its rows. On Ctrl-C, the files under way on this machine are yielded with their rows so far
        (see `was_interrupted`) before `KeyboardInterrupt` is raised.

    Raises
    ------
    ModelError
        If the model cannot be run, or a worker has another one.
    """
    # A worker may have another working directory, so it gets absolute paths.
    files_by_path = {file.absolute(): file for file in files}
    durations_s = {
        path: max(as_medium(path).header_duration_s(), _MIN_DURATION_S) for path in files_by_path
    }
    total_s, done_s = sum(durations_s.values()), 0.0
    progress("Scoring", done_s, total_s)

    def report_position(time_s: float) -> None:
        progress("Scoring", min(done_s + time_s, total_s), total_s)

    spread = workers.count >= 2 * len(files) and not workers.cluster
    workers = replace(workers, jobs=min(workers.count, max(len(files), 1)))
    in_this_process = workers.jobs == 1 and not workers.cluster
    score: Callable[[_Job], ScoredRecording]
    if in_this_process:
        score = partial(_score_job, task, spread, report_position)
    else:
        score = _WorkerTask.from_task(task, spread)
    jobs = (_Job(path, files[file]) for path, file in files_by_path.items())
    for job, result in workers.map(score, jobs):
        scored = _error_result(str(result)) if isinstance(result, WorkerDied) else result
        done_s += durations_s[job.path]
        file = files_by_path[job.path]
        name = printable_path(file)
        rows = CompressedRows(replace(row, file=name) for row in scored.rows)
        yield file, scored._replace(rows=rows)
        progress("Scoring", done_s, total_s)
        if in_this_process and was_interrupted(scored):
            raise KeyboardInterrupt


def was_interrupted(scored: ScoredRecording) -> bool:
    """Return whether Ctrl-C ended a recording's scoring, by the error in its last row."""
    return scored.rows[-1].error == INTERRUPTED


def _score_job(
    task: Task, spread: bool, on_progress: Callable[[float], None], job: _Job
) -> ScoredRecording:
    """Score one file. Ctrl-C, and any exception but `ModelError`, becomes an error row."""
    try:
        return score_recording(
            as_medium(job.path), task, job.side_inputs, on_progress, spread=spread
        )
    except Interrupted as interruption:
        return ScoredRecording(CompressedRows(interruption.rows), {})
    except ModelError:
        raise
    except Exception as error:  # One faulty file must not end the batch.
        return _error_result(f"scoring failed: {error!r}")


def _error_result(message: str) -> ScoredRecording:
    """Make a result of one error row, whose file name `score_files` fills in."""
    return ScoredRecording(CompressedRows([Prediction("", error=message)]), {})


@dataclass(frozen=True)
class _WorkerTask:
    """A `Task` in the form that is pickled to a worker, which loads the model itself, once."""

    folder: Path | None
    identity: str
    custom_experts: Mapping[str, type[Expert]]
    options: Options
    profile: Profile | None
    settings: Settings
    spread: bool

    @classmethod
    def from_task(cls, task: Task, spread: bool) -> "_WorkerTask":
        """Replace the task's model by its folder, its identity and the user's expert classes."""
        custom_experts = {
            name: type(trained.expert)
            for name, trained in task.model.experts.items()
            if name not in BUILT_IN
        }
        identity = task.model.identity
        return cls(
            task.model_folder,
            identity,
            custom_experts,
            task.options,
            task.profile,
            task.settings,
            spread,
        )

    def __call__(self, job: _Job) -> ScoredRecording:
        for name, expert in self.custom_experts.items():
            register(name, expert)
        model = _load_model_once(self.folder, self.identity)
        task = Task(model, self.options, self.profile, settings=self.settings)
        return _score_job(task, self.spread, lambda time_s: raise_if_parent_stopped(), job)


@lru_cache(maxsize=2)
def _load_model_once(folder: Path | None, identity: str) -> Model:
    model = load_model(model_folder(folder))
    if model.identity != identity:
        raise ModelError("a worker has another model. Install the same affectfusion everywhere.")
    return model
