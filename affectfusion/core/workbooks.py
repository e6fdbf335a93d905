"""Excel's own files, as the text that its CSV would have."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from affectfusion.core.errors import UsageError
from affectfusion.core.limits import read_bytes, require_size

WORKBOOKS = (".xlsx", ".xlsm")
# openpyxl makes an object of each.
_MOST_MERGED = 500_000
Lines = list[list[str]]


def worksheets(path: Path, most_bytes: int) -> Iterator[tuple[str, Lines]]:
    """Each visible sheet's name and lines. A cell that is merged downwards is in all its rows.

    `most_bytes` limits the workbook's size when it is unpacked.
    """
    content = io.BytesIO(read_bytes(path, most_bytes))
    with warnings.catch_warnings(action="ignore"):  # They are about styles.
        try:
            with zipfile.ZipFile(content) as parts:
                require_size(path, sum(part.file_size for part in parts.infolist()), most_bytes)
                merged = sum(_merged_cells(parts.read(name)) for name in parts.namelist())
            if merged > _MOST_MERGED:
                raise UsageError(
                    f"{path} has more than the limit of {_MOST_MERGED:,} merged cells. Unmerge "
                    "whole rows and columns."
                )
            sheets = _cells(content)
            if merged:
                _fill_merged(sheets, content)
        except UsageError:
            raise
        except Exception as error:  # openpyxl raises anything at all on a damaged file.
            raise UsageError(
                f"{path} is not an Excel workbook, is damaged, or has a password ({error})."
            ) from error
    return iter(sheets.items())


def _cells(content: IO[bytes]) -> dict[str, Lines]:
    import openpyxl

    sheets = {}
    for sheet in openpyxl.load_workbook(content, read_only=True, data_only=True).worksheets:
        if sheet.sheet_state == "visible":
            sheet.reset_dimensions()  # Some programs state them wrongly.
            sheets[sheet.title] = [[_text(cell) for cell in row] for row in sheet.rows]
    return sheets


def _merged_cells(part: bytes) -> int:
    """How many cells a worksheet's XML merges."""
    from openpyxl.worksheet.cell_range import CellRange

    sizes = (CellRange(ref.decode()).size for ref in re.findall(rb'mergeCell ref="(.+?)"', part))
    return sum(size["columns"] * size["rows"] for size in sizes)


def _fill_merged(sheets: dict[str, Lines], content: IO[bytes]) -> None:
    """openpyxl's quick, read-only mode does not tell which cells are merged."""
    import openpyxl

    book = openpyxl.load_workbook(content, data_only=True)
    for name, lines in sheets.items():
        for merged in book[name].merged_cells.ranges:
            text = _text(book[name].cell(merged.min_row, merged.min_col))
            for line in filter(any, lines[merged.min_row : merged.max_row]):
                line += [""] * (merged.min_col - len(line))
                line[merged.min_col - 1] = text


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    if isinstance(value, datetime.timedelta):
        # Excel takes a typed 1:15 for hours and minutes, and shows it as it was typed.
        typed = "s" not in cell.number_format.lower()
        value = value.total_seconds()
        return f"{value // 3600:.0f}:{value % 3600 / 60:02.0f}" if typed else f"{value:.6f}"
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value)
