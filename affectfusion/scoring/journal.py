"""The checkpoint of a batch: an append-only log of finished files, from which a rerun resumes.

The log lies beside the output, where others may be able to write, so it holds JSON and no pickle.

It is not a sqlite3 database, because that is no shorter once it refuses a foreign file and reports
a full disk. It also takes over twice the CPU time to write and 60% more space, and a database that
was copied only in part cannot be opened at all, while this log loses only its last entries.
"""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from affectfusion.core.errors import UsageError
from affectfusion.results.prediction import Prediction

# This is a part of every key, so entries in another format are never found.
FORMAT_VERSION = 7
# A journal starts with a hexadecimal key, which a kill may have cut short at any length.
_JOURNAL_START = re.compile(rb"[0-9a-f]*( |$)")
_END_OF_ENTRY = b"\n"


class Journal:
    """The rows of each finished file, on disk, by key.

    An entry is a heading line with the key and the recording's sidecar entry, one line of JSON for
    each row, and an empty line. An entry without that empty line was cut short by a kill or a full
    disk, and is dropped on opening.

    Parameters
    ----------
    path
        The journal's file, which is created if it is missing.

    Raises
    ------
    UsageError
        If `path` is a file of another kind. That file is left untouched.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file = path.open("a+b")
        self._file.seek(0)
        if not _JOURNAL_START.match(self._file.read(16)):
            self._file.close()
            raise UsageError(f"{path} is in the way of a file that scoring needs. Rename it.")
        self._row_offsets: dict[str, int] = {}
        self._sidecar_json: dict[str, str] = {}
        self._file.truncate(self._index_entries())

    def _index_entries(self) -> int:
        """Note where each complete entry is, and return the offset at which the last one ends."""
        end = self._file.seek(0)
        while heading := self._file.readline():
            if any(line == _END_OF_ENTRY for line in self._file):
                key, _, sidecar_json = heading.decode(errors="replace").partition(" ")
                self._row_offsets[key] = end + len(heading)
                self._sidecar_json[key] = sidecar_json
                end = self._file.tell()
        return end

    def __contains__(self, key: str) -> bool:
        return key in self._row_offsets

    def __getitem__(self, key: str) -> Iterator[Prediction]:
        """Read a file's rows from disk, one at a time."""
        with self._path.open("rb") as file:
            file.seek(self._row_offsets[key])
            for line in file:
                if not line.strip():
                    return
                yield Prediction.from_json(json.loads(line))

    def sidecar_entry(self, key: str) -> dict[str, Any]:
        """Return the sidecar's entry for the recording under `key`."""
        return json.loads(self._sidecar_json[key])

    def add(self, key: str, rows: Iterable[Prediction], sidecar_entry: Mapping[str, Any]) -> None:
        """Append a finished file, and flush it so that it survives a kill.

        Parameters
        ----------
        key
            A hexadecimal hash of all that the rows depend on: the file, the model and the options.
        rows, sidecar_entry
            The recording's results.
        """
        self._sidecar_json[key] = json.dumps(sidecar_entry)
        self._file.seek(0, os.SEEK_END)
        self._file.write(f"{key} {self._sidecar_json[key]}\n".encode())
        row_offset = self._file.tell()
        self._file.writelines(f"{json.dumps(row.to_json())}\n".encode() for row in rows)
        self._file.write(_END_OF_ENTRY)
        self._file.flush()
        self._row_offsets[key] = row_offset

    def close(self, *, discard: bool) -> None:
        """Close the file, and delete it if `discard` is set or it has no entries."""
        with suppress(OSError):  # On a full disk, the last entry stays incomplete.
            self._file.close()
        if discard or not self._row_offsets:
            self._path.unlink(missing_ok=True)
