"""Which files count as recordings."""

import math
import os
import re
from collections.abc import Collection, Iterable, Sequence
from itertools import takewhile
from pathlib import Path

from affectfusion.core.errors import MediaError, UsageError

PICTURES = set(".jpg .jpeg .jfif .png .bmp .tif .tiff .webp .pgm .ppm .avif .heic".split())
SOUNDS = set(".wav .mp3 .flac .ogg .oga .opus .m4a .aac .wma .aif .aiff .au .amr .caf .mka".split())
VIDEOS = set(
    ".mp4 .m4v .mov .mkv .webm .avi .flv .wmv .asf .mpg .mpeg .mts .m2ts .ts .3gp .ogv .mxf "
    ".gif".split()
)
MEDIA = PICTURES | SOUNDS | VIDEOS


def recordings_in(folder: Path) -> list[Path]:
    """The media files anywhere below a folder, sorted, without hidden and stray files."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in MEDIA
        and not path.is_dir()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def expand(paths: Iterable[Path], *, but: Path | None = None) -> list[Path]:
    """Each file once, with folders opened. An empty folder stays, so that it gets its row.

    Folders' sound files at or below `but` are the separately recorded sound, and are skipped.
    """
    found: dict[Path, Path] = {}
    for path in paths:
        inside = [
            file
            for file in (recordings_in(path) if path.is_dir() else [])
            if not (
                but
                and file.suffix.lower() in SOUNDS
                and file.resolve().is_relative_to(but.resolve())
            )
        ]
        for file in inside or [path]:
            found.setdefault(file.resolve(), file)
    return list(found.values())


def sound_beside(recording: Path, audio: Path) -> Path:
    """The separate sound: `audio` itself, or in that folder, the file of the same name."""
    if not audio.is_dir():
        return audio
    found = [
        path
        for path in recordings_in(audio)
        if path.stem == recording.stem and path.suffix.lower() in SOUNDS
    ]
    if len(found) != 1:
        raise MediaError(
            f'{audio} has {len(found)} sound files called "{recording.stem}", not one.'
        )
    return found[0]


def printable(path: Path) -> str:
    """The path as text that any output can hold, even where its bytes are not UTF-8."""
    return os.fsencode(path).decode(errors="backslashreplace")


def name_among(path: Path, names: Collection[str]) -> str:
    """Which of the names in saved results means this recording, which may have moved since."""
    if printable(path) in names:
        return printable(path)
    fits: dict[str, float] = {}
    for name in names:
        if os.path.exists(name) and path.exists():  # noqa: PTH110 (pathlib raises on odd names)
            fits[name] = math.inf if path.samefile(name) else 0
        else:
            ends = [re.split(r"[/\\]", name)[::-1], list(path.absolute().parts[::-1])]
            fits[name] = shared_parts(ends)
    closest = max(fits.values(), default=0)
    best = [name for name, fit in fits.items() if fit == closest > 0]
    if len(best) != 1:
        listed = ", ".join(list(best or names)[:5])
        problem = "fits several recordings" if best else "is not among the recordings"
        raise UsageError(f"{path} {problem} in these results, such as: {listed}.")
    return best[0]


def shared_parts(paths: Iterable[Sequence[str]]) -> int:
    """How many parts all these paths begin with."""
    return len(list(takewhile(lambda parts: len(set(parts)) == 1, zip(*paths, strict=False))))


def relative_url(target: Path, document: Path) -> str:
    """The way from a document to a file. On another drive there is none but the whole path."""
    target, folder = target.resolve(), document.resolve().parent
    if target.anchor != folder.anchor:
        return target.as_uri()
    return f"./{Path(os.path.relpath(target, folder)).as_posix()}"
