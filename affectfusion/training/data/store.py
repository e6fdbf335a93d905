"""The feature cache's storage: a key-value table in one sqlite3 file.

diskcache would save about fifteen lines, at the price of a dependency. On arrays of 2 to 80 kB it
takes 1.4 to 2.3 times the CPU time to write and to read.
"""

import pickle
import sqlite3
from typing import Any

from affectfusion.core.cache import cache_folder
from affectfusion.core.errors import UsageError


class Store:
    """A persistent mapping from strings to any values. Each write is atomic.

    Values are pickled, so a store stays in `cache_folder`, and is never shared or shipped.
    Creating one deletes the store of release 0.1.0, if that is still there.

    Raises
    ------
    UsageError
        From any operation, if the disk is full or the file is damaged.
    """

    def __init__(self) -> None:
        # Version 0.1.0's store could be left holding face crops and speech.
        for old_file in cache_folder().glob("features.sqlite*"):
            old_file.unlink(missing_ok=True)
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
