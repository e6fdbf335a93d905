"""Opening saved results, also after a trip through a spreadsheet, pandas or R."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from affectfusion.core.branches import load_branches
from affectfusion.core.errors import UsageError
from affectfusion.core.labels import canonical
from affectfusion.core.limits import require_room, room
from affectfusion.core.notices import notify
from affectfusion.core.sheets import read_rows
from affectfusion.results.anchoring import anchored, numbered_as_in_version_1, resolve
from affectfusion.results.columns import Columns
from affectfusion.results.correcting import corrected, fitted
from affectfusion.results.corrections import Correction, read_corrections, table_beside
from affectfusion.results.formats import read_sidecar
from affectfusion.results.prediction import Prediction
from affectfusion.results.reach import by_file
from affectfusion.results.schema import GROUPS, PROBABILITY, SCALES
from affectfusion.results.tables import as_whole, as_written
from affectfusion.results.timeline import Timeline, recordings_of

_REQUIRED = ("file", "person", "start", "end", "label")
_OURS = {name.lower(): name for name in Columns((), (), (*GROUPS, "branches"), (), SCALES).declared}
_AS_PYTHON = str.maketrans(",\N{MINUS SIGN}", ".-")
_TRUTHS = {"true": True, "false": False, "1": True, "0": False}
# A row as an object takes at least so many times the memory of its line.
_GROWTH = 10
# Each row's number, and its cells.
_Rows = Iterator[tuple[int, Mapping[str, Any]]]


def read(path: str | Path, *, corrections: str | Path | None = None) -> Timeline:
    """The results in a .csv, .jsonl or .parquet file, without a live log's provisional rows.
    `corrections` is a table from `review` to apply to them."""
    timeline = _read(Path(path))
    if not corrections:
        return timeline
    given = by_file(migrated_corrections(Path(corrections)), recordings_of(timeline))
    if others := given.get(""):
        lacking = f"corrects {others[0].path}, which {path} lacks."
        if others[0].path.name in {Path(file).name for file in timeline.files}:
            lacking += " The one of that name in these results is another recording."
        if len(given) == 1:
            raise UsageError(f"{corrections} {lacking}")
        notify(f"{corrections} also {lacking}")
    return corrected(timeline, fitted(timeline, given))


def migrated_corrections(table: Path) -> list[Correction]:
    """A table's corrections. Those of version 1 get their anchors from the results that they were
    made on, if those still lie beside the table."""
    corrections = read_corrections(table)
    if all(correction.version > 1 for correction in corrections):
        return corrections
    stem = table.name.removesuffix(".corrections.csv")
    for results in (table.with_name(stem + suffix) for suffix in _READERS):
        beside = table_beside(results) == table and results.exists()
        if beside and (about := read_sidecar(results)) and numbered_as_in_version_1(about):
            break
    else:
        return corrections
    timeline, migrated = _read(results), []
    files = timeline.files
    for file, given in by_file(corrections, recordings_of(timeline)).items():
        rows = files[file].predictions if file else []
        fitting, unfit, conflicting = resolve(given, rows, about)
        migrated += [*anchored(fitting, rows), *unfit, *conflicting]
    return migrated


def _read(path: Path) -> Timeline:
    if path.suffix.lower() not in _READERS:
        raise UsageError(f"{path}: results are read from .csv, .xlsx, .jsonl and .parquet files.")
    try:
        require_room(path, _GROWTH)
        rows = _READERS[path.suffix.lower()](path)
        if not (first := next(rows, None)):
            raise UsageError(f"{path} has no rows.")
        about = read_sidecar(path)
        columns = Columns.of_header(list(first[1]), about.get("ratings", ()), load_branches(about))
        if not (columns.labels and first[1].keys() >= set(_REQUIRED)):
            raise UsageError(
                f"{path} holds no results, which have the columns {', '.join(_REQUIRED)} "
                "and p_<label>."
            )
        predictions = [
            _prediction(cells, columns, f"{path}, row {number}")
            for number, cells in chain([first], rows)
        ]
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from error
    return Timeline([one for one in predictions if one.final], columns, about)


def _prediction(cells: Mapping[str, Any], columns: Columns, where: str) -> Prediction:
    # R writes NA for nothing. Elsewhere it may be someone's initials.
    from_r = "NA" in (cells.get("error"), cells.get("confidence"))
    values = {}
    for name, cell in cells.items():
        if name not in columns.declared:
            raise UsageError(f'{where} has the column "{name}", which the first row lacks.')
        kind = columns.declared[name].type
        if cell in (None, "") or (cell == "NA" and (from_r or kind is not str)):
            continue
        try:
            values[name] = _PARSERS[kind](cell)
            if columns.declared[name] is PROBABILITY and not 0 <= values[name] <= 1:
                raise ValueError(cell)
        except (ValueError, TypeError, KeyError) as error:
            raise UsageError(f'{where}: the {name} cannot be "{str(cell)[:40]}".') from error
    for name in values.keys() & columns.label_columns:
        label = values[name] if values[name] in columns.labels else canonical(values[name])
        if label not in columns.labels:
            raise UsageError(f'{where}: "{label}" is none of {", ".join(columns.labels)}.')
        values[name] = label
    if "file" not in values:
        raise UsageError(f"{where}: the file is empty.")
    if "error" not in values and not 0 <= values.get("start", -1) <= values.get("end", -1):
        raise UsageError(f"{where} needs a start, and an end that is not before it.")
    if "person" in values:
        values["person"] = as_whole(values["person"])
    return columns.prediction(values)


def _number(cell: Any) -> float:
    number = float(cell.translate(_AS_PYTHON) if isinstance(cell, str) else cell)
    if not math.isfinite(number):
        raise ValueError(cell)
    return number


def _vector(cell: Any) -> list[float]:
    values = json.loads(cell) if isinstance(cell, str) else cell
    return [math.nan if one is None else float(one) for one in values]


def _spelled(name: str, heading: str) -> str:
    """Our columns are known however they are spelled. The user's keep their spelling."""
    return _OURS.get(name) or as_written(
        heading.lower() if re.search(r"(^|_)p_", name) else heading
    )


def _csv(path: Path) -> _Rows:
    names: list[str] = []
    for row in read_rows(path, _REQUIRED, roles=(), most_bytes=room(_GROWTH)):
        names = names or [_spelled(one.name, one.spelled) for one in row.headings.values()]
        yield row.number, dict(zip(names, map(as_written, row.cells.values()), strict=True))


def _jsonl(path: Path) -> _Rows:
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                if line.strip():
                    yield number, dict(json.loads(line))
            except (ValueError, TypeError) as error:
                raise UsageError(f"{path}, row {number} is not a JSON object.") from error


def _parquet(path: Path) -> _Rows:
    batches = (batch.to_struct_array().to_pylist() for batch in parquet_batches(path))
    for number, cells in enumerate(chain.from_iterable(batches), 1):
        yield number, {k: v for k, v in cells.items() if not k.startswith("__index_level")}


def parquet_batches(path: Path) -> Iterator[Any]:
    from arro3.io import read_parquet

    with path.open("rb") as file:
        # On a file that does not end as Parquet does, the library panics aloud.
        file.seek(max(path.stat().st_size - 4, 0))
        if file.read() != b"PAR1":
            raise UsageError(f"{path} is not a Parquet file, or is cut short.")
        try:
            yield from read_parquet(file)
        except (KeyboardInterrupt, GeneratorExit):
            raise
        except BaseException as error:  # A panic is no Exception.
            raise UsageError(f"{path} is damaged: {error}") from error


_READERS = {".csv": _csv, ".tsv": _csv, ".xlsx": _csv, ".jsonl": _jsonl, ".parquet": _parquet}
_PARSERS: dict[type, Any] = {
    str: str,
    float: _number,
    int: lambda cell: round(_number(cell)),
    bool: lambda cell: _TRUTHS[str(cell).lower()],
    list: _vector,
}
