"""Scoring a batch into an output file, with checkpoints from which a rerun resumes."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from affectfusion import __version__
from affectfusion.core.atomic import FileInUse, create_like, report_write_errors
from affectfusion.core.keys import hash_key
from affectfusion.core.notices import notify
from affectfusion.core.outputs import output_lock
from affectfusion.core.progress import Progress, no_progress
from affectfusion.core.workers import Workers
from affectfusion.media.paths import list_recordings, printable_path
from affectfusion.resolver.recordings import RecordingIndex
from affectfusion.results.correction_anchors import numbered_as_in_version_1
from affectfusion.results.correction_guard import CorrectionsGuard
from affectfusion.results.correction_table import default_corrections_path, write_corrections
from affectfusion.results.outputs import Destination, claim_destination, read_sidecar
from affectfusion.results.prediction import Prediction
from affectfusion.results.reading import read_and_migrate_corrections
from affectfusion.scoring.batch import score_files, was_interrupted
from affectfusion.scoring.journal import FORMAT_VERSION, Journal
from affectfusion.scoring.recording import ScoredRecording
from affectfusion.scoring.side_inputs import SideInputs
from affectfusion.scoring.task import Task

# Rewriting a long table after every file would take longer than scoring it. So a save is due only
# after this many times the duration of the last one.
_SAVE_INTERVAL_FACTOR = 20


def score_into(
    output: Path,
    files: Mapping[Path, SideInputs],
    task: Task,
    workers: Workers,
    progress: Progress = no_progress,
    *,
    overwrite: bool = False,
) -> list[Prediction]:
    """Score `files` into `output`, which is rewritten as they finish.

    Finished files also go into a `Journal` called ``OUTPUT.partial``, from which the same call
    resumes after Ctrl-C or a kill. The journal is deleted when the batch is complete.

    Parameters
    ----------
    output
        Where the results go. Its suffix picks the format.
    files
        Each recording with its side inputs, in the order of the output's rows.
    task
        The model, options and profile.
    workers
        Where the files are scored.
    progress
        Is called with the seconds of recording that are done.
    overwrite
        Whether to replace an output that `score` did not write, that was edited since, or whose
        corrections would not fit the new rows.

    Returns
    -------
    list of Prediction
        The error rows.

    Raises
    ------
    UsageError
        If the output may not be replaced or cannot be written, or another run is writing it.
    """
    options = task.options
    side_files = [path for path in (options.segments, options.audio, options.cues) if path]
    for side_file in side_files.copy():
        side_files += list_recordings(side_file)
    task_key = hash_key(
        FORMAT_VERSION, __version__, task.sidecar, list(map(_size_and_mtime, side_files))
    )
    keys = {file: hash_key(task_key, file, _size_and_mtime(file), files[file]) for file in files}
    with claim_destination(
        output, files, "score", overwrite=overwrite, inputs=side_files
    ) as destination:
        _migrate_corrections(output)
        guard = CorrectionsGuard(output, RecordingIndex.from_paths(files), overwrite=overwrite)
        journal_path = output.with_name(f"{output.name}.partial")
        with report_write_errors(output):
            if not journal_path.exists():
                create_like(output, journal_path)
            journal = Journal(journal_path)
        batch = _Batch(output, keys, task, destination, journal)
        complete, next_save_s = False, 0.0
        try:
            for file, key in keys.items():
                if key in journal:
                    guard.check(printable_path(file), journal[key], task.columns.labels)
            pending = {file: files[file] for file in batch.pending_files()}
            for file, scored in score_files(pending, task, workers, progress):
                with report_write_errors(journal_path):
                    batch.add(file, scored)
                if not was_interrupted(scored):
                    guard.check(printable_path(file), scored.rows, task.columns.labels)
                now_s = time.monotonic()
                if now_s >= next_save_s:
                    with suppress(FileInUse):  # Someone has the rows so far open in a spreadsheet.
                        batch.save()
                    next_save_s = now_s + _SAVE_INTERVAL_FACTOR * (time.monotonic() - now_s)
            batch.save()
            complete = True
        except FileInUse as error:
            raise FileInUse(f"{error} The same command then saves what is scored.") from error
        except KeyboardInterrupt:
            batch.save()
            notify("Interrupted. The same command continues from the files that were finished.")
            raise
        finally:
            journal.close(discard=complete)
            for path in batch.preserved_outputs():
                notify(f"{path} is left as it was.")
    return batch.error_rows()


def _migrate_corrections(results: Path) -> None:
    """Migrate version 1 corrections, before the results that they refer to are replaced.

    Such corrections name people by their numbers in those results.
    """
    table, sidecar = default_corrections_path(results), read_sidecar(results)
    if table.exists() and sidecar and numbered_as_in_version_1(sidecar):
        with output_lock(table):
            write_corrections(table, read_and_migrate_corrections(table))


class _Batch:
    """Which recordings are finished, and which output files are due to be rewritten.

    A table is one output file, and an annotation format has one for each recording. An output
    from an earlier run is replaced only by results that are complete, and not all errors.
    """

    def __init__(
        self,
        output: Path,
        keys: dict[Path, str],
        task: Task,
        destination: Destination,
        journal: Journal,
    ) -> None:
        self._keys, self._task, self._destination, self._journal = keys, task, destination, journal
        self._batch_key = hash_key(list(keys.values()))[:12]
        self._files_by_output: dict[Path, list[Path]] = defaultdict(list)
        for file, path in destination.output_paths.items():
            self._files_by_output[path].append(file)
        # Recordings with any error row stay out of the journal, so that a rerun tries them again.
        self._failed: dict[Path, ScoredRecording] = {}
        self._unsaved_outputs = {
            destination.output_paths[file] for file in keys if self._is_finished(file)
        }
        # An output whose sidecar has this batch's key under "unfinished" is from an interrupted run
        # of the same batch, and so may be replaced at any time.
        resumed = read_sidecar(output).get("unfinished") == self._batch_key
        self._earlier_outputs = {
            path for path in self._files_by_output if path.exists() and not resumed
        }

    def pending_files(self) -> list[Path]:
        """Return the recordings that are still to be scored."""
        return [file for file in self._keys if not self._is_finished(file)]

    def preserved_outputs(self) -> set[Path]:
        """Return the earlier outputs that have new rows, but were not replaced by them."""
        return self._earlier_outputs & self._unsaved_outputs

    def error_rows(self) -> list[Prediction]:
        """Return the rows with an error, of all recordings."""
        errors: list[Prediction] = []
        for scored in self._failed.values():
            errors += (row for row in scored.rows if row.error)
        return errors

    def add(self, file: Path, scored: ScoredRecording) -> None:
        """Record a recording's result, for the next `save`."""
        if any(row.error for row in scored.rows):
            self._failed[file] = scored
        else:
            self._journal.add(self._keys[file], scored.rows, scored.sidecar_entry)
        self._unsaved_outputs.add(self._destination.output_paths[file])

    def save(self) -> None:
        """Rewrite the sidecar and each output that has new rows and may be replaced."""
        outputs = set(filter(self._may_replace, self._unsaved_outputs))
        if outputs:
            rows = {path: self._rows(path) for path in outputs}
            self._destination.write(rows, self._task.columns, self._sidecar())
            self._unsaved_outputs -= outputs

    def _sidecar(self) -> dict[str, Any]:
        recordings = {
            printable_path(file): scored.sidecar_entry for file, scored in self._failed.items()
        }
        for file, key in self._keys.items():
            if key in self._journal:
                recordings[printable_path(file)] = self._journal.sidecar_entry(key)
        finished_count = sum(map(self._is_finished, self._keys))
        sidecar = {
            **self._task.sidecar_with(recordings),
            "files": len(self._keys),
            "finished": finished_count,
            "failed": len(self._failed),
        }
        if finished_count < len(self._keys) and not self._earlier_outputs:
            sidecar["unfinished"] = self._batch_key
        return sidecar

    def _is_finished(self, file: Path) -> bool:
        if file in self._failed:
            return not was_interrupted(self._failed[file])
        return self._keys[file] in self._journal

    def _may_replace(self, output: Path) -> bool:
        if output not in self._earlier_outputs:
            return True
        finished = all(map(self._is_finished, self._files_by_output[output]))
        return finished and not all(row.error for row in self._rows(output))

    def _rows(self, output: Path) -> Iterator[Prediction]:
        for file in self._files_by_output[output]:
            if file in self._failed:
                yield from self._failed[file].rows
            elif self._is_finished(file):
                yield from self._journal[self._keys[file]]


def _size_and_mtime(path: Path) -> tuple[int, int] | None:
    """Return a file's size and modification time, or None if it cannot be found."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
