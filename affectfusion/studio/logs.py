"""The studio's live logs: a table, with its corrections, for each time that a page connects."""

import threading
from collections import deque
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from itertools import count
from pathlib import Path

from affectfusion.core.atomic import report_write_errors
from affectfusion.core.errors import UsageError
from affectfusion.results.columns import Columns
from affectfusion.results.correction_table import (
    Anchor,
    Correction,
    default_corrections_path,
    rounded_times,
    write_corrections,
)
from affectfusion.results.live_log import append_rows
from affectfusion.results.prediction import Prediction

# How many of the latest rows a new correction can apply to.
_RECENT_ROWS = 200


@dataclass(eq=False)
class LiveCorrection:
    """A correction that the user made during a live session.

    Attributes
    ----------
    person
        Whose expression was corrected.
    start_s, end_s
        The corrected interval, in seconds on the session's clock.
    label
        The right label.
    rows
        The final rows that the interval has matched so far.
    """

    person: str
    start_s: float
    end_s: float
    label: str
    rows: list[Prediction] = field(default_factory=list)

    def covers(self, row: Prediction) -> bool:
        """Return whether `row` is this person's, and overlaps over half of the shorter interval."""
        start_s, end_s = row.span
        overlap_s = min(end_s, self.end_s) - max(start_s, self.start_s)
        shorter_s = min(end_s - start_s, self.end_s - self.start_s)
        return row.person == self.person and 2 * overlap_s > shorter_s


class SessionLog:
    """One session's rows and corrections, written as they come. Any thread may call it.

    A failed write raises nothing, and is retried with the next row or correction.

    Parameters
    ----------
    folder
        Where the table is created, named by the time of its first row.
    columns
        The columns to write.

    Attributes
    ----------
    path
        The table, or None before the first row.
    problem
        Why the last write failed, or "" if it succeeded.
    """

    def __init__(self, folder: Path, columns: Columns) -> None:
        self.path: Path | None = None
        self.problem = ""
        self._folder, self._columns, self._lock = folder, columns, threading.Lock()
        self._recent: deque[Prediction] = deque(maxlen=_RECENT_ROWS)
        self._pending: list[Prediction] = []
        self._corrections: list[LiveCorrection] = []
        self._corrections_changed = False

    def append(self, row: Prediction, now_s: float) -> None:
        """Write a final row, adding its time of day. `now_s` is now, on the session's clock."""
        start_s, _ = row.span
        start = datetime.now().astimezone() - timedelta(seconds=now_s - start_s)
        row = replace(row, details={**row.details, "clock": start.isoformat("T", "milliseconds")})
        with self._lock:
            self._recent.append(row)
            self._pending.append(row)
            for correction in self._corrections:
                if correction.covers(row):
                    correction.rows.append(row)
                    self._corrections_changed = True
            self._flush()

    def add_correction(self, correction: LiveCorrection) -> None:
        """Apply a correction to the recent rows that it covers, and to any that come later."""
        with self._lock:
            correction.rows += (row for row in self._recent if correction.covers(row))
            self._corrections.append(correction)
            self._corrections_changed = True
            self._flush()

    def remove_correction(self, correction: LiveCorrection) -> None:
        """Withdraw a correction."""
        with self._lock:
            self._corrections.remove(correction)
            self._corrections_changed = bool(self.path and self.path.exists())
            self._flush()

    def _flush(self) -> None:
        """Write what is pending. A failure is stored in `problem`, and not raised."""
        try:
            with report_write_errors(self.path or self._folder):
                if self._pending:
                    self._write_pending()
                if self._corrections_changed and self.path:
                    write_corrections(
                        default_corrections_path(self.path), self._table_corrections(self.path)
                    )
                    self._corrections_changed = False
            self.problem = ""
        except UsageError as error:
            self.problem = str(error)

    def _write_pending(self) -> None:
        """Append the pending rows, to a new table if there is none or the user deleted it."""
        if not (self.path and self.path.exists()):
            self.path = _create_table(self._folder, datetime.now().strftime("%Y-%m-%d %H.%M.%S"))
        rows = [self._columns.row(replace(row, file=self.path.stem)) for row in self._pending]
        append_rows(self.path, rows)
        self._pending.clear()

    def _table_corrections(self, path: Path) -> list[Correction]:
        """Return one table entry for each corrected row, with its latest correction's label."""
        labels = {}
        for correction in self._corrections:
            for row in correction.rows:
                labels[row.person or "", rounded_times(row)] = correction.label
        recording = path.with_suffix("")
        return [
            Correction(recording, person, interval, interval, label, anchor=Anchor(interval))
            for (person, interval), label in labels.items()
        ]


def list_live_logs(folder: Path) -> dict[str, Path]:
    """Return the live logs in `folder` by name, the newest first."""
    tables = sorted(folder.glob("[0-9]*.csv"), key=lambda path: path.stem, reverse=True)
    return {path.stem: path for path in tables if not path.stem.endswith(".corrections")}


def _create_table(folder: Path, name: str) -> Path:
    """Create an empty file that only this user can read, numbering `name` if it is taken."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    for number in count(1):
        path = folder / (f"{name} ({number}).csv" if number > 1 else f"{name}.csv")
        try:
            path.touch(0o600, exist_ok=False)
            break
        except FileExistsError:
            continue
    return path
