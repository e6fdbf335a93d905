"""Parsing and checking the cells of saved results, whatever the file's format.

The rules for headings, missing values, numbers and labels are all here. They work on whole columns,
and serve both `read`, which makes a `Prediction` of each row, and `analyse`, which makes a data
frame. The table may have been through a spreadsheet, pandas or R.
"""

import json
import math
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from itertools import chain, compress
from pathlib import Path
from typing import Any

import numpy as np

from affectfusion.core.branches import load_branches
from affectfusion.core.errors import UsageError
from affectfusion.core.labels import canonical_label
from affectfusion.results.columns import Columns
from affectfusion.results.schema import PROBABILITY
from affectfusion.results.table_readers import REQUIRED_COLUMNS, Batch, read_batches, row_number
from affectfusion.results.table_writers import strip_decimal_zero

# Translates a decimal comma and a typographic minus into what `float` reads.
_TO_PYTHON_NUMBER = str.maketrans(",\N{MINUS SIGN}", ".-")
# The ways to write a truth value, in lower case.
_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}
# How R writes a missing value. In a table from elsewhere, it may be someone's initials.
_R_MISSING = "NA"
# The most characters of a faulty cell that an error quotes.
_MAX_QUOTED = 40


class _BadRow(Exception):
    """A row is faulty. The message is the text that follows "FILE, row N" in the error."""


class ResultsParser:
    """Reads one file of results once, as batches of checked values.

    Parameters
    ----------
    path
        A CSV, TSV, Excel, JSON Lines or Parquet file.
    sidecar
        Its sidecar, which names the model's own scales and branches. It may be empty.
    growth
        The memory that the caller will need, as a multiple of the file's size. A file that would
        not fit is refused.

    Attributes
    ----------
    columns
        The layout that the header implies.

    Raises
    ------
    UsageError
        If the file cannot be read, or holds no results.
    """

    def __init__(self, path: Path, sidecar: Mapping[str, Any], *, growth: float) -> None:
        raw_batches = read_batches(path, growth)
        first = next(raw_batches, None)
        if first is None:
            raise UsageError(f"{path} has no rows.")
        header = list(first)
        self.columns = Columns.from_header(
            header, sidecar.get("ratings", ()), load_branches(sidecar)
        )
        if not (self.columns.labels and set(header).issuperset(REQUIRED_COLUMNS)):
            raise UsageError(
                f"{path} holds no results, which have the columns {', '.join(REQUIRED_COLUMNS)} "
                "and p_<label>."
            )
        self._path = path
        self._raw_batches = chain([first], raw_batches)

    def batches(self, skip: Collection[str] = ()) -> Iterator[Batch]:
        """Parse the rows, leaving out a live log's provisional ones.

        Parameters
        ----------
        skip
            Optional columns, such as embeddings, that are neither parsed nor returned.

        Yields
        ------
        Batch
            The columns of `columns.declared` that are not skipped, even if the file lacks them.
            Numbers are float arrays with NaN where missing, and the rest are lists with None.

        Raises
        ------
        UsageError
            At the first faulty row, which it names.
        """
        rows_done = 0
        for raw in self._raw_batches:
            try:
                batch = self._parse(raw, skip)
            except _BadRow:
                self._raise_for_first_bad_row(raw, skip, rows_done)
                raise
            rows_done += _row_count(raw)
            yield _final_rows(batch)

    def _raise_for_first_bad_row(self, raw: Batch, skip: Collection[str], first: int) -> None:
        """Parse a faulty batch again row by row. `first` is its first row's index in the file."""
        for index in range(_row_count(raw)):
            try:
                self._parse({name: cells[index : index + 1] for name, cells in raw.items()}, skip)
            except _BadRow as fault:
                number = row_number(self._path, first + index)
                raise UsageError(f"{self._path}, row {number}{fault}") from fault

    def _parse(self, raw: Batch, skip: Collection[str]) -> Batch:
        declared = self.columns.declared
        for name, cells in raw.items():
            if name not in declared and any(cell is not None for cell in cells):
                raise _BadRow(f' has the column "{name}", which the first row lacks.')
        raw = dict.fromkeys(declared, [None] * _row_count(raw)) | raw
        batch: Batch = {}
        for name, column in declared.items():
            if name in skip:
                continue
            if column.type in (float, int):
                batch[name] = _parse_numbers(name, raw[name], column is PROBABILITY)
            elif column.type is list:
                batch[name] = [_parse_cell(name, cell, _parse_vector) for cell in raw[name]]
            elif column.type is bool:
                batch[name] = [_parse_cell(name, cell, _parse_boolean) for cell in raw[name]]
            else:
                batch[name] = self._parse_text(name, raw)
        _check_rows(batch)
        self._fill_in_labels(batch)
        return batch

    def _parse_text(self, name: str, raw: Batch) -> list[str | None]:
        """Parse a column of text or labels. Each distinct cell is parsed, and stored, once."""
        cells, distinct = _to_strings(raw[name])
        if _R_MISSING in distinct:
            # "NA" is either R's missing value or real text, such as initials. A row normally lacks
            # its error or its confidence, so R wrote it if one of those two is "NA" as well.
            rows = zip(cells, raw["error"], raw["confidence"], strict=True)
            cells = [
                None if cell == _R_MISSING and cell in (error, confidence) else cell
                for cell, error, confidence in rows
            ]
            distinct = set(cells)
        values: dict[str | None, str | None] = {None: None, "": None}
        for cell in filter(None, distinct):
            if name in self.columns.label_columns:
                values[cell] = self._parse_label(cell)
            else:
                values[cell] = strip_decimal_zero(cell) if name == "person" else cell
        return list(map(values.__getitem__, cells))

    def _parse_label(self, cell: str) -> str:
        labels = self.columns.labels
        label = cell if cell in labels else canonical_label(cell)
        if label not in labels:
            raise _BadRow(f': "{label}" is none of {", ".join(labels)}.')
        return label

    def _fill_in_labels(self, batch: Batch) -> None:
        """Give each empty label the most probable class, where the row has probabilities."""
        labels = self.columns.labels
        for column in self.columns.label_columns:
            names = [f"{column.removesuffix('label')}p_{label}" for label in labels]
            if batch.keys() >= set(names) and None in batch[column]:
                posteriors = np.column_stack([batch[name] for name in names])
                unlabelled = _is_missing(batch[column]) & ~np.isnan(posteriors).all(axis=1)
                for index in np.flatnonzero(unlabelled):
                    batch[column][index] = labels[np.nanargmax(posteriors[index])]


def _row_count(batch: Batch) -> int:
    """Count a batch's rows. Empty JSON objects have no columns, and count as one faulty row."""
    return max(map(len, batch.values()), default=1)


def _is_missing(values: list[Any]) -> np.ndarray:
    return np.array([value is None for value in values], bool)


def _check_rows(batch: Batch) -> None:
    """Require a file in every row, and an interval in every row that reports no error."""
    if None in batch["file"]:
        raise _BadRow(": the file is empty.")
    has_interval = (batch["start"] >= 0) & (batch["start"] <= batch["end"])
    if any(batch["error"][index] is None for index in np.flatnonzero(~has_interval)):
        raise _BadRow(" needs a start, and an end that is not before it.")


def _final_rows(batch: Batch) -> Batch:
    if False not in batch.get("final", ()):
        return batch
    keep = [final is not False for final in batch["final"]]
    return {
        name: values[keep] if isinstance(values, np.ndarray) else list(compress(values, keep))
        for name, values in batch.items()
    }


def _to_strings(cells: Any) -> tuple[list[str | None], set[str | None]]:
    """Return a column's cells as text or None, and the set of them."""
    if isinstance(cells, np.ndarray):
        cells = cells.tolist()
    with suppress(TypeError):  # A set cannot hold a JSON array or object.
        distinct = set(cells)
        if all(isinstance(cell, str | None) for cell in distinct):
            return cells, distinct
    cells = [None if _is_null(cell) else str(cell) for cell in cells]
    return cells, set(cells)


def _is_null(cell: Any) -> bool:
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


def _parse_numbers(name: str, cells: Any, is_probability: bool) -> np.ndarray:
    """Parse a column of finite numbers, with NaN where one is missing."""
    if isinstance(cells, np.ndarray) or set(map(type, cells)) <= {float, type(None)}:
        numbers = np.asarray(cells, float)
    else:
        numbers = np.array([_parse_cell(name, cell, _parse_number) for cell in cells], float)
    is_bad = (numbers < 0) | (numbers > 1) if is_probability else np.isinf(numbers)
    if is_bad.any():
        raise _bad_cell(name, cells[is_bad.argmax()])
    return numbers


def _parse_cell(name: str, cell: Any, parse: Callable[[Any], Any]) -> Any:
    """Parse one cell of a column that is not text. Return None if it is missing."""
    if cell in ("", _R_MISSING) or _is_null(cell):
        return None
    try:
        return parse(cell)
    except (ValueError, TypeError, KeyError, OverflowError) as error:
        raise _bad_cell(name, cell) from error


def _bad_cell(name: str, cell: Any) -> _BadRow:
    return _BadRow(f': the {name} cannot be "{str(cell)[:_MAX_QUOTED]}".')


def _parse_number(cell: Any) -> float:
    number = float(cell.translate(_TO_PYTHON_NUMBER) if isinstance(cell, str) else cell)
    if not math.isfinite(number):
        raise ValueError(cell)
    return number


def _parse_boolean(cell: Any) -> bool:
    return _BOOLEANS[str(cell).lower()]


def _parse_vector(cell: Any) -> list[float]:
    values = json.loads(cell) if isinstance(cell, str) else cell
    return [math.nan if value is None else float(value) for value in values]
