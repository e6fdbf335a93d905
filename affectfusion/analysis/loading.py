"""Loading saved results as a data frame, without the cost of a `Prediction` for each row."""

from array import array
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from pandas import DataFrame, Series, StringDtype

from affectfusion.analysis.series import PERSON_KEY
from affectfusion.core.branches import load_branches
from affectfusion.results.columns import Columns
from affectfusion.results.parsing import ResultsParser

# A data frame takes at least this many times the memory of its file.
_FRAME_GROWTH = 1.5


def load_results(path: Path, sidecar: Mapping[str, Any]) -> DataFrame:
    """Read one file of results, with the columns that `select_analysis_columns` keeps.

    Raises
    ------
    UsageError
        If the file holds no results or a faulty row, as `read` does.
    """
    parser = ResultsParser(path, sidecar, growth=_FRAME_GROWTH)
    declared = parser.columns.declared
    texts: dict[str, list[str | None]] = {
        name: [] for name in (*_text_columns(parser.columns), *parser.columns.user_columns)
    }
    # These arrays grow in place. Concatenating the batches instead would double the peak memory.
    numbers = {name: array("d") for name, column in declared.items() if column.type is float}
    # `final` is not kept, but the parser needs it to drop the provisional rows of a live log.
    for batch in parser.batches(skip=declared.keys() - {*texts, *numbers, "final"}):
        for name in texts:
            texts[name] += batch[name]
        for name in numbers:
            numbers[name].frombytes(batch[name].tobytes())
    table: dict[str, Any] = {name: Series(texts.pop(name), dtype="str") for name in list(texts)}
    table |= {name: np.frombuffer(values) for name, values in numbers.items()}
    return select_analysis_columns(DataFrame(table, copy=False), sidecar)


def select_analysis_columns(rows: DataFrame, sidecar: Mapping[str, Any]) -> DataFrame:
    """Keep the columns of results that an analysis needs, each as either text or floats.

    A column that someone added becomes a measure if it holds numbers that change within a person.
    Otherwise it is text, as are all that came with the user's intervals (`--segments`).
    """
    branches = load_branches(sidecar)
    declared = Columns.from_header(list(rows), sidecar.get("ratings", ()), branches).declared
    numbers = {name: rows[name].astype(float) for name in rows if declared[name].type is float}
    columns = Columns.from_header(list(rows), branches=branches)
    # The "carried" columns are those that are not affectfusion's own.
    added = [name for name in columns.user_columns if name not in numbers]
    for name in added:
        from_intervals = name in sidecar.get("carried", ())
        if not from_intervals and (rows.groupby(PERSON_KEY)[name].nunique() > 1).any():
            with suppress(ValueError, TypeError):
                numbers[name] = rows[name].astype(float)
    text_names = [*_text_columns(columns), *added]
    if "corrected" in rows:
        text_names.append("corrected")
    texts = {name: _as_text(rows[name]) for name in text_names}
    return DataFrame(texts | numbers)


def _as_text(column: Series) -> Series:
    """Convert a column to strings. Before pandas 3, `astype` turns a missing value into "nan"."""
    if isinstance(column.dtype, StringDtype):
        return column
    return column.astype("str").where(column.notna())


def _text_columns(columns: Columns) -> list[str]:
    return ["file", "person", *columns.label_columns, "error"]
