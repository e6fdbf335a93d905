"""Splitting a CSV, Excel, JSON Lines or Parquet file of results into batches of raw cells.

There is one reader for each format. None of them validates a cell: that is the job of `parsing`.
Batches are stored by column, so that a million rows need no million objects.
"""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from affectfusion.core.errors import UsageError
from affectfusion.core.headers import Heading, parse_header
from affectfusion.core.limits import max_loadable_bytes, require_fits_in_memory
from affectfusion.core.sheets import Row, read_rows
from affectfusion.results.columns import Columns
from affectfusion.results.schema import COLUMN_GROUPS, SCALES
from affectfusion.results.table_writers import unescape_cell

# Consecutive rows, by column name. A column is a list with None for an empty cell, or a float array
# with NaN for one.
Batch = dict[str, Any]
# The columns that every table of results has, besides its probabilities.
REQUIRED_COLUMNS = ("file", "person", "start", "end", "label")
# A row as a Python object takes at least this many times the memory of its line in the file.
OBJECT_GROWTH = 10
# The number of rows in a batch.
_BATCH_ROWS = 4096
# The spelling of each column with a fixed name, by its lower-case form.
_SPELLINGS = {
    name.lower(): name
    for name in Columns((), groups=(*COLUMN_GROUPS, "branches"), ratings=SCALES).declared
}


class _ArrowError(Exception):
    """Arrow cannot read a file, or would not read it as a spreadsheet does."""


def read_batches(path: Path, growth: float) -> Iterator[Batch]:
    """Read a table in the format that its suffix names.

    Parameters
    ----------
    path
        The results.
    growth
        The memory that the caller will need, as a multiple of the file's size.

    Yields
    ------
    Batch
        At least one row. The first batch has exactly the columns of the table's header.

    Raises
    ------
    UsageError
        If the file is of another format, unreadable, damaged or too large.
    """
    if path.suffix.lower() not in READERS:
        raise UsageError(f"{path}: results are read from .csv, .xlsx, .jsonl and .parquet files.")
    try:
        require_fits_in_memory(path, growth)
        yield from READERS[path.suffix.lower()](path)
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from error


def row_number(path: Path, index: int) -> int:
    """Return the number that the user sees for the row at `index`, by reading the file again."""
    if path.suffix.lower() == ".parquet":
        return index + 1
    if path.suffix.lower() == ".jsonl":
        number, _ = next(islice(_json_objects(path), index, None))
        return number
    return _sheet_rows(path)[index].number


def _read_sheet(path: Path) -> Iterator[Batch]:
    """Read a CSV, TSV or Excel file.

    Arrow is tried first, since it is many times faster. From the first batch that is irregular (a
    blank row, a padded cell, a decimal comma), the slower but tolerant `read_rows` takes over.
    """
    rows_done = 0
    if path.suffix.lower() == ".csv" and path.is_file():
        with suppress(_ArrowError):
            for batch in _split_plain_csv(path):
                yield batch
                rows_done += len(batch["file"])
            if rows_done:
                return
    rows = _sheet_rows(path)
    for first in range(rows_done, len(rows), _BATCH_ROWS):
        chunk = rows[first : first + _BATCH_ROWS]
        yield {
            _column_name(heading): [unescape_cell(row.cells[key]) for row in chunk]
            for key, heading in chunk[0].headings.items()
        }


def _sheet_rows(path: Path) -> list[Row]:
    require_fits_in_memory(path, OBJECT_GROWTH)
    return read_rows(path, REQUIRED_COLUMNS, roles=(), max_bytes=max_loadable_bytes(OBJECT_GROWTH))


def _split_plain_csv(path: Path) -> Iterator[Batch]:
    """Read comma-separated rows under a header on line 1, or else raise `_ArrowError`."""
    from arro3.core import DataType, Field, Schema
    from arro3.io import read_csv

    with path.open("rb") as file, _arrow_errors():
        header = next(csv.reader([file.readline().decode("utf-8-sig")], skipinitialspace=True))
        headings = parse_header(header, roles=())
        keys = {heading.name for heading in headings if heading.name}
        if len(keys) < len(headings) or not keys.issuperset(REQUIRED_COLUMNS):
            raise _ArrowError("a heading is missing, empty or repeated")
        names = [_column_name(heading) for heading in headings]
        declared = Columns.from_header(names).declared
        numeric = {name for name in names if declared[name].type in (float, int)}
        fields = [
            Field(name, DataType.float64() if name in numeric else DataType.string())
            for name in names
        ]
        for records in read_csv(file, Schema(fields), has_header=False, batch_size=_BATCH_ROWS):
            if records["file"].null_count:
                raise _ArrowError("a row may be blank")
            yield {
                name: _plain_numbers(records[name])
                if name in numeric
                else _plain_text(records[name])
                for name in names
            }


def _plain_numbers(column: Any) -> np.ndarray:
    numbers = _to_floats(column)
    if np.isfinite(numbers).sum() + column.null_count < len(numbers):
        raise _ArrowError('a cell says "nan" or "inf"')
    return numbers


def _plain_text(column: Any) -> list[str | None]:
    if column.null_count == len(column):
        return [None] * len(column)
    cells: list[str | None] = column.to_pylist()
    distinct = {cell for cell in set(cells) if cell}
    if any(cell != cell.strip() or re.search(r"[\r\n\0]", cell) for cell in distinct):
        raise _ArrowError("a cell is padded, or a stray quote may have swallowed rows")
    if any(cell.startswith("'") for cell in distinct):
        return [cell and unescape_cell(cell) for cell in cells]
    return cells


def _column_name(heading: Heading) -> str:
    """Recognise our own columns in upper or lower case. The user's keep their spelling."""
    if heading.name in _SPELLINGS:
        return _SPELLINGS[heading.name]
    is_probability = re.search(r"(^|_)p_", heading.name)
    return unescape_cell(heading.original.lower() if is_probability else heading.original)


def _read_jsonl(path: Path) -> Iterator[Batch]:
    rows = (row for _, row in _json_objects(path))
    # The first row is a batch of its own, since its keys are the table's header.
    chunk = list(islice(rows, 1))
    while chunk:
        yield _by_column(chunk)
        chunk = list(islice(rows, _BATCH_ROWS))


def _json_objects(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield the number and the object of each line that is not blank."""
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                if line.strip():
                    yield number, dict(json.loads(line))
            except (ValueError, TypeError) as error:
                raise UsageError(
                    f"{path}, row {number} is not a JSON object. JSON Lines has one on each line."
                ) from error


def _by_column(rows: Sequence[Mapping[str, Any]]) -> Batch:
    names: Iterable[str] = dict.fromkeys(chain.from_iterable(rows))
    return {name: [row.get(name) for row in rows] for name in names}


def _read_parquet(path: Path) -> Iterator[Batch]:
    from arro3.core import DataType
    from arro3.io import read_parquet

    with path.open("rb") as file:
        # On a file that does not end as Parquet does, the library prints a Rust panic.
        file.seek(max(path.stat().st_size - 4, 0))
        if file.read() != b"PAR1":
            raise UsageError(f"{path} is not a Parquet file, or is cut short.")
        try:
            with _arrow_errors():
                for records in read_parquet(file):
                    columns = zip(records.schema.names, records.columns, strict=True)
                    yield {
                        name: _to_floats(cells) if DataType.is_float64(cells) else cells.to_pylist()
                        for name, cells in columns
                        if not name.startswith("__index_level")  # pandas saves its index so.
                    }
        except _ArrowError as error:
            raise UsageError(f"{path} is damaged: {error}") from error


def _to_floats(column: Any) -> np.ndarray:
    """Convert an Arrow column of floats, with NaN for null, which `to_numpy` refuses."""
    if column.null_count == len(column):
        return np.full(len(column), np.nan)
    if column.null_count:
        return np.fromiter(column.to_pylist(), float, len(column))
    return np.array(column.to_numpy())


@contextmanager
def _arrow_errors() -> Iterator[None]:
    """Raise an `_ArrowError` for any failure, also for a Rust panic, which is no `Exception`."""
    try:
        yield
    except (KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:
        raise _ArrowError(str(error)) from error


# The reader for each suffix.
READERS = {
    ".csv": _read_sheet,
    ".tsv": _read_sheet,
    ".xlsx": _read_sheet,
    ".jsonl": _read_jsonl,
    ".parquet": _read_parquet,
}
