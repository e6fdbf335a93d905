"""A recording's bytes: on disk, or behind an open file."""

import io
import os
import tempfile
import time
from pathlib import Path
from typing import IO, Any

from affectfusion.core.errors import MediaError, UsageError
from affectfusion.media.paths import printable

LFS_POINTER = b"version https://git-lfs"
_KEPT_IN_MEMORY = 64_000_000


class OpenFile:
    """Someone's binary file object, read from its start. A pipe is copied first."""

    def __init__(self, file: IO[bytes], name: object = None) -> None:
        try:
            binary = isinstance(file.read(0), bytes)
        except (OSError, ValueError) as error:
            raise UsageError(f"the file is closed, or not open for reading ({error}).") from error
        if not binary:
            raise UsageError('the file is open as text. Open it with "rb".')
        name = name or getattr(file, "name", None)
        self.name = printable(Path(name)) if isinstance(name, str | os.PathLike) else "file"
        if not getattr(file, "seekable", bool)():
            copy = tempfile.SpooledTemporaryFile(_KEPT_IN_MEMORY)  # noqa: SIM115
            _copy_to_the_end(file, copy)
            file = copy
        self._file = file

    def open(self, mode: str = "rb") -> IO[bytes]:
        return io.BufferedReader(_Cursor(self._file, self.name))


def _copy_to_the_end(pipe: IO[bytes], copy: IO[bytes]) -> None:
    """A non-blocking pipe that is empty for now gives None or EAGAIN, and only at its end b""."""
    while True:
        try:
            block = pipe.read(2**16)
        except BlockingIOError:
            block = None
        if block is None:
            time.sleep(0.005)
        elif block:
            copy.write(block)
        else:
            return


class _Cursor(io.RawIOBase):
    """A position of one's own in a file, because picture and sound are read apart."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self._file, self._at, self.name = file, 0, name

    def readable(self) -> bool:
        return True

    seekable = readable

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._file.seek(self._at)
        self._file.seek(offset, whence)
        self._at = self._file.tell()
        return self._at

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._at)
        data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        self._at += len(data)
        return len(data)


Content = Path | OpenFile


def name_of(content: Content) -> str:
    return printable(content) if isinstance(content, Path) else content.name


def require_bytes(content: Content) -> None:
    """Say why there is nothing to read, if so."""
    try:
        if isinstance(content, Path) and content.is_dir():
            os.listdir(content)  # noqa: PTH208 (raises at once where it may not be read)
            raise MediaError("the folder holds no video, sound or picture files.")
        with content.open("rb") as file:
            if not (head := file.read(len(LFS_POINTER))):
                raise MediaError("the file is empty.")
        if head == LFS_POINTER:
            raise MediaError("this is Git LFS's stand-in for the file. Run: git lfs pull")
    except FileNotFoundError as error:
        raise MediaError("no such file or folder.") from error
    except OSError as error:
        raise MediaError(f"the file cannot be opened: {error.strerror}.") from error
