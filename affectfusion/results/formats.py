"""Which file gets which rows, in which format, and the sidecar beside them."""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from affectfusion import __version__
from affectfusion.core.errors import UsageError
from affectfusion.core.limits import read_bytes
from affectfusion.core.outputs import Output, locked, require_suffix, text
from affectfusion.media.paths import shared_parts
from affectfusion.resolver.identity import with_absolute_paths, with_relative_paths
from affectfusion.results import annotations
from affectfusion.results.columns import Columns
from affectfusion.results.prediction import Prediction
from affectfusion.results.rttm import recording_id, write_rttm
from affectfusion.results.tables import text_file, write_csv, write_jsonl, write_parquet

FORMAT = "affectfusion-results"
SIDECAR_VERSION = 1
# Enough for a few million recordings.
_MOST_SIDECAR_BYTES = 1_000_000_000
_FOR_ANY_NUMBER = (".csv", ".jsonl", ".parquet", ".rttm")
_ANNOTATIONS = (".eaf", ".textgrid", ".vtt")


@dataclass(frozen=True)
class Destination:
    """`places` says where each recording's rows go."""

    places: Mapping[Path, Path]
    output: Output

    def write(
        self, rows: Mapping[Path, Iterable[Prediction]], columns: Columns, about: Mapping[str, Any]
    ) -> None:
        """Replace these places and the sidecar, each whole or not at all."""
        header = {"format": FORMAT, "version": SIDECAR_VERSION, "affectfusion": __version__}
        sidecar = json.dumps(with_relative_paths({**header, **about}, self.output.path), indent=1)
        writers: dict[Path, Callable[[Path], None]] = {
            place: partial(_write, own, columns, about) for place, own in rows.items()
        }
        self.output.write(text(sidecar), writers)


@contextmanager
def destination(
    path: Path,
    recordings: Collection[Path],
    author: str,
    *,
    overwrite: bool,
    inputs: Iterable[Path] = (),
) -> Iterator[Destination]:
    """Claim `path` for these recordings' results."""
    require_suffix(path, (*_FOR_ANY_NUMBER, *_ANNOTATIONS))
    if path.suffix.lower() == ".rttm":
        for name in (name for name, n in Counter(map(recording_id, recordings)).items() if n > 1):
            raise UsageError(
                f'RTTM knows a recording by its name, and several are called "{name}".'
            )
    places = _places(path, recordings)
    files = set(places.values()) or {path}
    output = Output(_sidecar(path), author, overwrite, [*recordings, *inputs], files)
    with locked(path):
        if read_sidecar(path) and not any(file.exists() for file in files):
            output.path.unlink()  # Someone has deleted the results that it described.
        with output.claimed():
            yield Destination(places, output)


def read_sidecar(results: Path) -> dict[str, Any]:
    """What it says of how they were made; nothing where there is none."""
    with suppress(UsageError, ValueError, TypeError, KeyError, AttributeError):
        about = json.loads(read_bytes(_sidecar(results), _MOST_SIDECAR_BYTES))
        if about["format"] == FORMAT:
            about.pop("seal", None)
            return with_absolute_paths(about, _sidecar(results))
    return {}


def _sidecar(results: Path) -> Path:
    return results.with_name(f"{results.name}.json")


def _places(path: Path, recordings: Collection[Path]) -> dict[Path, Path]:
    """An annotation file describes one recording, so for several, `out.eaf` becomes the folder
    `out/` with `talk.mp4.eaf` and so on."""
    if path.suffix.lower() in _FOR_ANY_NUMBER or len(recordings) <= 1:
        return dict.fromkeys(recordings, path)
    whole = {recording: recording.resolve().parts for recording in recordings}
    shared = shared_parts(parts[:-1] for parts in whole.values())
    places = {}
    for recording, (root, *parts) in whole.items():
        # Only on Windows can the roots differ: D:\ becomes the folder D.
        *folders, name = [re.sub(r"\W", "", root), *parts][shared:]
        places[recording] = path.with_suffix("").joinpath(*folders, name + path.suffix)
    return places


def _write(
    predictions: Iterable[Prediction], columns: Columns, about: Mapping[str, Any], path: Path
) -> None:
    suffix, rows = path.suffix.lower(), map(columns.row, predictions)
    if suffix == ".eaf":
        annotations.write_elan(path, list(predictions), about)
    elif suffix == ".textgrid":
        annotations.write_textgrid(path, list(predictions))
    elif suffix == ".vtt":
        annotations.write_webvtt(path, list(predictions))
    elif suffix == ".rttm":
        write_rttm(path, predictions)
    elif suffix == ".parquet":
        write_parquet(path, rows, columns.declared)
    else:
        with text_file(path) as file:
            if suffix == ".csv":
                write_csv(file, rows, columns.declared)
            else:
                write_jsonl(file, rows)
