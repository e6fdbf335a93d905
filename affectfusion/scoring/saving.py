"""A batch that writes its results as files finish, and continues after an interruption."""

import hashlib
import json
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from affectfusion import __version__
from affectfusion.core.atomic import write_text
from affectfusion.core.errors import UsageError
from affectfusion.core.keys import key_of
from affectfusion.core.progress import Progress, unreported
from affectfusion.core.workers import Workers
from affectfusion.media.paths import recordings_in
from affectfusion.results.formats import check_output, targets, write
from affectfusion.results.prediction import Prediction
from affectfusion.scoring import journal as journals
from affectfusion.scoring.batch import score_files
from affectfusion.scoring.task import Task

SIDECAR_VERSION = 1
# Rewriting a long table after every file would take longer than scoring it.
_SCORING_PER_WRITING = 20


def score_into(
    output: Path,
    files: Sequence[Path],
    task: Task,
    workers: Workers,
    progress: Progress = unreported,
) -> list[Prediction]:
    """Score `files` into `output`, in the order given. Returns the error rows."""
    options = task.options
    side_inputs = [path for path in (options.segments, options.audio, options.cues) if path]
    places = targets(output, files)
    for place in {output, *places.values()}:
        check_output(place, [*files, *side_inputs])
    about = _about(task)
    stamps = [_stamp(path) for side in side_inputs for path in [side, *recordings_in(side)]]
    keys = {
        file: key_of(journals.FORMAT_VERSION, about, stamps, file, _stamp(file)) for file in files
    }
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        journal = journals.Journal(output.with_name(f"{output.name}.partial"))
    except OSError as error:
        raise UsageError(f"{output} cannot be written: {error.strerror}.") from error
    # Failures stay out of the journal, so that a rerun tries them again.
    failed: dict[Path, list[Prediction]] = {}
    unsaved = {places[file] for file in files if keys[file] in journal}

    def finished() -> list[Path]:
        return [file for file in files if file in failed or keys[file] in journal]

    def save() -> None:
        if not unsaved:
            return
        done = finished()
        for place in unsaved:
            own = (file for file in done if places[file] == place)
            write(
                place, (row for f in own for row in failed.get(f) or journal[keys[f]]), task.columns
            )
        sidecar = {**about, "files": len(files), "finished": len(done), "failed": len(failed)}
        write_text(output.with_name(f"{output.name}.json"), json.dumps(sidecar, indent=1) + "\n")
        unsaved.clear()

    complete, next_save = False, 0.0
    try:
        waiting = [file for file in files if keys[file] not in journal]
        for file, rows in score_files(waiting, task, workers, progress):
            if rows[-1].error:
                failed[file] = rows
            else:
                journal[keys[file]] = rows
            unsaved.add(places[file])
            if (began := time.monotonic()) >= next_save:
                save()
                next_save = began + _SCORING_PER_WRITING * (time.monotonic() - began)
        complete = True
    finally:
        save()
        journal.close(discard=complete)
    return [rows[-1] for rows in failed.values()]


def _about(task: Task) -> dict[str, Any]:
    """What the sidecar records: all that decides the results, besides the recordings."""
    return {
        "format": "affectfusion-results",
        "version": SIDECAR_VERSION,
        "affectfusion": __version__,
        "model": task.model.identity,
        "model_folder": task.model_folder and str(task.model_folder),
        "profile": task.profile and hashlib.sha256(task.profile.to_bytes()).hexdigest()[:12],
        "settings": json.loads(json.dumps(vars(task.options), default=str)),
    }


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
