"""A private folder for uploads and playable copies, which no run leaves behind for long."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

_PREFIX = "affectfusion-media-"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """It is erased afterwards. So, first, is that of any run that was killed."""
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
    try:
        with FileLock(folder / "lock"):
            (media := folder / "media").mkdir()
            _sweep(folder)
            yield media
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _sweep(own: Path) -> None:
    for other in set(own.parent.glob(f"{_PREFIX}*")) - {own}:
        with suppress(OSError, Timeout):
            ours = other.lstat().st_uid == own.stat().st_uid and not other.is_symlink()
            # A run makes `media` only once it holds its lock, which the system frees at its death.
            if ours and (other / "media").exists():
                with FileLock(other / "lock", blocking=False):
                    shutil.rmtree(other / "media")
                shutil.rmtree(other)
