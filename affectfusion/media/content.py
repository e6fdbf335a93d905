"""Access to a recording's bytes, whether they are on disk or behind an open file object."""

import io
import os
import tempfile
import time
from pathlib import Path
from typing import IO, Any

from affectfusion.core.errors import MediaError, UsageError
from affectfusion.media.paths import printable_path

# The first bytes of the text file that Git LFS leaves in place of a file that was not pulled.
LFS_POINTER = b"version https://git-lfs"
# The copy of a pipe stays in memory up to this many bytes, and then moves to a temporary file.
_MAX_IN_MEMORY_BYTES = 64_000_000
# Seconds between two reads from an empty non-blocking pipe.
_POLL_S = 0.005


class OpenFile:
    """A caller's binary file object, which can be opened many times, as a `Path` can.

    Parameters
    ----------
    file
        It is read from its start. One that cannot seek, such as a pipe, is copied first.
    name
        What results call it. The default is the file object's name, or else "file".

    Raises
    ------
    UsageError
        If the file is closed, not readable, or open as text.
    """

    def __init__(self, file: IO[bytes], name: object = None) -> None:
        try:
            is_binary = isinstance(file.read(0), bytes)
        except (OSError, ValueError) as error:
            raise UsageError(f"the file is closed, or not open for reading ({error}).") from error
        if not is_binary:
            raise UsageError('the file is open as text. Open it with "rb".')
        name = name or getattr(file, "name", None)
        self.name = printable_path(Path(name)) if isinstance(name, str | os.PathLike) else "file"
        if not (hasattr(file, "seekable") and file.seekable()):
            copy = tempfile.SpooledTemporaryFile(_MAX_IN_MEMORY_BYTES)  # noqa: SIM115
            _copy_pipe(file, copy)
            file = copy
        self._file = file

    def open(self, mode: str = "rb") -> IO[bytes]:
        """Return an independent binary reader. `mode` is there only to match `Path.open`."""
        return io.BufferedReader(_Cursor(self._file, self.name))


def _copy_pipe(pipe: IO[bytes], copy: IO[bytes]) -> None:
    """Copy a pipe to its end, waiting while a non-blocking one gives None or EAGAIN."""
    while True:
        try:
            block = pipe.read(2**16)
        except BlockingIOError:
            block = None
        if block is None:
            time.sleep(_POLL_S)
        elif block:
            copy.write(block)
        else:
            return


class _Cursor(io.RawIOBase):
    """An independent position in a shared file, since video and audio are demuxed separately."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self._file = file
        self._position = 0
        self.name = name

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._file.seek(self._position)
        self._file.seek(offset, whence)
        self._position = self._file.tell()
        return self._position

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._position)
        data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


# Where a recording's bytes are. Both kinds have `open("rb")`.
Content = Path | OpenFile


def content_name(content: Content) -> str:
    """Return what results and messages call this file."""
    return printable_path(content) if isinstance(content, Path) else content.name


def check_readable(content: Content) -> None:
    """Check that there are bytes to decode.

    Raises
    ------
    MediaError
        If the file is missing, unreadable, empty, a folder or a Git LFS pointer.
    """
    try:
        if isinstance(content, Path) and content.is_dir():
            os.listdir(content)  # noqa: PTH208 (unlike iterdir, it raises at once if unreadable)
            raise MediaError("the folder holds no video, sound or picture files.")
        with content.open("rb") as file:
            head = file.read(len(LFS_POINTER))
    except FileNotFoundError as error:
        raise MediaError("no such file or folder.") from error
    except OSError as error:
        raise MediaError(f"the file cannot be opened: {error.strerror}.") from error
    if not head:
        raise MediaError("the file is empty.")
    if head == LFS_POINTER:
        raise MediaError("this is Git LFS's stand-in for the file. Run: git lfs pull")
