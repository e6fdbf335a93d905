"""Find a corpus's files on disk: by the pattern of their names, or as a table spells them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from unicodedata import normalize

from affectfusion.core.errors import UsageError
from affectfusion.media.content import LFS_POINTER
from affectfusion.media.paths import VIDEO_SUFFIXES, list_recordings


def find_takes(folder: Path, pattern: str) -> Iterator[tuple[Path, re.Match[str]]]:
    """Find one file for each take (recorded performance), which may exist in several formats.

    Parameters
    ----------
    folder
        Searched at any depth.
    pattern
        A regular expression for the end of a path, written with slashes and without the suffix.
        Case is ignored. Files whose named groups are all equal are the same take.

    Returns
    -------
    iterator of (path, match)
        In order of path. A take's video is preferred, and after that its WAV or FLAC file.
    """
    takes: dict[tuple[str, ...], tuple[Path, re.Match[str]]] = {}
    for path in sorted(list_recordings(folder), key=_format_rank):
        name = path.absolute().with_suffix("").as_posix()
        if match := re.search(f"/{pattern}$", name, re.IGNORECASE):
            takes.setdefault(tuple(match.groupdict("").values()), (path, match))
    matches = dict(takes.values())
    return ((path, matches[path]) for path in sorted(matches))


def _format_rank(path: Path) -> tuple[bool, ...]:
    """Return a sort key: video, lossless audio, other audio, then files without media.

    The last are empty, unreadable, or Git LFS pointers whose content was never downloaded.
    """
    try:
        with path.open("rb") as file:
            lacks_media = file.read(len(LFS_POINTER)) in (LFS_POINTER, b"")
    except OSError:
        lacks_media = True
    return (
        lacks_media,
        path.suffix.lower() not in VIDEO_SUFFIXES,
        path.suffix.lower() not in (".wav", ".flac"),
    )


def find_file(folder: Path, name: str) -> Path:
    """Find a corpus's metadata file at any depth below `folder`, or raise `UsageError`."""
    path = next(folder.rglob(name), None)
    if path is None:
        raise UsageError(f"{folder}: no {name}. It comes with the corpus; put it in this folder.")
    return path


def match_unicode_form(path: Path) -> Path:
    """Spell a path in the Unicode normal form that each of its parts has on disk.

    macOS writes é as e and an accent (NFD), other systems as one character (NFC), and Linux takes
    those for different names. A path that exists as given, or in no form, is returned unchanged.
    """
    # Unlike `Path.exists`, this does not raise for a name that is too long.
    exists = os.path.exists
    if exists(path):
        return path
    on_disk = Path()
    for part in path.parts:
        spellings = [on_disk / part, *(on_disk / normalize(form, part) for form in ("NFC", "NFD"))]
        existing = [spelling for spelling in spellings if exists(spelling)]
        if not existing:
            return path
        on_disk = existing[0]
    return on_disk
