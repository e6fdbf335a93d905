"""A private temporary folder for uploads and for playable copies of recordings."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

# The start of each such folder's name, by which a later run finds those of killed runs.
_PREFIX = "affectfusion-media-"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Create a temporary folder that only this user can read, and erase it afterwards.

    The folders that killed runs left behind are erased first.
    """
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
    try:
        with FileLock(folder / "lock"):
            media = folder / "media"
            media.mkdir()
            _remove_abandoned(folder)
            yield media
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _remove_abandoned(current: Path) -> None:
    """Erase this user's other scratch folders whose process no longer holds their lock."""
    for other in set(current.parent.glob(f"{_PREFIX}*")) - {current}:
        with suppress(OSError, Timeout):
            is_this_users = other.lstat().st_uid == current.stat().st_uid and not other.is_symlink()
            # A run makes `media` only once it holds its lock, which the system releases when the
            # run dies. A folder without `media` may therefore belong to a run that is starting.
            if is_this_users and (other / "media").exists():
                with FileLock(other / "lock", blocking=False):
                    shutil.rmtree(other / "media")
                shutil.rmtree(other)
