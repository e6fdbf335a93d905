"""Saved results as a table.

`read` makes an object of each row, which a million rows cannot afford. So a table that is still as
`score` wrote it goes straight into pandas, and only any other takes that way, as does one
that has corrections.
"""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas
from pandas import DataFrame

from affectfusion.analysis.series import WHO
from affectfusion.core.branches import load_branches
from affectfusion.core.limits import require_room
from affectfusion.results.columns import Columns
from affectfusion.results.reading import parquet_batches, read
from affectfusion.results.schema import DETAILS, PROBABILITY, WORD
from affectfusion.results.tables import as_written

_CHUNK = 20_000
# The table takes at least so many times the memory of its file.
_GROWTH = 1.5


def load_results(path: Path, about: Mapping[str, Any]) -> DataFrame:
    """One file's rows. `about` is its sidecar."""
    with suppress(ValueError, KeyError, TypeError, OSError, StopIteration):  # `read` says why.
        require_room(path, _GROWTH)
        return as_measures(_as_saved(path, about), about)
    return as_measures(read(path).to_pandas(), about)


def as_measures(rows: DataFrame, about: Mapping[str, Any]) -> DataFrame:
    """The columns that an analysis needs, as numbers and as text."""
    branches = load_branches(about)
    declared = Columns.of_header(list(rows), about.get("ratings", ()), branches).declared
    numbers = {name: rows[name].astype(float) for name in rows if declared[name].type is float}
    # A column that someone added is a measure if it is numbers that change within a person. Those
    # that came with the user's intervals are text.
    columns = Columns.of_header(list(rows), branches=branches)
    carried = [name for name in columns.carried if name not in numbers]
    for name in carried:
        if name not in about.get("carried", ()) and (rows.groupby(WHO)[name].nunique() > 1).any():
            with suppress(ValueError, TypeError):
                numbers[name] = rows[name].astype(float)
    worded = (*_text_columns(columns), *carried, *(["corrected"] if "corrected" in rows else []))
    words = {name: rows[name].astype("str").where(rows[name].notna()) for name in worded}
    return DataFrame(words | numbers)


def _text_columns(columns: Columns) -> list[str]:
    return ["file", "person", *columns.label_columns, "error"]


def _as_saved(path: Path, about: Mapping[str, Any]) -> DataFrame:
    """Raises where there is any doubt."""
    chunks = _CHUNKS[path.suffix.lower()](path)
    rows = pandas.concat((_checked(chunk, about) for chunk in chunks), ignore_index=True)
    if rows.empty:
        raise ValueError(path)
    return rows


def _checked(rows: DataFrame, about: Mapping[str, Any]) -> DataFrame:
    columns = Columns.of_header(list(rows), branches=load_branches(about))
    declared = columns.declared
    rows = rows[rows.final.astype(str) == "True"] if "final" in rows else rows
    numbers = rows[[name for name in rows if declared[name].type is float]].astype(float)
    chances = numbers[[name for name in numbers if declared[name] is PROBABILITY]]
    timed = (numbers.start >= 0) & (numbers.end >= numbers.start)
    if not (
        columns.labels
        and all(
            set(rows[name].dropna().unique()) <= set(columns.labels)
            for name in columns.label_columns
        )
        and rows.label.notna().equals(chances.notna().iloc[:, 0])
        and not (np.isinf(numbers).any(axis=None) or ((chances < 0) | (chances > 1)).any(axis=None))
        and (rows.file.notna() & (timed | rows.error.notna())).all()
        and not any(name.endswith(".0") for name in map(str, rows.person.dropna().unique()))
        # Ours in other letters, and pandas's names for a heading that is empty or repeated.
        and not any(name != name.lower() and name.lower() in declared for name in columns.carried)
        and not any(re.search(r"^Unnamed: |\.\d+$", name) for name in columns.carried)
    ):
        raise ValueError("not as `score` wrote it")
    return pandas.concat([rows[[*_text_columns(columns), *columns.carried]], numbers], axis=1)


def _csv(path: Path) -> Iterator[DataFrame]:
    options: Mapping[str, Any] = {"keep_default_na": False, "na_values": [""]}
    declared = Columns.of_header(list(pandas.read_csv(path, nrows=0, **options))).declared
    carried = [name for name, column in declared.items() if column is WORD and name not in DETAILS]
    types = {name: float if one.type in (float, int) else str for name, one in declared.items()}
    with pandas.read_csv(path, dtype=types, chunksize=_CHUNK, **options) as chunks:
        for rows in chunks:
            for name in ("file", "person", "error", *carried):
                rows[name] = rows[name].map(
                    {one: as_written(one) for one in rows[name].dropna().unique()}
                )
            yield rows


def _jsonl(path: Path) -> Iterator[DataFrame]:
    with path.open("rb") as file:
        while rows := [dict(json.loads(line)) for line in islice(file, _CHUNK)]:
            yield DataFrame(rows)


def _parquet(path: Path) -> Iterator[DataFrame]:
    for batch in parquet_batches(path):
        yield DataFrame({name: batch[name].to_pylist() for name in batch.schema.names})


_CHUNKS = {".csv": _csv, ".jsonl": _jsonl, ".parquet": _parquet}
