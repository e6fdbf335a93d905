"""The results of a batch that is under way, so that a rerun continues it."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

from affectfusion.core.errors import UsageError
from affectfusion.results.prediction import Prediction

FORMAT_VERSION = 7
_OURS = re.compile(rb"[0-9a-f]*( |$)")


class Journal:
    """For each finished file, a line with a key and what is known about the file, one of JSON for
    each row, and an empty one.

    The key covers the file, the model and the settings, so nothing else is ever found under
    it. What a kill cut short is dropped.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file = path.open("a+b")
        self._file.seek(0)
        if not _OURS.match(self._file.read(16)):
            self._file.close()
            raise UsageError(f"{path} is in the way of a file that scoring needs. Rename it.")
        self._offsets: dict[str, int] = {}
        self._about: dict[str, str] = {}
        self._file.seek(whole := 0)
        while line := self._file.readline():
            if b"\n" in self._file:  # This reads on to the empty line.
                key, _, about = line.decode(errors="replace").partition(" ")
                self._offsets[key], self._about[key] = whole + len(line), about
                whole = self._file.tell()
        self._file.truncate(whole)

    def __contains__(self, key: str) -> bool:
        return key in self._offsets

    def __getitem__(self, key: str) -> Iterator[Prediction]:
        with self._path.open("rb") as file:
            file.seek(self._offsets[key])
            for line in takewhile(bytes.strip, file):
                yield Prediction.from_json(json.loads(line))

    def about(self, key: str) -> dict[str, Any]:
        return json.loads(self._about[key])

    def add(self, key: str, rows: Iterable[Prediction], about: Mapping[str, Any]) -> None:
        self._about[key] = json.dumps(about)
        heading = f"{key} {self._about[key]}\n".encode()
        offset = self._file.seek(0, os.SEEK_END) + self._file.write(heading)
        self._file.writelines(f"{json.dumps(row.to_json())}\n".encode() for row in rows)
        self._file.write(b"\n")
        self._file.flush()
        self._offsets[key] = offset

    def close(self, *, discard: bool) -> None:
        with suppress(OSError):  # On a full disk the last file stays cut short.
            self._file.close()
        if discard or not self._offsets:
            self._path.unlink(missing_ok=True)
