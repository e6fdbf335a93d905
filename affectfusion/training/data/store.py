"""The cache's file."""

import os
import pickle
import sqlite3
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from affectfusion.core.errors import UsageError


def cache_folder() -> Path:
    """The user's own cache: `AFFECTFUSION_CACHE`, or where the system keeps caches."""
    folder = Path(os.environ.get("AFFECTFUSION_CACHE") or user_cache_path("affectfusion"))
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    return folder


class Store:
    """Values by key in one SQLite file. Each write is whole or absent.

    Values are pickled, so a store stays in `cache_folder`, and is never shared or shipped.
    """

    def __init__(self) -> None:
        # Version 0.1.0's store could be left holding face crops and speech.
        for old in cache_folder().glob("features.sqlite*"):
            old.unlink(missing_ok=True)
        path = cache_folder() / "measures.sqlite"
        self._db = sqlite3.connect(path, isolation_level=None, timeout=120)
        self._execute("PRAGMA journal_mode = WAL")
        self._execute("PRAGMA synchronous = NORMAL")
        self._execute("CREATE TABLE IF NOT EXISTS store (key TEXT PRIMARY KEY, value BLOB)")

    def __contains__(self, key: str) -> bool:
        return bool(self._execute("SELECT 1 FROM store WHERE key = ?", (key,)).fetchone())

    def __getitem__(self, key: str) -> Any:
        row = self._execute("SELECT value FROM store WHERE key = ?", (key,)).fetchone()
        if row is None:
            raise KeyError(key)
        return pickle.loads(row[0])

    def __setitem__(self, key: str, value: object) -> None:
        self._execute("REPLACE INTO store VALUES (?, ?)", (key, pickle.dumps(value)))

    def _execute(self, statement: str, values: tuple[object, ...] = ()) -> sqlite3.Cursor:
        try:
            return self._db.execute(statement, values)
        except sqlite3.DatabaseError as error:
            raise UsageError(
                f"the cache in {cache_folder()} cannot be used: {error}. Make room, delete it, or "
                "set AFFECTFUSION_CACHE to another folder."
            ) from error
