"""CSV, JSON Lines and Parquet."""

import csv
import json
from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

Rows = Iterable[Mapping[str, Any]]
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def text_file(path: Path) -> TextIO:
    return path.open("w", encoding="utf-8", errors="backslashreplace", newline="")


def write_csv(file: TextIO, rows: Rows, names: Iterable[str]) -> None:
    writer = csv.writer(file)
    writer.writerow(map(inert, names))
    writer.writerows(map(inert, row.values()) for row in rows)


def write_jsonl(file: TextIO, rows: Rows) -> None:
    file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def write_parquet(path: Path, rows: Rows, types: Mapping[str, type]) -> None:
    import pyarrow
    from pyarrow import parquet

    kinds = {str: "string", float: "float64", int: "int64", bool: "bool"}
    schema = pyarrow.schema([(name, kinds[kind]) for name, kind in types.items()])
    remaining = iter(rows)
    with parquet.ParquetWriter(path, schema) as writer:
        while batch := list(islice(remaining, 10_000)):
            writer.write_table(pyarrow.Table.from_pylist(batch, schema))


def inert(value: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
