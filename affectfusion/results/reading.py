"""Opening saved results as a `Timeline`, with or without a review's corrections."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from affectfusion.core.errors import UsageError
from affectfusion.core.notices import notify
from affectfusion.results.columns import Columns
from affectfusion.results.correction_anchors import (
    add_anchors,
    numbered_as_in_version_1,
    resolve_people,
)
from affectfusion.results.correction_applying import apply_corrections, match_corrections
from affectfusion.results.correction_matching import group_by_recording
from affectfusion.results.correction_table import (
    Correction,
    default_corrections_path,
    read_corrections,
)
from affectfusion.results.outputs import read_sidecar
from affectfusion.results.parsing import ResultsParser
from affectfusion.results.table_readers import OBJECT_GROWTH, READERS, Batch
from affectfusion.results.timeline import Timeline, index_recordings


def read(path: str | Path, *, corrections: str | Path | None = None) -> Timeline:
    """Open saved results, even if a spreadsheet, pandas or R has rewritten them.

    Parameters
    ----------
    path
        A ``.csv``, ``.tsv``, ``.xlsx``, ``.jsonl`` or ``.parquet`` file from any release. Its
        sidecar is read too, if it has one.
    corrections
        A table from `review`, to apply to the rows. The files stay as they are.

    Returns
    -------
    Timeline
        The rows in the file's order, without a live log's provisional ones.

    Raises
    ------
    AffectFusionError
        If the file holds no results or a faulty row, or if the corrections are only for other
        recordings.

    Examples
    --------
    >>> timeline = affectfusion.read("results.csv", corrections="results.corrections.csv")
    >>> table = timeline.to_pandas()
    """
    timeline = _read_timeline(Path(path))
    if not corrections:
        return timeline
    by_recording = group_by_recording(
        read_and_migrate_corrections(Path(corrections)), index_recordings(timeline)
    )
    if unmatched := by_recording.get(""):
        other_recording = unmatched[0].path
        problem = f"corrects {other_recording}, which {path} lacks."
        if other_recording.name in {Path(file).name for file in timeline.files}:
            problem += " The one of that name in these results is another recording."
        if len(by_recording) == 1:
            raise UsageError(f"{corrections} {problem}")
        notify(f"{corrections} also {problem}")
    return apply_corrections(timeline, match_corrections(timeline, by_recording))


def read_and_migrate_corrections(table: Path) -> list[Correction]:
    """Read a table of corrections, and bring those of version 1 up to date where possible.

    They get their anchors from the results that they were made on, if those still lie beside the
    table. Otherwise they are returned as they are.
    """
    corrections = read_corrections(table)
    if all(correction.version > 1 for correction in corrections):
        return corrections
    results = _find_version_1_results(table)
    if results is None:
        return corrections
    timeline = _read_timeline(results)
    files = timeline.files
    migrated = []
    for file, file_corrections in group_by_recording(
        corrections, index_recordings(timeline)
    ).items():
        rows = files[file].predictions if file else []
        fitting, unfit, conflicting = resolve_people(file_corrections, rows, timeline.about)
        migrated += [*add_anchors(fitting, rows), *unfit, *conflicting]
    return migrated


def _find_version_1_results(table: Path) -> Path | None:
    """Find the results beside a table that still number people as its corrections do."""
    stem = table.name.removesuffix(".corrections.csv")
    for suffix in READERS:
        results = table.with_name(stem + suffix)
        if default_corrections_path(results) == table and results.exists():
            sidecar = read_sidecar(results)
            if sidecar and numbered_as_in_version_1(sidecar):
                return results
    return None


def _read_timeline(path: Path) -> Timeline:
    sidecar = read_sidecar(path)
    parser = ResultsParser(path, sidecar, growth=OBJECT_GROWTH)
    columns = parser.columns
    predictions = []
    for batch in parser.batches():
        predictions += [columns.prediction(row) for row in _rows(batch, columns)]
    return Timeline(predictions, columns, sidecar)


def _rows(batch: Batch, columns: Columns) -> Iterator[dict[str, Any]]:
    """Turn parsed columns into rows of plain Python values, without their missing cells."""
    values_by_name = {}
    for name, values in batch.items():
        kind = columns.declared[name].type
        if kind in (float, int):
            convert = round if kind is int else float
            values = [None if math.isnan(value) else convert(value) for value in values.tolist()]
        values_by_name[name] = values
    for row in zip(*values_by_name.values(), strict=True):
        yield {name: value for name, value in zip(batch, row, strict=True) if value is not None}
