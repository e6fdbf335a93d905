"""Choosing a writer by the file's suffix."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

from affectfusion.core.atomic import replacing
from affectfusion.core.errors import UsageError
from affectfusion.media.paths import shared_parts
from affectfusion.results import annotations
from affectfusion.results.columns import Columns
from affectfusion.results.prediction import Prediction
from affectfusion.results.tables import text_file, write_csv, write_jsonl, write_parquet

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
    if path.suffix.lower() in TABLES or len(recordings) <= 1:
        return dict.fromkeys(recordings, path)
    whole = {recording: recording.resolve().parts for recording in recordings}
    shared = shared_parts(parts[:-1] for parts in whole.values())
    places = {}
    for recording, (root, *parts) in whole.items():
        # Only on Windows can the roots differ: D:\ becomes the folder D.
        *folders, name = [re.sub(r"\W", "", root), *parts][shared:]
        places[recording] = path.with_suffix("").joinpath(*folders, name + path.suffix)
    return places


def write(path: Path, predictions: Iterable[Prediction], columns: Columns) -> None:
    """Write the file whole or not at all."""
    suffix, rows = path.suffix.lower(), map(columns.row, predictions)
    with replacing(path) as draft:
        if suffix in _ANNOTATIONS:
            _ANNOTATIONS[suffix](draft, list(predictions))
        elif suffix == ".parquet":
            write_parquet(draft, rows, columns.declared)
        else:
            with text_file(draft) as file:
                if suffix == ".csv":
                    write_csv(file, rows, columns.declared)
                else:
                    write_jsonl(file, rows)
