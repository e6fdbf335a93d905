"""Choosing a writer by the file's suffix."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from affectfusion.atomic import replacing
from affectfusion.errors import UsageError
from affectfusion.outputs import annotations
from affectfusion.outputs.tables import text_file, write_csv, write_jsonl, write_parquet
from affectfusion.timeline import Timeline

TABLES = (".csv", ".jsonl", ".parquet")
_ANNOTATIONS = {
    ".eaf": annotations.write_elan,
    ".textgrid": annotations.write_textgrid,
    ".vtt": annotations.write_webvtt,
}


def check_output(
    path: Path, inputs: Iterable[Path], suffixes: Collection[str] = (*TABLES, *_ANNOTATIONS)
) -> None:
    """Refuse, before any work, an output of unknown format or one that would replace an input."""
    if path.suffix.lower() not in suffixes:
        raise UsageError(f"{path}: the suffix picks the format. Use {', '.join(suffixes)}.")
    if path.is_dir():
        raise UsageError(f"{path} is a folder. Name a file.")
    if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
        raise UsageError(f"{path} is also an input, and would be overwritten. Choose another name.")


def targets(path: Path, recordings: Collection[Path]) -> dict[Path, Path]:
    """Where each recording's rows go. An annotation file describes one recording, so for
    several, `out.eaf` becomes the folder `out/` with `talk.mp4.eaf` and so on."""
    if path.suffix.lower() in TABLES or len(recordings) == 1:
        return dict.fromkeys(recordings, path)
    whole = {recording: recording.resolve() for recording in recordings}
    root = os.path.commonpath([recording.parent for recording in whole.values()])
    folder = path.with_suffix("")
    return {key: folder / f"{file.relative_to(root)}{path.suffix}" for key, file in whole.items()}


def write(path: Path, timelines: Iterable[Timeline]) -> None:
    """Write the timelines, of which there must be one at least, whole or not at all."""
    remaining = iter(timelines)
    first = next(remaining)
    columns, suffix = first.columns, path.suffix.lower()
    rows = (columns.row(one) for part in ([first], remaining) for own in part for one in own)
    with replacing(path) as draft:
        if suffix in _ANNOTATIONS:
            _ANNOTATIONS[suffix](draft, first)
        elif suffix == ".parquet":
            write_parquet(draft, rows, columns.types)
        else:
            with text_file(draft) as file:
                if suffix == ".csv":
                    write_csv(file, rows, columns.types)
                else:
                    write_jsonl(file, rows)
