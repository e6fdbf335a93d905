"""Splitting CSV and its kin into records, so that a stray quote swallows no rows."""

import csv
import io
from collections.abc import Iterator, Sequence

Records = Iterator[tuple[int, list[str]]]


def records(text: str, separator: str) -> Records:
    """Each record's line number and cells.

    A quoted cell may hold line breaks, as RFC 4180 has it. A quote that does not close such a cell
    is text, as it is in the many tab-separated files that know no quoting.
    """
    lines, done = list(io.StringIO(text, newline="")), 0
    while done < len(lines):
        try:
            for length, cells in _well_quoted(lines, done, separator):
                yield done + 1, cells
                done += length
        except csv.Error:
            yield done + 1, _alone(lines[done], separator)
            done += 1


def _well_quoted(lines: Sequence[str], first: int, separator: str) -> Records:
    """Each record's count of lines and its cells, until one raises `csv.Error`."""
    rest = (lines[index] for index in range(first, len(lines)))
    reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
    read = 0
    for cells in reader:
        length, read = reader.line_num - read, reader.line_num
        if length > 1 and any("\t" in cell and separator == "\t" for cell in cells):
            raise csv.Error("two stray quotes enclose rows")
        yield length, cells


def _alone(line: str, separator: str) -> list[str]:
    line = line.rstrip("\r\n")
    if separator != "\t" and line.count('"') % 2 == 0 and len(line) < csv.field_size_limit():
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return line.split(separator)
