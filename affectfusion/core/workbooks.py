"""Reading Excel workbooks, with each cell as text, as in a CSV file."""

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

# The suffixes of the workbooks that can be read.
WORKBOOKS = (".xlsx", ".xlsm")
# The limit on merged cells in a workbook, since openpyxl makes an object of each.
_MAX_MERGED_CELLS = 500_000
# A worksheet's rows, each a list of cells.
Lines = list[list[str]]


def read_worksheets(path: Path, max_bytes: int) -> Iterator[tuple[str, Lines]]:
    """Read the visible sheets of a workbook.

    Parameters
    ----------
    path
        The workbook.
    max_bytes
        The limit on its size, both zipped and unzipped.

    Returns
    -------
    iterator of (name, lines)
        Each sheet's name and rows. A cell that is merged downwards is repeated in its rows.

    Raises
    ------
    UsageError
        If the file is too large, damaged or protected by a password.
    """
    content = io.BytesIO(read_bytes(path, max_bytes))
    with warnings.catch_warnings(action="ignore"):  # openpyxl warns about styles.
        try:
            with zipfile.ZipFile(content) as parts:
                require_size(path, sum(part.file_size for part in parts.infolist()), max_bytes)
                merged_count = sum(
                    _count_merged_cells(parts.read(name)) for name in parts.namelist()
                )
            if merged_count > _MAX_MERGED_CELLS:
                raise UsageError(
                    f"{path} has more than the limit of {_MAX_MERGED_CELLS:,} merged cells. "
                    "Unmerge whole rows and columns."
                )
            sheets = _read_cells(content)
            if merged_count:
                _fill_merged(sheets, content)
        except UsageError:
            raise
        except Exception as error:  # openpyxl raises anything at all on a damaged file.
            raise UsageError(
                f"{path} is not an Excel workbook, is damaged, or has a password ({error})."
            ) from error
    return iter(sheets.items())


def _read_cells(content: IO[bytes]) -> dict[str, Lines]:
    import openpyxl

    sheets = {}
    for sheet in openpyxl.load_workbook(content, read_only=True, data_only=True).worksheets:
        if sheet.sheet_state == "visible":
            sheet.reset_dimensions()  # Some programs state a sheet's size wrongly.
            sheets[sheet.title] = [[_cell_text(cell) for cell in row] for row in sheet.rows]
    return sheets


def _count_merged_cells(part: bytes) -> int:
    """Count the cells in the merged ranges of a worksheet's XML."""
    from openpyxl.worksheet.cell_range import CellRange

    sizes = (CellRange(ref.decode()).size for ref in re.findall(rb'mergeCell ref="(.+?)"', part))
    return sum(size["columns"] * size["rows"] for size in sizes)


def _fill_merged(sheets: dict[str, Lines], content: IO[bytes]) -> None:
    """Repeat each merged cell's text in the rows below it that are not blank.

    This loads the workbook again, since openpyxl's fast read-only mode does not report merges.
    """
    import openpyxl

    book = openpyxl.load_workbook(content, data_only=True)
    for name, lines in sheets.items():
        for merged in book[name].merged_cells.ranges:
            text = _cell_text(book[name].cell(merged.min_row, merged.min_col))
            for line in filter(any, lines[merged.min_row : merged.max_row]):
                line += [""] * (merged.min_col - len(line))
                line[merged.min_col - 1] = text


def _cell_text(cell: Any) -> str:
    """Format a cell's value. A time becomes seconds, or h:mm if its number format has none."""
    value = cell.value
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    if isinstance(value, datetime.timedelta):
        seconds = value.total_seconds()
        if "s" not in cell.number_format.lower():
            # Excel takes a typed 1:15 for hours and minutes. It is returned as it was typed.
            return f"{seconds // 3600:.0f}:{seconds % 3600 / 60:02.0f}"
        return f"{seconds:.6f}"
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value)
