"""Writing a file so that it is either whole or untouched."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from affectfusion.core.errors import UsageError


class InUse(UsageError):
    """A file that may not be written now, as on Windows while Excel has it open."""


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` if the block succeeds.

    A link stays a link, and a private file private.
    """
    target = path.resolve()
    draft = target.with_name(f".{secrets.randbelow(10**9)}.{path.name}")
    try:
        with writing_to(path):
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
def writing_to(path: Path) -> Iterator[None]:
    """A full disk, or any other failure to write, as an error of ours."""
    try:
        yield
    except OSError as error:
        problem = f"{path} cannot be written: {error.strerror or error}."
        if isinstance(error, PermissionError) and os.path.isfile(path):  # noqa: PTH113
            raise InUse(
                f"{problem} If it is open in Excel or another program, close it."
            ) from error
        raise UsageError(problem) from error


def create_like(model: Path, path: Path) -> None:
    """Create a file that nobody can read who cannot read `model`, if that exists."""
    if not model.exists():
        path.touch()
        return
    status = model.stat()
    path.touch(0o600)
    mode = status.st_mode & 0o666 | 0o600
    if path.stat().st_gid != status.st_gid:
        try:
            shutil.chown(path, group=status.st_gid)
        except OSError:
            mode &= ~0o070
    path.chmod(mode)
