"""Find recordings in folders by their suffixes, and format paths for results and reports."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from affectfusion.core.notices import format_count, notify

# The lower-case suffixes of still pictures, audio files and video files.
PICTURE_SUFFIXES = set(
    ".jpg .jpeg .jpe .jfif .jp2 .png .bmp .tif .tiff .webp .pgm .ppm .avif .heic .heif .hif".split()
)
AUDIO_SUFFIXES = set(
    ".wav .wave .bwf .w64 .rf64 .mp3 .mp2 .mpga .flac .ogg .oga .opus .spx .weba .m4a .m4b .m4r "
    ".aac .ac3 .eac3 .dts .wma .aif .aiff .aifc .au .snd .amr .awb .3ga .caf .mka .ape .wv .tta "
    ".sph .nist .gsm .voc .ra .dss".split()
)
VIDEO_SUFFIXES = set(
    ".mp4 .m4v .mov .qt .mkv .webm .avi .divx .flv .f4v .wmv .asf .mpg .mpeg .mpe .m2v .vob .vro "
    ".mod .tod .mts .m2ts .m2t .ts .3gp .3g2 .3gpp .ogv .ogm .mxf .dv .rm .rmvb .wtv .nut .y4m "
    ".h264 .h265 .hevc .mjpeg .mjpg .gif".split()
)
MEDIA_SUFFIXES = PICTURE_SUFFIXES | AUDIO_SUFFIXES | VIDEO_SUFFIXES


def list_files(folder: Path) -> list[Path]:
    """List all files below a folder, sorted, following symbolic links.

    Hidden folders are not entered. A folder that cannot be read is listed itself, so that its error
    can be reported. A path that is no folder gives an empty list.
    """
    files: list[Path] = []
    visited = set()
    for root, subfolders, names in os.walk(
        folder, onerror=lambda error: files.append(Path(error.filename)), followlinks=True
    ):
        visited.add(Path(root).resolve())
        subfolders[:] = [
            name
            for name in sorted(subfolders)
            if not name.startswith(".") and Path(root, name).resolve() not in visited
        ]
        files.extend(Path(root, name) for name in names)
    return sorted(files) if folder.is_dir() else []


def is_recording(path: Path) -> bool:
    """Return whether a file has a suffix in `MEDIA_SUFFIXES` and is not hidden."""
    return path.suffix.lower() in MEDIA_SUFFIXES and not path.name.startswith(".")


def list_recordings(folder: Path) -> list[Path]:
    """List the video, audio and picture files below a folder, sorted."""
    return [file for file in list_files(folder) if is_recording(file)]


def expand_paths(paths: Iterable[Path], *, separate_audio: Path | None = None) -> list[Path]:
    """Replace each folder by the recordings below it, and tell the user what else was there.

    Parameters
    ----------
    paths
        Files and folders. A file that is named here is kept, whatever its suffix.
    separate_audio
        The file or folder of separately recorded audio. Audio files at or below it are not taken
        from folders.

    Returns
    -------
    list of Path
        Each file once, in order. An empty or unreadable folder stays, so that it gets an error row.
    """

    def is_separate_audio(file: Path) -> bool:
        if not separate_audio or file.suffix.lower() not in AUDIO_SUFFIXES:
            return False
        return file.resolve().is_relative_to(separate_audio.resolve())

    by_real_path: dict[Path, Path] = {}
    for path in paths:
        recordings, skipped = [], []
        for file in list_files(path):
            if not (is_recording(file) or file.is_dir()):
                skipped.append(file)
            elif not is_separate_audio(file):
                recordings.append(file)
        _report_skipped(path, skipped)
        for file in recordings or [path]:
            by_real_path.setdefault(file.resolve(), file)
    return list(by_real_path.values())


def _report_skipped(folder: Path, files: Iterable[Path]) -> None:
    """Warn of skipped files, counted by suffix. Dot files count only with a media suffix."""
    counts = Counter[str]()
    for file in files:
        suffix = file.suffix.lower()
        if not file.name.startswith("."):
            counts[suffix or "without a suffix"] += 1
        # A name that begins with "._" is macOS's metadata about another file.
        elif suffix in MEDIA_SUFFIXES and not file.name.startswith("._"):
            counts["hidden"] += 1
    if counts:
        summary = ", ".join(f"{count} {kind}" for kind, count in counts.most_common())
        notify(
            f"Skipped {format_count(counts.total(), 'file')} in {folder} that seemed to be no "
            f"recordings ({summary}). A file that you name is always tried."
        )


def printable_path(path: Path) -> str:
    """Return a path as text that any output can hold, escaping bytes that are not UTF-8."""
    return os.fsencode(path).decode(errors="backslashreplace")


def common_prefix_length(paths: Iterable[Sequence[str]]) -> int:
    """Count the leading parts that all paths have in common. Each path is a sequence of parts."""
    length = 0
    for parts in zip(*paths, strict=False):
        if len(set(parts)) > 1:
            break
        length += 1
    return length


def relative_path(path: Path, document: Path) -> str:
    """Return a file's path relative to a document's folder, with forward slashes.

    It is absolute if the two are on different drives. A symbolic link keeps its own name.
    """
    # The folders are resolved, because ".." leads out of a link's target and not out of the link.
    path = path.parent.resolve() / path.name
    folder = document.parent.resolve()
    if path.anchor != folder.anchor:
        return path.as_posix()
    return Path(os.path.relpath(path, folder)).as_posix()


def relative_url(target: Path, document: Path) -> str:
    """Return `relative_path` as a link, with symbolic links followed.

    It starts with "./" and is not percent-encoded, or is a file URI if the drives differ.
    """
    path = relative_path(target.resolve(), document.resolve())
    return Path(path).as_uri() if Path(path).is_absolute() else f"./{path}"
