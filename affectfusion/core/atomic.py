"""Atomic writes: a file is either replaced whole or left untouched."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from affectfusion.core.errors import UsageError


class FileInUse(UsageError):
    """A file that may not be written now, as on Windows while Excel has it open."""


@contextmanager
def atomic_replace(path: Path) -> Iterator[Path]:
    """Replace a file atomically, by writing a draft beside it and renaming that.

    Parameters
    ----------
    path
        The file to create or replace. If it is a symbolic link, its target is replaced. Its
        permissions are kept, and missing folders are created.

    Yields
    ------
    Path
        The draft, an empty hidden file with the same suffix. It takes the place of `path` if the
        block succeeds, and is deleted otherwise.

    Raises
    ------
    UsageError
        As from `report_write_errors`.
    """
    target = path.resolve()
    draft = target.with_name(f".{secrets.randbelow(10**9)}.{path.name}")
    try:
        with report_write_errors(path):
            target.parent.mkdir(parents=True, exist_ok=True)
            create_like(target, draft)
            yield draft
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            draft.replace(target)
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def report_write_errors(path: Path) -> Iterator[None]:
    """Turn an `OSError` in the block into an error for the user, which names `path`.

    Raises
    ------
    FileInUse
        If permission to write an existing file is denied.
    UsageError
        On any other failure, such as a full disk.
    """
    try:
        yield
    except OSError as error:
        problem = f"{path} cannot be written: {error.strerror or error}."
        if isinstance(error, PermissionError) and os.path.isfile(path):  # noqa: PTH113
            raise FileInUse(
                f"{problem} If it is open in Excel or another program, close it."
            ) from error
        raise UsageError(problem) from error


def create_like(template: Path, path: Path) -> None:
    """Create `path` as an empty file, with the group and permissions of `template` if that exists.

    The owner can always read and write it. If the group cannot be copied, the group permissions
    are cleared, so nobody can read `path` who cannot read `template`.
    """
    if not template.exists():
        path.touch()
        return
    status = template.stat()
    path.touch(0o600)
    mode = status.st_mode & 0o666 | 0o600
    if path.stat().st_gid != status.st_gid:
        try:
            shutil.chown(path, group=status.st_gid)
        except OSError:
            mode &= ~0o070
    path.chmod(mode)
