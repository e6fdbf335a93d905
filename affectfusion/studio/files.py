"""The queue of uploaded files, which are scored one after another in the background.

Results and corrections are kept between runs. An upload is erased when it is closed.
"""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, Literal

from affectfusion.core.atomic import report_write_errors
from affectfusion.core.errors import AffectFusionError, UsageError
from affectfusion.core.keys import hash_key
from affectfusion.core.seals import file_checksum
from affectfusion.results.correction_table import default_corrections_path
from affectfusion.results.outputs import sidecar_path
from affectfusion.results.reading import read
from affectfusion.results.timeline import Timeline
from affectfusion.review.playable import PlayableMedia, open_content
from affectfusion.review.session import Review, ReviewedRecording
from affectfusion.scoring.recognizer import Recognizer

_RESULTS_NAME = "results.csv"
# A folder is named by at most this many bytes of its file's name. File systems allow 255.
_MAX_NAME_BYTES = 200


@dataclass(eq=False)
class UploadedFile:
    """One file in the queue.

    Attributes
    ----------
    folder
        Where its results and corrections are kept. The folder's name identifies the file.
    upload
        The uploaded copy, which exists until the file is closed.
    state
        Its stage in the queue.
    progress
        The share that has been scored, from 0 to 1.
    error
        Why scoring failed or stopped short, or "".
    review
        Its review. For the results of an earlier run, this is None until it is first opened.
    cancelled
        Set when the file is closed, which stops its scoring.
    """

    folder: Path
    upload: Path
    state: Literal["waiting", "scoring", "scored", "failed"] = "waiting"
    progress: float = 0.0
    error: str = ""
    review: Review | None = None
    cancelled: threading.Event = field(default_factory=threading.Event)

    @property
    def results_path(self) -> Path:
        """The table of its results."""
        return self.folder / _RESULTS_NAME

    @property
    def has_results(self) -> bool:
        """Whether it is scored, and the user has not since deleted the table by hand."""
        return self.state == "scored" and self.results_path.exists()

    @cached_property
    def key(self) -> str:
        """A hash of its name and results, for its review's URL. A restart does not change it."""
        return hash_key(self.folder.name, file_checksum(self.results_path))[:12]

    def to_json(self) -> dict[str, Any]:
        """Return what the page shows of it."""
        return {
            "name": self.folder.name,
            "state": self.state,
            "progress": self.progress,
            "error": self.error,
            "key": self.key if self.state == "scored" else None,
            "open": self.upload.exists(),
        }


class UploadQueue:
    """Scores uploaded files on one background thread. Any thread may call it.

    Parameters
    ----------
    folder
        Where each file gets a subfolder for its results. At the start, those that have a
        `results.csv` are listed as scored.
    scratch
        A temporary folder, for the copies that a browser can play.
    """

    def __init__(self, folder: Path, scratch: Path) -> None:
        self._folder = folder
        self._scratch = scratch
        self._worker = ThreadPoolExecutor(1)
        self._lock = threading.RLock()
        tables = sorted(folder.glob(f"*/{_RESULTS_NAME}"), key=lambda path: path.stat().st_mtime)
        no_upload = scratch / "erased"  # This path never exists.
        self._files = {
            table.parent.name: UploadedFile(table.parent, no_upload, "scored") for table in tables
        }

    def to_json(self) -> list[dict[str, Any]]:
        """Return the page's list of files, the oldest first."""
        with self._lock:
            return [
                file.to_json()
                for file in self._files.values()
                if file.state != "scored" or file.has_results
            ]

    def add(self, upload: Path, name: str, recognizer: Recognizer) -> None:
        """Queue a file for scoring.

        Parameters
        ----------
        upload
            The uploaded copy, which the queue will erase.
        name
            The file's name in the browser. Any folders in it are dropped.
        recognizer
            What to score it with.
        """
        name = re.split(r"[/\\]", name)[-1].strip(". \0") or "upload"
        with self._lock, report_write_errors(self._folder):
            file = UploadedFile(self._choose_folder(name), upload)
            self._files[file.folder.name] = file
        self._worker.submit(self._score, file, name, recognizer)

    def find_review(self, key: str) -> Review | None:
        """Return the review of the scored file with this `UploadedFile.key`, if there is one."""
        with self._lock:
            for file in self._files.values():
                if file.has_results and file.key == key:
                    if not file.review:
                        file.review = self._open_review(file, read(file.results_path))
                    return file.review
            return None

    def close(self, name: str) -> None:
        """Erase a file's upload and playable copy. One that is not scored also leaves the queue."""
        with self._lock:
            file = self._files.get(name)
            if file is None:
                raise UsageError(f"{name} is not among the files any more.")
            file.cancelled.set()
            if file.review:
                file.review.recordings[0].media.close()
            if file.state == "scored":
                file.upload.unlink(missing_ok=True)
                return
            del self._files[name]
            with suppress(OSError):  # Windows cannot erase a file until its scoring has ended.
                file.upload.unlink()

    def delete(self, name: str) -> None:
        """Close a file, and delete its results and corrections, but nothing else."""
        with self._lock, report_write_errors(self._folder):
            self.close(name)
            if file := self._files.get(name):
                results = file.results_path
                for path in (default_corrections_path(results), sidecar_path(results), results):
                    path.unlink(missing_ok=True)
                with suppress(OSError):
                    file.folder.rmdir()
                del self._files[name]

    def end(self) -> None:
        """Close every file, and wait for the background thread."""
        for name in list(self._files):
            self.close(name)
        self._worker.shutdown()

    def _score(self, file: UploadedFile, name: str, recognizer: Recognizer) -> None:
        def raise_if_cancelled() -> None:
            if file.cancelled.is_set():
                raise UsageError("cancelled.")

        def on_progress(task: str, done: float, total: float) -> None:
            file.progress = done / (total or 1)
            raise_if_cancelled()

        try:
            file.state = "scoring"
            raise_if_cancelled()
            with open_content(file.upload, name) as content:
                timeline = recognizer.score(content, extras="aus", progress=on_progress)
            with self._lock:
                raise_if_cancelled()
                with report_write_errors(file.folder):
                    file.folder.mkdir(0o700)
                timeline.save(file.results_path)
                file.error = next((row.error for row in timeline if row.error), "")
                file.review = self._open_review(file, timeline)
                file.progress, file.state = 1.0, "scored"
        except Exception as error:  # The executor would swallow it, so the page shows any error.
            cause = str(error) if isinstance(error, AffectFusionError) else repr(error)
            with self._lock:
                file.error, file.state = cause.removeprefix(f"{name}: "), "failed"
                file.upload.unlink(missing_ok=True)

    def _open_review(self, file: UploadedFile, timeline: Timeline) -> Review:
        """Open a review. Its corrections record `folder/name`, not the upload's temporary path."""
        name = timeline[0].file
        media = PlayableMedia(file.upload, timeline, self._scratch, uploaded_as=name)
        recording = ReviewedRecording(name, file.folder / name, timeline, media)
        return Review(timeline, [recording], default_corrections_path(file.results_path))

    def _choose_folder(self, name: str) -> Path:
        """Name a file's folder, without characters that Windows forbids, numbered if taken."""
        self._folder.mkdir(0o700, parents=True, exist_ok=True)
        safe_name = re.sub(r'[<>:"|?*\0-\x1f]', "_", name)
        safe_name = safe_name.encode()[-_MAX_NAME_BYTES:].decode(errors="ignore")
        # Some file systems do not tell upper from lower case.
        queued_names = {queued.casefold() for queued in self._files}
        for number in count(1):
            folder = self._folder / (f"{safe_name} ({number})" if number > 1 else safe_name)
            if folder.name.casefold() not in queued_names and not folder.exists():
                break
        return folder
