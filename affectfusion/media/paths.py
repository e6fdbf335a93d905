"""Which files count as recordings."""

import os
from collections.abc import Iterable
from pathlib import Path

from affectfusion.errors import MediaError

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
