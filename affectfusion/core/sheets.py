"""Reading the tables that people keep in spreadsheets: CSV, TSV and Excel workbooks."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

from affectfusion.core.delimited import Records, split_records
from affectfusion.core.errors import UsageError
from affectfusion.core.headers import ROLES, Heading, find_ambiguous_time, parse_header
from affectfusion.core.limits import MAX_BYTES, read_text
from affectfusion.core.workbooks import WORKBOOKS, read_worksheets

# The suffixes of workbooks that are refused, with advice on how to save them.
_UNREADABLE_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")
# The suffixes of the files that count as sheets.
SHEET_SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOKS, *_UNREADABLE_WORKBOOKS)
# The last line on which a header is looked for.
_MAX_HEADER_LINE = 100
# A pattern for an unsigned number, with a decimal point or comma.
_DECIMAL = r"(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d\d?)?"
# How people, R, SPSS and spreadsheets write a missing value, in lower case.
MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "\N{EN DASH}", ".", "#null!")
# A text file is treated as a workbook with one sheet, which has this name.
_TEXT_FILE = ""
# What the user is told to do with a file that is not UTF-8.
_ENCODING_ADVICE = (
    'In Excel, choose File, Save As, and the type "CSV UTF-8" or "Excel Workbook (.xlsx)".'
)


class NoHeader(UsageError):
    """A sheet has no header with the required columns, so it may be about something else."""


@dataclass(frozen=True)
class Row:
    """One row of a sheet. Its methods parse cells, and raise errors that name the file and row.

    Attributes
    ----------
    table
        The sheet's file.
    number
        The row's line in the file, counted from 1.
    cells
        The text of each cell, by `Heading.name`.
    headings
        Each column's heading, by the same names.
    """

    table: Path
    number: int
    cells: dict[str, str]
    headings: Mapping[str, Heading]

    def error(self, problem: str) -> UsageError:
        """Make an error that names this row."""
        return UsageError(f"{self.table}, row {self.number}: {problem}")

    def required(self, column: str) -> str:
        """Return a cell's text, or raise a `UsageError` if it is empty."""
        if not self.cells.get(column):
            name = self.headings[column].original if column in self.headings else column
            raise self.error(
                f"the {name.lower()} is empty. Fill it in, also below a merged cell, or remove "
                "the row."
            )
        return self.cells[column]

    def optional(self, column: str) -> str:
        """Return a cell's text, or "" if it is absent or marks a missing value, as "NA" does."""
        cell = self.cells.get(column, "")
        return "" if cell.lower() in MISSING else cell

    def label(self) -> str:
        """Return the label, or "" if it is missing. "none" is kept, since it may be a class."""
        cell = self.cells.get("label", "")
        return cell if cell.lower() == "none" else self.optional("label")

    def seconds(self, column: str, default: float | None = None, *, signed: bool = False) -> float:
        """Parse a time such as 75.5, 75,5, 1:15.5 or 0:01:15.5, into seconds.

        Parameters
        ----------
        column
            The column's name. A time without a colon is in the unit of its heading.
        default
            The result for an empty cell. With None, an empty cell is an error.
        signed
            Whether a negative time is allowed.
        """
        if default is not None and not self.cells.get(column):
            return default
        text, sign = self.required(column), 1
        # An apostrophe before the minus keeps a spreadsheet from taking the cell for a formula.
        negative = re.fullmatch("'?[-\N{MINUS SIGN}](?P<magnitude>.*)", text)
        if signed and negative:
            text, sign = negative["magnitude"], -1
        if not re.fullmatch(rf"(\d+:){{0,2}}{_DECIMAL}", text):
            raise self.error(f'the {column} "{text}" is not a time. Use seconds or h:mm:ss.')
        unit_s = 1.0 if ":" in text else self.headings[column].unit_s
        if unit_s < 1 and re.fullmatch(r"\d{1,3}[.,]\d{3}", text):
            raise self.error(f'the {column} "{text}" may have a thousands separator. Remove it.')
        parts = reversed(text.replace(",", ".").split(":"))
        return sign * unit_s * sum(float(part) * 60**place for place, part in enumerate(parts))

    def value(self, column: str) -> float | None:
        """Parse a number, with a decimal point or comma. Return None for a missing value."""
        text = self.cells[column].removeprefix("'").replace("\N{MINUS SIGN}", "-")
        if text.lower() in MISSING:
            return None
        if not re.fullmatch(rf"[-+]?{_DECIMAL}", text):
            raise self.error(f'the {self.headings[column].original} "{text}" is not a number.')
        return float(text.replace(",", "."))

    def interval(
        self, start_s: float | None = None, end_s: float | None = None, *, signed: bool = False
    ) -> tuple[float, float]:
        """Parse the row's interval from "start" and "end", or "duration" if there is no end column.

        Parameters
        ----------
        start_s, end_s
            The defaults for empty cells, in seconds. With None, an empty cell is an error.
        signed
            Whether a negative start is allowed.

        Returns
        -------
        start_s, end_s : float
            Seconds. An end that is not after the start is an error.
        """
        start_s = self.seconds("start", start_s, signed=signed)
        if "end" not in self.cells and self.cells.get("start") and self.cells.get("duration"):
            end_s = start_s + self.seconds("duration")
        end_s = self.seconds("end", end_s)
        if end_s <= start_s:
            raise self.error(f"the end ({end_s:g} s) is not after the start ({start_s:g} s).")
        return start_s, end_s

    def path(self) -> Path:
        """Return the path in the "file" column, which is relative to the table's folder."""
        return self.table.parent / self.required("file").replace("\\", "/")


def read_rows(
    table: Path,
    required: Collection[str],
    *,
    roles: Collection[str] = ROLES,
    max_bytes: int = MAX_BYTES,
) -> list[Row]:
    """Read the rows below the first line that names every required column.

    The separator of a text file is detected. Blank rows and repeats of the header are skipped.

    Parameters
    ----------
    table
        A UTF-8 text file, or a workbook in which exactly one visible sheet has such a line.
    required
        The names of the columns. A "duration" column satisfies "end".
    roles
        The columns that may also be headed by a synonym (see `headers`).
    max_bytes
        The limit on the file's size.

    Raises
    ------
    NoHeader
        If none of the first `_MAX_HEADER_LINE` lines has the required columns.
    UsageError
        If the file cannot be read, its columns are ambiguous, or a row has too many cells.
    """
    rows_by_sheet: dict[str, list[Row]] = {}
    fullest_line: list[str] = []  # The likeliest header, which an error shows.
    for sheet, lines in _candidate_sheets(table, max_bytes):
        for number, line in lines:
            headings = parse_header(line, roles)
            if not _missing_columns(headings, required):
                if "start" in roles:
                    _refuse_ambiguous_time(table, headings)
                rows_by_sheet[sheet] = _parse_rows(table, headings, lines)
                break
            filled_cells = [cell.strip() for cell in line if cell.strip()]
            fullest_line = max(fullest_line, filled_cells, key=len)
            if number >= _MAX_HEADER_LINE:
                break
        if _TEXT_FILE in rows_by_sheet:  # The first separator that fits is the right one.
            break
    if len(rows_by_sheet) > 1:
        names = " and ".join(rows_by_sheet)
        raise UsageError(f"{table}: the sheets {names} both fit. Hide all but one.")
    if not rows_by_sheet:
        hint = f" It has: {', '.join(fullest_line)[:200]}." if fullest_line else ""
        missing = _missing_columns(parse_header(fullest_line, roles), required)
        if 0 < len(missing) < len(required):
            hint += f" It lacks: {', '.join(missing)}."
        raise NoHeader(f"{table}: no header row with the columns {', '.join(required)}.{hint}")
    (rows,) = rows_by_sheet.values()
    return rows


def normalise_text(cell: str) -> str:
    """Normalise typed text for comparison, so that "Control", "control " and "control." match."""
    return " ".join(normalize("NFKC", cell).split()).casefold().rstrip(".")


def _missing_columns(headings: Iterable[Heading], required: Collection[str]) -> list[str]:
    names = {heading.name for heading in headings}
    if "duration" in names:
        names.add("end")
    return [name for name in required if name not in names]


def _refuse_ambiguous_time(table: Path, headings: list[Heading]) -> None:
    if heading := find_ambiguous_time(headings):
        raise UsageError(
            f'{table}: the column "{heading}" may be a time, but in no unit that is '
            'known. Call it "start" or "end" if it is seconds, and else something else.'
        )


def _candidate_sheets(table: Path, max_bytes: int) -> Iterator[tuple[str, Records]]:
    """Yield each sheet of a workbook by name, or a text file split by each usual separator."""
    if table.suffix.lower() in _UNREADABLE_WORKBOOKS:
        raise UsageError(f'{table} cannot be read. Save it as .xlsx, or as "CSV UTF-8".')
    if table.suffix.lower() in WORKBOOKS:
        for name, lines in read_worksheets(table, max_bytes):
            yield name, enumerate(lines, 1)
    else:
        text = read_text(table, max_bytes, advice=_ENCODING_ADVICE)
        for separator in ",;\t|":
            yield _TEXT_FILE, split_records(text, separator)


def _parse_rows(
    table: Path, header: list[Heading], lines: Iterable[tuple[int, list[str]]]
) -> list[Row]:
    names = [heading.name for heading in header]
    if duplicates := {name for name in names if name and names.count(name) > 1}:
        raise UsageError(f'{table}: two columns are called "{min(duplicates)}". Rename one.')
    headings = {heading.name: heading for heading in header if heading.name}
    rows = []
    for number, line in lines:
        cells = [cell.rstrip("\0").strip() for cell in line] + [""] * (len(names) - len(line))
        cells_by_name = {name: cell for name, cell in zip(names, cells, strict=False) if name}
        row = Row(table, number, cells_by_name, headings)
        if any(cells[len(names) :]) and table.suffix.lower() not in WORKBOOKS:
            raise row.error("more cells than the header has. Quote any cell with a separator.")
        repeats_header = all(
            cells_by_name[name].lower() == heading.original.lower()
            for name, heading in headings.items()
        )
        if any(cells_by_name.values()) and not repeats_header:
            rows.append(row)
    return rows
