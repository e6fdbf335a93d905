"""Which files count as recordings."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import Path

from affectfusion.core.notices import counted, notify

PICTURES = set(
    ".jpg .jpeg .jpe .jfif .jp2 .png .bmp .tif .tiff .webp .pgm .ppm .avif .heic .heif .hif".split()
)
SOUNDS = set(
    ".wav .wave .bwf .w64 .rf64 .mp3 .mp2 .mpga .flac .ogg .oga .opus .spx .weba .m4a .m4b .m4r "
    ".aac .ac3 .eac3 .dts .wma .aif .aiff .aifc .au .snd .amr .awb .3ga .caf .mka .ape .wv .tta "
    ".sph .nist .gsm .voc .ra .dss".split()
)
VIDEOS = set(
    ".mp4 .m4v .mov .qt .mkv .webm .avi .divx .flv .f4v .wmv .asf .mpg .mpeg .mpe .m2v .vob .vro "
    ".mod .tod .mts .m2ts .m2t .ts .3gp .3g2 .3gpp .ogv .ogm .mxf .dv .rm .rmvb .wtv .nut .y4m "
    ".h264 .h265 .hevc .mjpeg .mjpg .gif".split()
)
MEDIA = PICTURES | SOUNDS | VIDEOS


def files_in(folder: Path) -> list[Path]:
    """All files below a folder, also through links, sorted. Hidden folders are not entered, and
    one that cannot be is listed itself."""
    found: list[Path] = []
    entered = set()
    for root, folders, names in os.walk(
        folder, onerror=lambda error: found.append(Path(error.filename)), followlinks=True
    ):
        entered.add(Path(root).resolve())
        folders[:] = [
            name
            for name in sorted(folders)
            if not name.startswith(".") and Path(root, name).resolve() not in entered
        ]
        found.extend(Path(root, name) for name in names)
    return sorted(found) if folder.is_dir() else []


def is_recording(path: Path) -> bool:
    return path.suffix.lower() in MEDIA and not path.name.startswith(".")


def recordings_in(folder: Path) -> list[Path]:
    return list(filter(is_recording, files_in(folder)))


def expand(paths: Iterable[Path], *, but: Path | None = None) -> list[Path]:
    """Each file once, with folders opened. An empty folder stays, so that it gets its row.

    Folders' sound files at or below `but` are the separately recorded sound, and are skipped.
    """
    found: dict[Path, Path] = {}
    for path in paths:
        files = files_in(path)
        report_skipped(path, [file for file in files if not (is_recording(file) or file.is_dir())])
        inside = [
            file
            for file in files
            if (is_recording(file) or file.is_dir())
            and not (
                but
                and file.suffix.lower() in SOUNDS
                and file.resolve().is_relative_to(but.resolve())
            )
        ]
        for file in inside or [path]:
            found.setdefault(file.resolve(), file)
    return list(found.values())


def report_skipped(folder: Path, files: Iterable[Path]) -> None:
    """Count them by kind, but not what systems leave in every folder."""
    kinds = Counter(
        "hidden" if file.name.startswith(".") else file.suffix.lower() or "without a suffix"
        for file in files
        if not file.name.startswith(".")
        or (file.suffix.lower() in MEDIA and not file.name.startswith("._"))
    )
    if kinds:
        listed = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common())
        notify(
            f"Skipped {counted(kinds.total(), 'file')} in {folder} that seemed to be no "
            f"recordings ({listed}). A file that you name is always tried."
        )


def printable(path: Path) -> str:
    """The path as text that any output can hold, even where its bytes are not UTF-8."""
    return os.fsencode(path).decode(errors="backslashreplace")


def shared_parts(paths: Iterable[Sequence[str]]) -> int:
    """How many parts all these paths begin with."""
    return len(list(takewhile(lambda parts: len(set(parts)) == 1, zip(*paths, strict=False))))


def relative_url(target: Path, document: Path) -> str:
    """The way from a document to a file. On another drive there is none but the whole path."""
    target, folder = target.resolve(), document.resolve().parent
    if target.anchor != folder.anchor:
        return target.as_uri()
    return f"./{Path(os.path.relpath(target, folder)).as_posix()}"


def way_to(path: Path, document: Path) -> str:
    """A file's path from a document's folder, or its whole path where they share no drive.

    The file keeps its own name, also if it is a link.
    """
    # A ".." leads out of the folder that the document really is in, whatever link led there.
    path, folder = path.parent.resolve() / path.name, document.parent.resolve()
    return Path(os.path.relpath(path, folder) if path.anchor == folder.anchor else path).as_posix()
