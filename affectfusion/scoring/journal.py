"""The results of a batch that is under way, so that a rerun continues it."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

from affectfusion.core.errors import UsageError
from affectfusion.results.prediction import Prediction

FORMAT_VERSION = 4
_OURS = re.compile(rb"[0-9a-f]*( |$)")


class Journal:
    """One line for each finished file: a key, then its rows as JSON.

    The key covers the file, the model and the settings, so nothing else is ever found under
    it. A line that a kill cut short is dropped.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file = path.open("a+b")
        self._file.seek(0)
        if not _OURS.match(self._file.read(16)):
            self._file.close()
            raise UsageError(f"{path} is in the way of a file that scoring needs. Rename it.")
        self._offsets: dict[str, int] = {}
        self._file.seek(whole := 0)
        for line in self._file:
            if line.endswith(b"\n"):
                self._offsets[line.partition(b" ")[0].decode(errors="replace")] = whole
                whole += len(line)
        self._file.truncate(whole)

    def __contains__(self, key: str) -> bool:
        return key in self._offsets

    def __getitem__(self, key: str) -> list[Prediction]:
        self._file.seek(self._offsets[key])
        rows = json.loads(self._file.readline().partition(b" ")[2])
        return [Prediction.from_json(row) for row in rows]

    def __setitem__(self, key: str, rows: list[Prediction]) -> None:
        offset = self._file.seek(0, os.SEEK_END)
        self._file.write(f"{key} {json.dumps([row.to_json() for row in rows])}\n".encode())
        self._file.flush()
        self._offsets[key] = offset

    def close(self, *, discard: bool) -> None:
        with suppress(OSError):  # On a full disk the last line stays cut short.
            self._file.close()
        if discard or not self._offsets:
            self._path.unlink(missing_ok=True)
