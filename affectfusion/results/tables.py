"""Writing CSV, JSON Lines and Parquet."""

import csv
import json
import re
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, TextIO

from affectfusion.results.schema import Column

Rows = Iterable[Mapping[str, Any]]
# Apostrophes that are there already get one more, so that reading can tell ours from them.
_FORMULA = re.compile(r"'*[-=+@\s]")
_NEGATIVE = re.compile(r"-(0|[1-9][0-9]*)(\.[0-9]+)?")


def text_file(path: Path, mode: Literal["w", "a"] = "w") -> TextIO:
    return path.open(mode, encoding="utf-8", errors="backslashreplace", newline="")


def write_csv(file: TextIO, rows: Rows, names: Iterable[str] | None) -> None:
    """Without `names` there is no header."""
    writer = csv.writer(file)
    if names:
        writer.writerow(map(as_text, names))
    writer.writerows(map(as_text, row.values()) for row in rows)


def write_jsonl(file: TextIO, rows: Rows) -> None:
    file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def write_parquet(path: Path, rows: Rows, columns: Mapping[str, Column]) -> None:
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
    # By way of a file, from which Arrow streams, so that memory stays flat. It misreads some
    # of JSON's escapes for characters beyond ASCII.
    with tempfile.TemporaryFile(dir=path.parent) as lines, path.open("wb") as file:
        lines.writelines(f"{json.dumps(row, ensure_ascii=False)}\n".encode() for row in rows)
        lines.seek(0)
        batches = io.read_json(lines, schema)
        try:
            io.write_parquet(batches, file, compression="snappy", max_row_group_size=10_000)
        except Exception as error:  # It passes a full disk on as a plain Exception.
            raise OSError(str(error)) from error


def as_written(cell: str) -> str:
    """A CSV cell without the apostrophe that kept a spreadsheet from running it."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def as_whole(cell: str) -> str:
    """Beside empty cells, pandas makes 1.0 of 1."""
    return re.sub(r"^(\d+)[.,]0$", r"\1", cell)


def as_text(value: Any) -> Any:
    """A CSV cell that no spreadsheet will run."""
    if isinstance(value, list):
        return json.dumps(value, separators=(",", ":"))
    risky = isinstance(value, str) and _FORMULA.match(value) and not _NEGATIVE.fullmatch(value)
    return f"'{value}" if risky else value
