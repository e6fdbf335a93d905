"""The one rule for what a command may replace: its own earlier work, unedited."""

import os
import re
import shutil
import socket
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from affectfusion.core.atomic import replacing, writing_to
from affectfusion.core.errors import UsageError
from affectfusion.core.seals import digest, seal, seal_of, vouch_for

Writer = Callable[[Path], object]
_held: set[tuple[int, Path]] = set()


@dataclass(frozen=True)
class Output:
    """A sealed file, and the `companions` that it vouches for.

    `author` is the command. Where only identical inputs may replace the file, a colon and their key
    follow. Even with `overwrite`, none of `inputs` is replaced.
    """

    path: Path
    author: str
    overwrite: bool = False
    inputs: Collection[Path] = ()
    companions: Collection[Path] = ()

    @contextmanager
    def claimed(self) -> Iterator["Output"]:
        """Refuse now what writing would refuse after the work, and keep other runs off."""
        self.check([*self.companions, self.path])
        for path in [*self.companions, self.path]:
            if os.access(path, os.W_OK):
                with writing_to(path):  # Windows refuses this while Excel has the file open.
                    path.open("r+b").close()
        with locked(self.path):
            _drop_drafts({self.path, *self.companions})
            yield self

    def check(self, paths: Iterable[Path]) -> None:
        existing = [path for path in paths if path.exists()]
        refuse_inputs(existing, self.inputs)
        found = seal_of(self.path) if existing and not self.overwrite else None
        ours = found if found and found.author == self.author else None
        for path in () if self.overwrite else existing:
            if not path.stat().st_mode & 0o200:
                raise refusal(path, "is write-protected")
            if path.stat().st_size and not self._replaceable(path, ours and ours.vouches):
                command, _, key = self.author.partition(":")
                if key and found and found.author.partition(":")[0] == command:
                    raise refusal(path, "was made from other inputs, or added to since")
                raise refusal(path, f"exists, and is not as `{command}` wrote it")

    def write(self, writer: Writer, companions: Mapping[Path, Writer] | None = None) -> None:
        """Each writer fills the path that it is given. However this ends, each file is whole, and
        a rerun may replace it."""
        companions = companions or {}
        with locked(self.path), replacing(self.path) as own, ExitStack() as others:
            drafts = {path: others.enter_context(replacing(path)) for path in companions}
            for path, draft in drafts.items():
                with writing_to(path):
                    companions[path](draft)
            writer(own)
            self.check([*companions, self.path])  # Someone may have edited one in the meantime.
            earlier = seal_of(self.path) if companions else None
            kept = earlier.vouches if earlier and earlier.author == self.author else frozenset()
            fresh = {digest(draft) for draft in drafts.values()}
            # Several files of one batch may be equal, so only a lone file's digest can go.
            gone = {digest(path) for path in companions if path.exists()}
            seal(own, self.author, (kept - gone if self._lone(companions) else kept) | fresh)
            if companions:
                with replacing(self.path) as interim:
                    shutil.copyfile(self.path if kept else own, interim)
                    vouch_for(interim, kept | fresh)

    def _lone(self, companions: Collection[Path]) -> bool:
        return all(path.parent == self.path.parent for path in companions)

    def _replaceable(self, path: Path, vouches: Collection[str] | None) -> bool:
        """`vouches` is None unless the sealed file is this author's."""
        return vouches is not None and (path == self.path or digest(path) in vouches)


def text(content: str) -> Writer:
    return lambda path: path.write_bytes(content.encode("utf-8", "backslashreplace"))


def require_suffix(path: Path, suffixes: Collection[str]) -> None:
    if path.suffix.lower() not in suffixes:
        raise UsageError(f"{path}: the suffix picks the format. Use {', '.join(suffixes)}.")


def refuse_inputs(outputs: Iterable[Path], inputs: Collection[Path]) -> None:
    """Also where an output is a folder or a device."""
    existing = [path for path in outputs if path.exists()]
    taken = {_inode(path) for path in inputs if os.path.exists(path)} if existing else ()  # noqa: PTH110
    for path in existing:
        if not path.is_file():
            raise UsageError(f"{path} is a folder or a device. Name a file.")
        if _inode(path) in taken:
            raise UsageError(f"{path} is also an input, and would be lost. Choose another name.")


def refusal(path: Path, problem: str) -> UsageError:
    return UsageError(
        f"{path} {problem}. Choose another name, or replace it with --overwrite (in Python, "
        "overwrite=True)."
    )


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Only one run at a time writes here. The lock of one that was killed is taken over, but
    only on its own host: elsewhere nobody can tell whether it still runs."""
    from filelock import SoftFileLock, Timeout

    target = path.resolve()
    if (holder := (threading.get_ident(), target)) in _held:
        yield
        return
    lock = SoftFileLock(target.with_name(f".{target.name}.lock"), timeout=0.3)
    with writing_to(path):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout as error:
            raise UsageError(
                f"another run{_elsewhere(Path(lock.lock_file))} is writing {path}. Wait for it, or "
                f"choose another name. If there is none, delete {lock.lock_file}."
            ) from error
    _held.add(holder)
    try:
        yield
    finally:
        _held.discard(holder)
        lock.release()


def _elsewhere(lock_file: Path) -> str:
    """filelock writes the process's number, and then its host's name."""
    with suppress(OSError, ValueError, IndexError):
        if (host := lock_file.read_text("utf-8").splitlines()[1]) != socket.gethostname():
            return f" on {host}"
    return ""


def _inode(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _drop_drafts(paths: Collection[Path]) -> None:
    """Those that a killed run left."""
    for folder in {path.parent for path in paths}:
        for draft in folder.glob(".*"):
            named = re.fullmatch(r"\.\d+\.(.+)", draft.name)
            if named and folder / named[1] in paths:
                draft.unlink(missing_ok=True)
