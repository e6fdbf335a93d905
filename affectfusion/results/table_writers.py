"""Writing rows as CSV, JSON Lines and Parquet, with CSV cells escaped against formula injection.

`table_readers` reads these formats again.
"""

import csv
import json
import re
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, TextIO

from affectfusion.results.schema import Column

# Rows of cells by column name.
Rows = Iterable[Mapping[str, Any]]
# The start of a cell that a spreadsheet may run as a formula. If it has apostrophes already,
# it still gets one more, so that unescaping restores the cell exactly.
_FORMULA = re.compile(r"'*[-=+@\s]")
# A plain negative number, which is harmless and so is not escaped.
_NEGATIVE = re.compile(r"-(0|[1-9][0-9]*)(\.[0-9]+)?")


def open_text_output(path: Path, mode: Literal["w", "a"] = "w") -> TextIO:
    """Open a UTF-8 file to write or append to, without translating its line ends."""
    return path.open(mode, encoding="utf-8", errors="backslashreplace", newline="")


def write_csv(file: TextIO, rows: Rows, names: Iterable[str] | None) -> None:
    """Write rows as CSV, escaping any cell that looks like a formula.

    Parameters
    ----------
    file
        An open text file.
    rows
        Each row's cells, in the order of the columns.
    names
        The header, or None to write none.
    """
    writer = csv.writer(file)
    if names:
        writer.writerow(map(escape_cell, names))
    writer.writerows(map(escape_cell, row.values()) for row in rows)


def write_jsonl(file: TextIO, rows: Rows) -> None:
    """Write each row as a JSON object on a line of its own."""
    file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def write_parquet(path: Path, rows: Rows, columns: Mapping[str, Column]) -> None:
    """Write rows as Parquet, in memory that does not grow with their number.

    Parameters
    ----------
    path
        The file to write. A temporary file is made beside it.
    rows
        Each row's cells.
    columns
        The columns, in order, whose types become the file's schema.
    """
    from arro3 import io
    from arro3.core import DataType, Field, Schema

    types = {
        str: DataType.string(),
        float: DataType.float64(),
        int: DataType.int64(),
        bool: DataType.bool(),
        list: DataType.list(Field("item", DataType.float32())),
    }
    schema = Schema([Field(name, types[column.type]) for name, column in columns.items()])
    # The rows go into a JSON Lines file, from which Arrow streams them. They are not escaped to
    # ASCII, since Arrow misreads some of JSON's escapes.
    with tempfile.TemporaryFile(dir=path.parent) as lines, path.open("wb") as file:
        lines.writelines(f"{json.dumps(row, ensure_ascii=False)}\n".encode() for row in rows)
        lines.seek(0)
        batches = io.read_json(lines, schema)
        try:
            io.write_parquet(batches, file, compression="snappy", max_row_group_size=10_000)
        except Exception as error:  # Arrow reports a full disk as a plain Exception.
            raise OSError(str(error)) from error


def unescape_cell(cell: str) -> str:
    """Remove the apostrophe that `escape_cell` put before a CSV cell."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def strip_decimal_zero(cell: str) -> str:
    """Turn "1.0" back into "1". pandas writes whole numbers so in a column with empty cells."""
    return re.sub(r"^(\d+)[.,]0$", r"\1", cell)


def escape_cell(value: Any) -> Any:
    """Make a value safe as a CSV cell: a formula gets an apostrophe, and a list becomes JSON."""
    if isinstance(value, list):
        return json.dumps(value, separators=(",", ":"))
    is_formula = isinstance(value, str) and _FORMULA.match(value) and not _NEGATIVE.fullmatch(value)
    return f"'{value}" if is_formula else value
