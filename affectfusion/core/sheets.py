"""Reading the tables that people keep in spreadsheets."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from affectfusion.core.errors import UsageError

_SYNONYMS = {
    **dict.fromkeys(["path", "filename", "file_name", "filepath", "file_path"], "file"),
    **dict.fromkeys(["speaker_id", "actor", "subject", "participant", "person"], "speaker"),
    "emotion": "label",
    "start_s": "start",
    "end_s": "end",
}


@dataclass(frozen=True)
class Row:
    """One line's cells by column name, and where it stands, for messages.

    `headings` has each name as the sheet spells it.
    """

    table: Path
    number: int
    cells: dict[str, str]
    headings: Mapping[str, str]

    def error(self, problem: str) -> UsageError:
        return UsageError(f"{self.table}, row {self.number}: {problem}")

    def required(self, column: str) -> str:
        if not self.cells[column]:
            raise self.error(f"the {column} is empty. Fill it in or remove the row.")
        return self.cells[column]

    def seconds(self, column: str, default: float | None = None) -> float:
        """A time typed as 75.5, 75,5, 1:15.5 or 0:01:15.5."""
        if default is not None and not self.cells.get(column):
            return default
        text = self.required(column)
        if not re.fullmatch(r"(\d+:){0,2}(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?", text):
            raise self.error(f'the {column} "{text}" is not a time. Use seconds or h:mm:ss.')
        parts = reversed(text.replace(",", ".").split(":"))
        return sum(float(part) * 60**place for place, part in enumerate(parts))

    def interval(
        self, start_s: float | None = None, end_s: float | None = None
    ) -> tuple[float, float]:
        """The `start` and `end` columns, with the given defaults for empty cells."""
        start_s, end_s = self.seconds("start", start_s), self.seconds("end", end_s)
        if end_s <= start_s:
            raise self.error(f"the end ({end_s:g} s) is not after the start ({start_s:g} s).")
        return start_s, end_s

    def path(self) -> Path:
        """The `file` column, which is relative to the table's folder."""
        return self.table.parent / self.required("file").replace("\\", "/")


def read_rows(
    table: Path, required: Collection[str], synonyms: Mapping[str, str] = _SYNONYMS
) -> list[Row]:
    """The rows below the first line that names every `required` column. Blank rows are skipped."""
    try:
        text = table.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise UsageError(f'{table} is not UTF-8 text. Save it as "CSV UTF-8".') from error
    except OSError as error:
        raise UsageError(f"{table} cannot be read: {error.strerror}.") from error
    for delimiter in ",;\t|":
        lines = io.StringIO(text, newline="")
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        try:
            for line in reader:
                header = _column_names(line, synonyms)
                if set(required) <= set(header):
                    return _rows(table, header, line, ((reader.line_num, one) for one in reader))
        except csv.Error as error:
            raise UsageError(f"{table}, row {reader.line_num}: {error}.") from error
    raise UsageError(f"{table}: no header row with the columns {', '.join(required)}.")


def _column_names(line: list[str], synonyms: Mapping[str, str]) -> list[str]:
    names = ["_".join(cell.lower().split()) for cell in line]
    for index, name in enumerate(names):
        if name in synonyms and synonyms[name] not in names:
            names[index] = synonyms[name]
    return names


def _rows(
    table: Path, header: list[str], spelled: list[str], lines: Iterable[tuple[int, list[str]]]
) -> list[Row]:
    if twice := {name for name in header if name and header.count(name) > 1}:
        raise UsageError(f'{table}: two columns are called "{min(twice)}". Rename one.')
    headings = {name: cell.strip() for name, cell in zip(header, spelled, strict=True) if name}
    rows = []
    for number, line in lines:
        cells = [cell.strip() for cell in line] + [""] * (len(header) - len(line))
        named = {name: cell for name, cell in zip(header, cells, strict=False) if name}
        row = Row(table, number, named, headings)
        if any(cells[len(header) :]):
            raise row.error("more cells than the header has. Quote any cell with a separator.")
        repeats_header = all(named[name].lower() == one.lower() for name, one in headings.items())
        if any(named.values()) and not repeats_header:
            rows.append(row)
    return rows
