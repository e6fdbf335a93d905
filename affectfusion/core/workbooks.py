"""Excel's own files, as the text that its CSV would have."""

import datetime
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from affectfusion.core.errors import UsageError

WORKBOOKS = (".xlsx", ".xlsm")


def worksheets(path: Path) -> Iterator[tuple[str, list[list[str]]]]:
    """Each visible sheet's name and lines."""
    import openpyxl

    with path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They are about styles.
        try:
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            found = []
            for sheet in (one for one in book.worksheets if one.sheet_state == "visible"):
                sheet.reset_dimensions()  # Some programs state them wrongly.
                found.append((sheet.title, [[_text(cell) for cell in row] for row in sheet.rows]))
        except Exception as error:  # It raises anything at all on a damaged file.
            raise UsageError(
                f"{path} is not an Excel workbook, is damaged, or has a password ({error})."
            ) from error
    return iter(found)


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
