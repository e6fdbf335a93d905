"""Overwrite protection and locking for output files.

Unless the user says otherwise, a command replaces only its own earlier output, and only if nobody
has edited that. It recognises such a file by its seal (see `seals`).
"""

import os
import re
import shutil
import socket
import stat
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from affectfusion.core.atomic import atomic_replace, report_write_errors
from affectfusion.core.errors import UsageError
from affectfusion.core.seals import (
    Seal,
    add_seal,
    file_checksum,
    read_seal,
    set_companion_checksums,
)

# A function that writes content to the path that it is given.
Writer = Callable[[Path], object]
# The thread and the file of each lock in this process, so that a thread can take its lock again.
_held_locks: set[tuple[int, Path]] = set()


@dataclass(frozen=True)
class Output:
    """A command's output: one sealed file, and companion files whose checksums its seal lists.

    Attributes
    ----------
    path
        The sealed file.
    author
        The command's name. If only a run on identical inputs may replace the file, a colon and a
        hash of those inputs follow.
    overwrite
        Whether to replace files that are edited, write-protected or not written by `author`.
    inputs
        Files that are never replaced, even with `overwrite`.
    companions
        The other files that will be written, which have no seal of their own.
    """

    path: Path
    author: str
    overwrite: bool = False
    inputs: Collection[Path] = ()
    companions: Collection[Path] = ()

    @contextmanager
    def claim(self) -> Iterator["Output"]:
        """Check that the files may be written, before any long work, and lock them for the block.

        Temporary files that a killed run left behind are deleted.

        Raises
        ------
        UsageError
            If a file may not be replaced or cannot be written, or another run has the lock.
        """
        self.check_replaceable([*self.companions, self.path])
        for path in [*self.companions, self.path]:
            if os.access(path, os.W_OK):
                # Windows refuses this while Excel has the file open.
                with report_write_errors(path):
                    path.open("r+b").close()
        with output_lock(self.path):
            _delete_drafts({self.path, *self.companions})
            yield self

    def check_replaceable(self, paths: Iterable[Path]) -> None:
        """Raise a `UsageError` if any of `paths` exists and may not be replaced.

        An input is never replaced. Without `overwrite`, a file must also be writable, and either
        empty or this author's unedited output.
        """
        existing = [path for path in paths if path.exists()]
        refuse_inputs(existing, self.inputs)
        if self.overwrite or not existing:
            return
        # The seal holds the main file's checksum, so it is None if that file was edited since.
        earlier = read_seal(self.path)
        # An author is "command", or "command:hash" where only the same inputs may replace a file.
        command, _, inputs_key = self.author.partition(":")
        for path in existing:
            if not path.stat().st_mode & stat.S_IWUSR:
                raise overwrite_error(path, "is write-protected")
            if not path.stat().st_size or self._is_unedited(path, earlier):
                continue
            if inputs_key and earlier and earlier.author.partition(":")[0] == command:
                raise overwrite_error(path, "was made from other inputs, or added to since")
            raise overwrite_error(path, f"exists, and is not as `{command}` wrote it")

    def write(self, writer: Writer, companions: Mapping[Path, Writer] | None = None) -> None:
        """Write the files atomically, and seal the main one.

        However the process ends, each file is whole, and a rerun may replace it.

        Parameters
        ----------
        writer
            Writes the main file's content, to a draft.
        companions
            The writer of each companion that is to be replaced.

        Raises
        ------
        UsageError
            As from `claim`.
        """
        companions = companions or {}
        # On leaving this block the companions are replaced first, and the main file last.
        with output_lock(self.path), atomic_replace(self.path) as main_draft, ExitStack() as stack:
            drafts = {path: stack.enter_context(atomic_replace(path)) for path in companions}
            for path, draft in drafts.items():
                with report_write_errors(path):
                    companions[path](draft)
            writer(main_draft)
            self.check_replaceable(
                [*companions, self.path]
            )  # Someone may have edited one in the meantime.
            if companions:
                self._seal_with_companions(main_draft, drafts)
            else:
                add_seal(main_draft, self.author)

    def _seal_with_companions(self, main_draft: Path, drafts: Mapping[Path, Path]) -> None:
        """Seal the main draft, and meanwhile list old and new checksums in the main file's seal.

        This rewrites the main file. If the process is then killed while it replaces the companions,
        a rerun still recognises each of them, whether it is old or new.
        """
        earlier = read_seal(self.path)
        old_checksums: frozenset[str] = frozenset()
        if earlier and earlier.author == self.author:
            old_checksums = earlier.companion_checksums
        new_checksums = {file_checksum(draft) for draft in drafts.values()}
        # Companions in another folder may be a batch's results, of which several can be identical.
        # A replaced file's checksum is then kept, since a file that is not replaced may share it.
        still_valid = old_checksums
        if all(path.parent == self.path.parent for path in drafts):
            still_valid = old_checksums - {file_checksum(path) for path in drafts if path.exists()}
        add_seal(main_draft, self.author, still_valid | new_checksums)
        with atomic_replace(self.path) as interim:
            shutil.copyfile(self.path if old_checksums else main_draft, interim)
            set_companion_checksums(interim, old_checksums | new_checksums)

    def _is_unedited(self, path: Path, earlier: Seal | None) -> bool:
        """Return whether `path` is as this author wrote it, by the main file's `earlier` seal."""
        if not earlier or earlier.author != self.author:
            return False
        return path == self.path or file_checksum(path) in earlier.companion_checksums


def text_writer(content: str) -> Writer:
    """Make a `Writer` of `content` as UTF-8, escaping what cannot be encoded."""
    return lambda path: path.write_bytes(content.encode("utf-8", "backslashreplace"))


def require_suffix(path: Path, suffixes: Collection[str]) -> None:
    """Raise a `UsageError` unless the suffix of `path`, in lower case, is among `suffixes`."""
    if path.suffix.lower() not in suffixes:
        raise UsageError(f"{path}: the suffix picks the format. Use {', '.join(suffixes)}.")


def refuse_inputs(outputs: Iterable[Path], inputs: Collection[Path]) -> None:
    """Raise a `UsageError` if an output is a folder, a device, or an input or a link to one."""
    existing = [path for path in outputs if path.exists()]
    if not existing:
        return
    # Unlike `Path.exists`, this does not raise for a name that is too long or not accessible.
    input_inodes = {_inode(path) for path in inputs if os.path.exists(path)}  # noqa: PTH110
    for path in existing:
        if not path.is_file():
            raise UsageError(f"{path} is a folder or a device. Name a file.")
        if _inode(path) in input_inodes:
            raise UsageError(f"{path} is also an input, and would be lost. Choose another name.")


def overwrite_error(path: Path, problem: str) -> UsageError:
    """Make the error for a file that needs --overwrite. `problem` is a phrase: "exists"."""
    return UsageError(
        f"{path} {problem}. Choose another name, or replace it with --overwrite (in Python, "
        "overwrite=True)."
    )


@contextmanager
def output_lock(path: Path) -> Iterator[None]:
    """Hold a lock file beside `path`, so that only one run at a time writes it.

    The folder is created if it is missing. The lock is reentrant within a thread. A killed run's
    lock is taken over only on the same host, since other hosts cannot tell that the run has ended.

    Raises
    ------
    UsageError
        If another run or thread has the lock, or the folder cannot be written.
    """
    from filelock import SoftFileLock, Timeout

    target = path.resolve()
    holder = threading.get_ident(), target
    if holder in _held_locks:
        yield
        return
    lock = SoftFileLock(target.with_name(f".{target.name}.lock"), timeout=0.3)
    with report_write_errors(path):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout as error:
            on_host = _describe_host(Path(lock.lock_file))
            raise UsageError(
                f"another run{on_host} is writing {path}. Wait for it, or "
                f"choose another name. If there is none, delete {lock.lock_file}."
            ) from error
    _held_locks.add(holder)
    try:
        yield
    finally:
        _held_locks.discard(holder)
        lock.release()


def _describe_host(lock_file: Path) -> str:
    """Return " on HOST" for a lock from another host, and else nothing."""
    with suppress(OSError, ValueError):
        _process_id, host, *_ = lock_file.read_text("utf-8").splitlines()
        if host != socket.gethostname():
            return f" on {host}"
    return ""


def _inode(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _delete_drafts(paths: Collection[Path]) -> None:
    """Delete the drafts of `paths` that `atomic_replace` left behind in a killed run."""
    for folder in {path.parent for path in paths}:
        for draft in folder.glob(".*"):
            match = re.fullmatch(r"\.\d+\.(?P<name>.+)", draft.name)
            if match and folder / match["name"] in paths:
                draft.unlink(missing_ok=True)
