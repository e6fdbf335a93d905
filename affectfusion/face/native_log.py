"""MediaPipe writes its log straight to descriptor 2, whatever the usual variables say."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_LOCK = threading.RLock()


@contextmanager
def silenced() -> Iterator[None]:
    """Discard what native code writes to standard error within the block."""
    with _LOCK, Path(os.devnull).open("wb") as nowhere:
        sys.stderr.flush()
        saved = os.dup(2)
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(saved, 2)
            os.close(saved)
