"""Live rows on disk, as they come: a table for each time that a page connects."""

import threading
from collections import deque
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from itertools import count
from pathlib import Path

from affectfusion.core.atomic import writing_to
from affectfusion.core.errors import UsageError
from affectfusion.results.columns import Columns
from affectfusion.results.corrections import (
    Anchor,
    Correction,
    table_beside,
    times_of,
    write_corrections,
)
from affectfusion.results.prediction import Prediction
from affectfusion.results.tables import text_file, write_csv

_RECENT_ROWS = 200


@dataclass(eq=False)
class Mark:
    """A stretch that was corrected, and the rows that it has turned out to be."""

    person: str
    start_s: float
    end_s: float
    label: str
    rows: list[Prediction] = field(default_factory=list)

    def covers(self, row: Prediction) -> bool:
        """Whether it shares most of the shorter of the two."""
        person, (start_s, end_s) = row.person, row.span
        shared_s = min(end_s, self.end_s) - max(start_s, self.start_s)
        return person == self.person and 2 * shared_s > min(
            end_s - start_s, self.end_s - self.start_s
        )


class Log:
    """Its file is made with its first row. What it fails to write is its `problem`, and is written
    with the next row if it can be."""

    def __init__(self, folder: Path, columns: Columns) -> None:
        self.path: Path | None = None
        self.problem = ""
        self._folder, self._columns, self._lock = folder, columns, threading.Lock()
        self._recent: deque[Prediction] = deque(maxlen=_RECENT_ROWS)
        self._waiting: list[Prediction] = []
        self._marks: list[Mark] = []
        self._marked = False

    def append(self, row: Prediction, now_s: float) -> None:
        """`now_s` is the present on the rows' clock."""
        began = datetime.now().astimezone() - timedelta(seconds=now_s - row.span[0])
        row = replace(row, details={**row.details, "clock": began.isoformat("T", "milliseconds")})
        with self._lock:
            self._recent.append(row)
            self._waiting.append(row)
            for mark in (mark for mark in self._marks if mark.covers(row)):
                mark.rows.append(row)
                self._marked = True
            self._write()

    def mark(self, mark: Mark) -> None:
        """Its row may still be open."""
        with self._lock:
            mark.rows += (row for row in self._recent if mark.covers(row))
            self._marks.append(mark)
            self._marked = True
            self._write()

    def unmark(self, mark: Mark) -> None:
        with self._lock:
            self._marks.remove(mark)
            self._marked = bool(self.path and self.path.exists())
            self._write()

    def _write(self) -> None:
        try:
            with writing_to(self.path or self._folder):
                if self._waiting:
                    self._write_rows()
                if self._marked and self.path:
                    write_corrections(table_beside(self.path), self._corrections(self.path))
                    self._marked = False
            self.problem = ""
        except UsageError as error:
            self.problem = str(error)

    def _write_rows(self) -> None:
        if not (self.path and self.path.exists()):
            self.path = _new_file(self._folder, datetime.now().strftime("%Y-%m-%d %H.%M.%S"))
        size = self.path.stat().st_size
        rows = [self._columns.row(replace(row, file=self.path.stem)) for row in self._waiting]
        try:
            with text_file(self.path, "a") as file:
                write_csv(file, rows, None if size else rows[0])
        except OSError:
            with self.path.open("r+b") as cut:  # Half a row would spoil the table.
                cut.truncate(size)
            raise
        self._waiting.clear()

    def _corrections(self, path: Path) -> list[Correction]:
        labels = {(r.person or "", times_of(r)): m.label for m in self._marks for r in m.rows}
        name = path.with_suffix("")
        return [
            Correction(name, who, when, when, label, anchor=Anchor(when))
            for (who, when), label in labels.items()
        ]


def logs_in(folder: Path) -> dict[str, Path]:
    """By name, the newest first."""
    tables = sorted(folder.glob("[0-9]*.csv"), key=lambda path: path.stem, reverse=True)
    return {path.stem: path for path in tables if not path.stem.endswith(".corrections")}


def _new_file(folder: Path, name: str) -> Path:
    folder.mkdir(0o700, parents=True, exist_ok=True)
    for number in count(1):
        path = folder / (f"{name} ({number}).csv" if number > 1 else f"{name}.csv")
        try:
            path.touch(0o600, exist_ok=False)
            break
        except FileExistsError:
            continue
    return path
