"""Saving results: which file gets which rows, in which format, and the sidecar beside them.

The sidecar is a JSON file that says how the results were made. Its name is theirs plus ".json".
"""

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
from affectfusion.core.outputs import Output, output_lock, require_suffix, text_writer
from affectfusion.media.paths import common_prefix_length
from affectfusion.resolver.identity import with_absolute_paths, with_relative_paths
from affectfusion.results.annotation_writers import write_elan, write_textgrid, write_webvtt
from affectfusion.results.columns import Columns
from affectfusion.results.prediction import Prediction
from affectfusion.results.rttm import recording_id, write_rttm
from affectfusion.results.table_writers import (
    open_text_output,
    write_csv,
    write_jsonl,
    write_parquet,
)

# The `format` entry that marks a JSON file as a sidecar of results.
FORMAT = "affectfusion-results"
# The version of the sidecar's layout.
SIDECAR_VERSION = 1
# The size in bytes of the largest sidecar that is read. It is enough for a few million recordings.
_MAX_SIDECAR_BYTES = 1_000_000_000
# The suffixes of the formats in which one file holds any number of recordings.
_MULTI_RECORDING_SUFFIXES = (".csv", ".jsonl", ".parquet", ".rttm")
# The suffixes of the formats that need a file for each recording.
_SINGLE_RECORDING_SUFFIXES = (".eaf", ".textgrid", ".vtt")


@dataclass(frozen=True)
class Destination:
    """The files that `claim_destination` has locked and checked for a set of results.

    Attributes
    ----------
    output_paths
        The output file for each recording's rows.
    output
        Writes those files atomically. Its `path` is the sidecar's.
    """

    output_paths: Mapping[Path, Path]
    output: Output

    def write(
        self,
        rows: Mapping[Path, Iterable[Prediction]],
        columns: Columns,
        sidecar: Mapping[str, Any],
    ) -> None:
        """Replace output files and the sidecar, each whole or not at all.

        Parameters
        ----------
        rows
            The predictions for each output file that is to be written.
        columns
            The layout of a table.
        sidecar
            How the results were made. Its paths are stored relative to the sidecar's file.
        """
        header = {"format": FORMAT, "version": SIDECAR_VERSION, "affectfusion": __version__}
        document = with_relative_paths({**header, **sidecar}, self.output.path)
        writers: dict[Path, Callable[[Path], None]] = {
            path: partial(_write_file, predictions, columns, sidecar)
            for path, predictions in rows.items()
        }
        self.output.write(text_writer(json.dumps(document, indent=1)), writers)


@contextmanager
def claim_destination(
    path: Path,
    recordings: Collection[Path],
    author: str,
    *,
    overwrite: bool,
    inputs: Iterable[Path] = (),
) -> Iterator[Destination]:
    """Lock an output for these recordings' results, and check that it may be replaced.

    A sidecar whose results no longer exist is deleted.

    Parameters
    ----------
    path
        The output that the user named. Its suffix chooses the format.
    recordings
        The recordings whose rows it is to hold.
    author
        The command that writes, such as "score". It may replace what it wrote earlier.
    overwrite
        Whether to replace other files too.
    inputs
        Further files that, like the recordings, are never replaced.

    Raises
    ------
    UsageError
        If the format is unknown, or the output is in use or may not be replaced.
    """
    require_suffix(path, (*_MULTI_RECORDING_SUFFIXES, *_SINGLE_RECORDING_SUFFIXES))
    if path.suffix.lower() == ".rttm":
        _require_distinct_rttm_ids(recordings)
    output_paths = _output_paths(path, recordings)
    files = set(output_paths.values()) or {path}
    output = Output(sidecar_path(path), author, overwrite, [*recordings, *inputs], files)
    with output_lock(path):
        if read_sidecar(path) and not any(file.exists() for file in files):
            output.path.unlink()  # Someone has deleted the results that it described.
        with output.claim():
            yield Destination(output_paths, output)


def read_sidecar(results: Path) -> dict[str, Any]:
    """Read the sidecar of these results, with absolute paths. It is empty if absent or damaged."""
    path = sidecar_path(results)
    with suppress(UsageError, ValueError, TypeError, KeyError, AttributeError):
        sidecar = json.loads(read_bytes(path, _MAX_SIDECAR_BYTES))
        if sidecar["format"] == FORMAT:
            sidecar.pop("seal", None)  # The checksums by which `Output` detects edited files.
            return with_absolute_paths(sidecar, path)
    return {}


def sidecar_path(results: Path) -> Path:
    """Return where the sidecar of these results lies, as `a.csv.json` does beside `a.csv`."""
    return results.parent / f"{results.name}.json"


def _require_distinct_rttm_ids(recordings: Iterable[Path]) -> None:
    for name, count in Counter(map(recording_id, recordings)).items():
        if count > 1:
            raise UsageError(
                f'RTTM knows a recording by its name, and several are called "{name}".'
            )


def _output_paths(path: Path, recordings: Collection[Path]) -> dict[Path, Path]:
    """Choose the output file for each recording.

    An annotation file describes one recording, so for several, `out.eaf` becomes the folder `out/`
    with `talk.mp4.eaf` and so on. It mirrors the recordings' folders below their common one.
    """
    if path.suffix.lower() in _MULTI_RECORDING_SUFFIXES or len(recordings) <= 1:
        return dict.fromkeys(recordings, path)
    parts_by_recording = {recording: recording.resolve().parts for recording in recordings}
    shared_count = common_prefix_length(parts[:-1] for parts in parts_by_recording.values())
    output_paths = {}
    for recording, (root, *parts) in parts_by_recording.items():
        # Only on Windows can the roots differ: D:\ becomes the folder D.
        *folders, name = [re.sub(r"\W", "", root), *parts][shared_count:]
        output_paths[recording] = path.with_suffix("").joinpath(*folders, name + path.suffix)
    return output_paths


def _write_file(
    predictions: Iterable[Prediction], columns: Columns, sidecar: Mapping[str, Any], path: Path
) -> None:
    suffix = path.suffix.lower()
    rows = map(columns.row, predictions)
    if suffix == ".eaf":
        write_elan(path, list(predictions), sidecar)
    elif suffix == ".textgrid":
        write_textgrid(path, list(predictions))
    elif suffix == ".vtt":
        write_webvtt(path, list(predictions))
    elif suffix == ".rttm":
        write_rttm(path, predictions)
    elif suffix == ".parquet":
        write_parquet(path, rows, columns.declared)
    else:
        with open_text_output(path) as file:
            if suffix == ".csv":
                write_csv(file, rows, columns.declared)
            else:
                write_jsonl(file, rows)
