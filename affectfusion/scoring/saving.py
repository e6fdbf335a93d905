"""A batch that writes its results as files finish, and continues after an interruption."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from affectfusion import __version__
from affectfusion.core.atomic import InUse, create_like, writing_to
from affectfusion.core.keys import key_of
from affectfusion.core.notices import notify
from affectfusion.core.outputs import locked
from affectfusion.core.progress import Progress, unreported
from affectfusion.core.workers import Workers
from affectfusion.media.paths import printable, recordings_in
from affectfusion.resolver.recordings import Recordings
from affectfusion.results.anchoring import numbered_as_in_version_1
from affectfusion.results.corrections import table_beside, write_corrections
from affectfusion.results.formats import Destination, destination, read_sidecar
from affectfusion.results.guard import CorrectionsGuard
from affectfusion.results.prediction import Prediction
from affectfusion.results.reading import migrated_corrections
from affectfusion.scoring import journal as journals
from affectfusion.scoring.batch import score_files
from affectfusion.scoring.recording import INTERRUPTED, Scored
from affectfusion.scoring.side_inputs import SideInputs
from affectfusion.scoring.task import Task

# Rewriting a long table after every file would take longer than scoring it.
_SCORING_PER_WRITING = 20


def score_into(
    output: Path,
    files: Mapping[Path, SideInputs],
    task: Task,
    workers: Workers,
    progress: Progress = unreported,
    *,
    overwrite: bool = False,
) -> list[Prediction]:
    """Score `files` into `output`, in the order given. Returns the error rows."""
    options = task.options
    sides = [path for path in (options.segments, options.audio, options.cues) if path]
    sides += [path for side in sides for path in recordings_in(side)]
    shared = key_of(journals.FORMAT_VERSION, __version__, task.about, list(map(_stamp, sides)))
    keys = {file: key_of(shared, file, _stamp(file), files[file]) for file in files}
    with destination(output, files, "score", overwrite=overwrite, inputs=sides) as claimed:
        _anchor_corrections(output)
        guard = CorrectionsGuard(output, Recordings.of_paths(files), overwrite=overwrite)
        with writing_to(output):
            if not (path := output.with_name(f"{output.name}.partial")).exists():
                create_like(output, path)
            journal = journals.Journal(path)
        batch = _Batch(output, keys, task, claimed, journal)
        complete, next_save = False, 0.0
        try:
            for file in (file for file in files if keys[file] in journal):
                guard.check(printable(file), journal[keys[file]], task.columns.labels)
            waiting = {file: files[file] for file in batch.waiting()}
            for file, scored in score_files(waiting, task, workers, progress):
                with writing_to(path):
                    batch.add(file, scored)
                if not _interrupted(scored):
                    guard.check(printable(file), scored.rows, task.columns.labels)
                if (began := time.monotonic()) >= next_save:
                    with suppress(InUse):  # Someone is looking at the rows so far.
                        batch.save()
                    next_save = began + _SCORING_PER_WRITING * (time.monotonic() - began)
            batch.save()
            complete = True
        except InUse as error:
            raise InUse(f"{error} The same command then saves what is scored.") from error
        except KeyboardInterrupt:
            batch.save()
            notify("Interrupted. The same command continues from the files that were finished.")
            raise
        finally:
            journal.close(discard=complete)
            for place in batch.kept():
                notify(f"{place} is left as it was.")
    return [row for scored in batch.failed.values() for row in scored.rows if row.error]


def _anchor_corrections(results: Path) -> None:
    """Version 1 corrections mean people by their numbers in the results that are to be replaced,
    so they are migrated while those are still there."""
    table, about = table_beside(results), read_sidecar(results)
    if table.exists() and about and numbered_as_in_version_1(about):
        with locked(table):
            write_corrections(table, migrated_corrections(table))


class _Batch:
    """Earlier results give way only to ones that are complete, and not all errors."""

    def __init__(
        self,
        output: Path,
        keys: dict[Path, str],
        task: Task,
        claimed: Destination,
        journal: journals.Journal,
    ) -> None:
        self._keys, self._task, self._claimed, self._journal = keys, task, claimed, journal
        self._key = key_of(list(keys.values()))[:12]
        self._files: dict[Path, list[Path]] = defaultdict(list)
        for file, place in claimed.places.items():
            self._files[place].append(file)
        # Failures stay out of the journal, so that a rerun tries them again.
        self.failed: dict[Path, Scored] = {}
        self._unsaved = {claimed.places[file] for file in keys if self._finished(file)}
        continued = read_sidecar(output).get("unfinished") == self._key
        self._earlier = {place for place in self._files if place.exists() and not continued}

    def waiting(self) -> list[Path]:
        return [file for file in self._keys if not self._finished(file)]

    def kept(self) -> set[Path]:
        return self._earlier & self._unsaved

    def add(self, file: Path, scored: Scored) -> None:
        if any(row.error for row in scored.rows):
            self.failed[file] = scored
        else:
            self._journal.add(self._keys[file], *scored)
        self._unsaved.add(self._claimed.places[file])

    def save(self) -> None:
        ready = {p for p in self._unsaved if p not in self._earlier or self._worth_having(p)}
        if not ready:
            return
        finished = sum(map(self._finished, self._keys))
        about = {"files": len(self._keys), "finished": finished, "failed": len(self.failed)}
        rest = {} if finished == len(self._keys) or self._earlier else {"unfinished": self._key}
        rows = {place: self._rows(place) for place in ready}
        recordings = {printable(file): scored.about for file, scored in self.failed.items()}
        for file, key in self._keys.items():
            if key in self._journal:
                recordings[printable(file)] = self._journal.about(key)
        sidecar = {**self._task.about_with(recordings), **about, **rest}
        self._claimed.write(rows, self._task.columns, sidecar)
        self._unsaved -= ready

    def _finished(self, file: Path) -> bool:
        if file in self.failed:
            return not _interrupted(self.failed[file])
        return self._keys[file] in self._journal

    def _worth_having(self, place: Path) -> bool:
        finished = all(map(self._finished, self._files[place]))
        return finished and not all(row.error for row in self._rows(place))

    def _rows(self, place: Path) -> Iterator[Prediction]:
        for file in self._files[place]:
            if file in self.failed:
                yield from self.failed[file].rows
            elif self._finished(file):
                yield from self._journal[self._keys[file]]


def _interrupted(scored: Scored) -> bool:
    return any(row.error == INTERRUPTED for row in scored.rows)


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
