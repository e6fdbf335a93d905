"""Reading the tables that people keep in spreadsheets."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

from affectfusion.core.delimited import Records, records
from affectfusion.core.errors import UsageError
from affectfusion.core.headers import ROLES, Heading, unclear_time, understood
from affectfusion.core.limits import MOST_BYTES, read_text
from affectfusion.core.workbooks import WORKBOOKS, worksheets

_OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")
SHEETS = (".csv", ".tsv", ".txt", *WORKBOOKS, *_OTHER_WORKBOOKS)
_HEADER_WITHIN = 100
_DECIMAL = r"(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d\d?)?"
MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "\N{EN DASH}", ".", "#null!")
_SAVE_AS = 'In Excel, choose File, Save As, and the type "CSV UTF-8" or "Excel Workbook (.xlsx)".'


class NoHeader(UsageError):
    """The sheet is about something else."""


@dataclass(frozen=True)
class Row:
    """One line's cells by column name, and where it stands, for messages."""

    table: Path
    number: int
    cells: dict[str, str]
    headings: Mapping[str, Heading]

    def error(self, problem: str) -> UsageError:
        return UsageError(f"{self.table}, row {self.number}: {problem}")

    def required(self, column: str) -> str:
        if not self.cells.get(column):
            name = self.headings[column].spelled if column in self.headings else column
            raise self.error(
                f"the {name.lower()} is empty. Fill it in, also below a merged cell, or remove "
                "the row."
            )
        return self.cells[column]

    def given(self, column: str) -> str:
        """The cell, or nothing where it says that there is no value."""
        cell = self.cells.get(column, "")
        return "" if cell.lower() in MISSING else cell

    def label(self) -> str:
        """As `given`, but `none` may be a class."""
        cell = self.cells.get("label", "")
        return cell if cell.lower() == "none" else self.given("label")

    def seconds(self, column: str, default: float | None = None, *, signed: bool = False) -> float:
        """A time typed as 75.5, 75,5, 1:15.5 or 0:01:15.5, or in the unit of its heading."""
        if default is not None and not self.cells.get(column):
            return default
        text, sign = self.required(column), 1
        if signed and (negative := re.fullmatch("'?[-\N{MINUS SIGN}](.*)", text)):
            text, sign = negative[1], -1
        if not re.fullmatch(rf"(\d+:){{0,2}}{_DECIMAL}", text):
            raise self.error(f'the {column} "{text}" is not a time. Use seconds or h:mm:ss.')
        unit_s = 1.0 if ":" in text else self.headings[column].unit_s
        if unit_s < 1 and re.fullmatch(r"\d{1,3}[.,]\d{3}", text):
            raise self.error(f'the {column} "{text}" may have a thousands separator. Remove it.')
        parts = reversed(text.replace(",", ".").split(":"))
        return sign * unit_s * sum(float(part) * 60**place for place, part in enumerate(parts))

    def value(self, column: str) -> float | None:
        """None for a cell that is empty, or says so as R, SPSS and spreadsheets do."""
        text = self.cells[column].removeprefix("'").replace("\N{MINUS SIGN}", "-")
        if text.lower() in MISSING:
            return None
        if not re.fullmatch(rf"[-+]?{_DECIMAL}", text):
            raise self.error(f'the {self.headings[column].spelled} "{text}" is not a number.')
        return float(text.replace(",", "."))

    def interval(
        self, start_s: float | None = None, end_s: float | None = None, *, signed: bool = False
    ) -> tuple[float, float]:
        """From `start`, and `end` or `duration`, with the given defaults for empty cells."""
        start_s = self.seconds("start", start_s, signed=signed)
        if "end" not in self.cells and self.cells.get("start") and self.cells.get("duration"):
            end_s = start_s + self.seconds("duration")
        end_s = self.seconds("end", end_s)
        if end_s <= start_s:
            raise self.error(f"the end ({end_s:g} s) is not after the start ({start_s:g} s).")
        return start_s, end_s

    def path(self) -> Path:
        """The `file` column, which is relative to the table's folder."""
        return self.table.parent / self.required("file").replace("\\", "/")


def read_rows(
    table: Path,
    required: Collection[str],
    *,
    roles: Collection[str] = ROLES,
    most_bytes: int = MOST_BYTES,
) -> list[Row]:
    """The rows below the first line that names every `required` column. Blank rows are skipped.

    Only for the `roles` may one heading stand for another.
    """
    found: dict[str, list[Row]] = {}
    fullest: list[str] = []
    for sheet, lines in _readings(table, most_bytes):
        for number, line in lines:
            headings = understood(line, roles)
            names = {heading.name for heading in headings}
            if set(required) <= names | ({"end"} if "duration" in names else set()):
                if "start" in roles and (unclear := unclear_time(headings)):
                    raise UsageError(
                        f'{table}: the column "{unclear}" may be a time, but in no unit that is '
                        'known. Call it "start" or "end" if it is seconds, and else something else.'
                    )
                found[sheet] = _rows(table, headings, lines)
            fullest = max(fullest, [cell.strip() for cell in line if cell.strip()], key=len)
            if number >= _HEADER_WITHIN:
                break
        if "" in found:
            break
    if len(found) > 1:
        raise UsageError(f"{table}: the sheets {' and '.join(found)} both fit. Hide all but one.")
    if not found:
        seen = f" It has: {', '.join(fullest)[:200]}." if fullest else ""
        raise NoHeader(f"{table}: no header row with the columns {', '.join(required)}.{seen}")
    return found.popitem()[1]


def folded(cell: str) -> str:
    """The same for `Control`, `control ` and `control.`, which someone typed for one thing."""
    return " ".join(normalize("NFKC", cell).split()).casefold().rstrip(".")


def _readings(table: Path, most_bytes: int) -> Iterator[tuple[str, Records]]:
    """Each sheet of a workbook; or, without a name, a text split by each usual separator."""
    if table.suffix.lower() in _OTHER_WORKBOOKS:
        raise UsageError(f'{table} cannot be read. Save it as .xlsx, or as "CSV UTF-8".')
    if table.suffix.lower() in WORKBOOKS:
        yield from ((name, enumerate(lines, 1)) for name, lines in worksheets(table, most_bytes))
    else:
        text = read_text(table, most_bytes, advice=_SAVE_AS)
        yield from (("", records(text, separator)) for separator in ",;\t|")


def _rows(table: Path, header: list[Heading], lines: Iterable[tuple[int, list[str]]]) -> list[Row]:
    names = [heading.name for heading in header]
    if twice := {name for name in names if name and names.count(name) > 1}:
        raise UsageError(f'{table}: two columns are called "{min(twice)}". Rename one.')
    headings = {heading.name: heading for heading in header if heading.name}
    rows = []
    for number, line in lines:
        cells = [cell.rstrip("\0").strip() for cell in line] + [""] * (len(names) - len(line))
        named = {name: cell for name, cell in zip(names, cells, strict=False) if name}
        row = Row(table, number, named, headings)
        if any(cells[len(names) :]) and table.suffix.lower() not in WORKBOOKS:
            raise row.error("more cells than the header has. Quote any cell with a separator.")
        repeated = all(named[name].lower() == one.spelled.lower() for name, one in headings.items())
        if any(named.values()) and not repeated:
            rows.append(row)
    return rows
