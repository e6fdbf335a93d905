"""What the readers share: finding files by the pattern of their names."""

import re
from collections.abc import Iterator
from pathlib import Path

from affectfusion.core.errors import UsageError
from affectfusion.media.content import LFS_POINTER
from affectfusion.media.paths import VIDEOS, recordings_in


def takes(folder: Path, pattern: str) -> Iterator[tuple[Path, re.Match[str]]]:
    """Recordings whose path, with slashes and without its suffix, ends in `pattern`.

    Files that match with the same named groups are one take. Its video is preferred, and else
    its lossless sound.
    """
    found: dict[tuple[str, ...], tuple[Path, re.Match[str]]] = {}
    for path in sorted(recordings_in(folder), key=_drawbacks):
        name = path.absolute().with_suffix("").as_posix()
        if match := re.search(f"/{pattern}$", name, re.IGNORECASE):
            found.setdefault(tuple(match.groupdict("").values()), (path, match))
    return iter(sorted(found.values(), key=lambda take: take[0]))


def _drawbacks(path: Path) -> tuple[bool, ...]:
    try:
        with path.open("rb") as file:
            absent = file.read(len(LFS_POINTER)) in (LFS_POINTER, b"")
    except OSError:
        absent = True
    return absent, path.suffix.lower() not in VIDEOS, path.suffix.lower() not in (".wav", ".flac")


def find_file(folder: Path, name: str) -> Path:
    """A corpus's own table, wherever below the folder its makers put it."""
    path = next(folder.rglob(name), None)
    if path is None:
        raise UsageError(f"{folder}: no {name}. It comes with the corpus; put it in this folder.")
    return path
