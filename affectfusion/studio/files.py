"""Uploaded files: scored one after another, and kept as results with their corrections."""

import re
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, Literal

from affectfusion.core.atomic import writing_to
from affectfusion.core.errors import AffectFusionError, UsageError
from affectfusion.core.keys import key_of
from affectfusion.core.seals import digest
from affectfusion.results.corrections import table_beside
from affectfusion.results.reading import read
from affectfusion.results.timeline import Timeline
from affectfusion.review.source import Source, opened
from affectfusion.review.work import Item, Review
from affectfusion.scoring.recognizer import Recognizer

_RESULTS = "results.csv"


@dataclass(eq=False)
class Entry:
    """A file's `folder` holds its results, and its `upload` lasts until it is closed."""

    folder: Path
    upload: Path
    state: Literal["waiting", "scoring", "scored", "failed"] = "waiting"
    done: float = 0.0
    error: str = ""
    review: Review | None = None
    cancelled: threading.Event = field(default_factory=threading.Event)

    @cached_property
    def key(self) -> str:
        """Of scored results. Another file of the same name gets another."""
        return key_of(self.folder.name, digest(self.folder / _RESULTS))[:12]

    def about(self) -> dict[str, Any]:
        told = {
            "name": self.folder.name,
            "state": self.state,
            "done": self.done,
            "error": self.error,
        }
        return told | {"key": self.state == "scored" and self.key, "open": self.upload.exists()}


class Files:
    def __init__(self, folder: Path, scratch: Path) -> None:
        self._folder, self._scratch = folder, scratch
        self._worker, self._lock = ThreadPoolExecutor(1), threading.RLock()
        kept = sorted(folder.glob(f"*/{_RESULTS}"), key=lambda path: path.stat().st_mtime)
        self._entries = {p.parent.name: Entry(p.parent, scratch / "erased", "scored") for p in kept}
        for other in folder.glob("*"):  # Those that a killed run had not scored are empty.
            with suppress(OSError):
                other.rmdir()

    def about(self) -> list[dict[str, Any]]:
        with self._lock:
            there = (e for e in self._entries.values() if e.state != "scored" or _has_results(e))
            return [entry.about() for entry in there]

    def add(self, upload: Path, name: str, recognizer: Recognizer) -> None:
        name = re.split(r"[/\\]", name)[-1].strip(". \0") or "upload"
        with self._lock, writing_to(self._folder):
            entry = Entry(self._new_folder(name), upload)
            self._entries[entry.folder.name] = entry
        self._worker.submit(self._score, entry, name, recognizer)

    def review(self, key: str) -> Review | None:
        with self._lock:
            scored = (e for e in self._entries.values() if e.state == "scored" and _has_results(e))
            if (
                entry := next((one for one in scored if one.key == key), None)
            ) and not entry.review:
                entry.review = self._review_of(entry, read(entry.folder / _RESULTS))
            return entry.review if entry else None

    def close(self, name: str) -> None:
        """Erase the upload and any copy. What is not scored yet is cancelled."""
        with self._lock:
            if not (entry := self._entries.get(name)):
                raise UsageError(f"{name} is not among the files any more.")
            entry.cancelled.set()
            if entry.review:
                entry.review.items[0].source.close()
            if entry.state != "scored":
                del self._entries[name]
            if entry.state == "scored":
                entry.upload.unlink(missing_ok=True)
            elif entry.state != "failed":
                _discard(entry)

    def delete(self, name: str) -> None:
        """With its results and corrections."""
        with self._lock, writing_to(self._folder):
            self.close(name)
            if entry := self._entries.get(name):
                shutil.rmtree(entry.folder)
                del self._entries[name]

    def end(self) -> None:
        for name in list(self._entries):
            self.close(name)
        self._worker.shutdown()

    def _score(self, entry: Entry, name: str, recognizer: Recognizer) -> None:
        def progress(task: str, done: float, total: float) -> None:
            entry.done = done / (total or 1)
            if entry.cancelled.is_set():
                raise UsageError("cancelled.")

        try:
            entry.state = "scoring"
            progress("", 0, 1)
            with opened(entry.upload, name) as content:
                timeline = recognizer.score(content, extras="aus", progress=progress)
            with self._lock:
                progress("", 1, 1)
                timeline.save(entry.folder / _RESULTS)
                entry.error = next((row.error for row in timeline if row.error), "")
                entry.review, entry.state = self._review_of(entry, timeline), "scored"
        except Exception as error:  # Nobody else would see it.
            cause = str(error) if isinstance(error, AffectFusionError) else repr(error)
            with self._lock:
                entry.error, entry.state = cause.removeprefix(f"{name}: "), "failed"
                entry.upload.unlink(missing_ok=True)
                if not entry.cancelled.is_set():
                    _discard(entry)

    def _review_of(self, entry: Entry, timeline: Timeline) -> Review:
        """The corrections name the recording as if it lay beside them."""
        name = timeline[0].file
        source = Source(entry.upload, timeline, self._scratch, uploaded_as=name)
        item = Item(name, entry.folder / name, timeline, source)
        return Review(timeline, [item], table_beside(entry.folder / _RESULTS))

    def _new_folder(self, name: str) -> Path:
        self._folder.mkdir(0o700, parents=True, exist_ok=True)
        safe = re.sub(r'[<>:"|?*\0-\x1f]', "_", name).encode()[-200:].decode(errors="ignore")
        names = (f"{safe} ({number})" if number > 1 else safe for number in count(1))
        free = next(n for n in names if n not in self._entries and not (self._folder / n).exists())
        (self._folder / free).mkdir(0o700)
        return self._folder / free


def _has_results(entry: Entry) -> bool:
    """The user may have deleted them by hand."""
    return (entry.folder / _RESULTS).exists()


def _discard(entry: Entry) -> None:
    with suppress(OSError):  # Windows cannot erase a file that is being scored, until that ends.
        entry.folder.rmdir()
        entry.upload.unlink()
