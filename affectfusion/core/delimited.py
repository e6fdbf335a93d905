"""Splitting CSV and TSV text into records, without letting an unmatched quote merge rows."""

import csv
import io
from collections.abc import Iterator, Sequence

# Each record's line number, from 1, and its cells.
Records = Iterator[tuple[int, list[str]]]


def split_records(text: str, separator: str) -> Records:
    """Split delimited text into records.

    A quoted cell may contain line breaks, as in RFC 4180. A line with invalid quoting is split by
    itself instead, since many tab-separated files use quotes as ordinary characters.

    Parameters
    ----------
    text
        The whole file.
    separator
        The character between cells.

    Yields
    ------
    line_number : int
        The record's first line, counted from 1.
    cells : list of str
        Its cells, unquoted.
    """
    lines, position = list(io.StringIO(text, newline="")), 0
    while position < len(lines):
        try:
            for line_count, cells in _read_strictly(lines, position, separator):
                yield position + 1, cells
                position += line_count
        except csv.Error:
            yield position + 1, _split_line(lines[position], separator)
            position += 1


def _read_strictly(
    lines: Sequence[str], first: int, separator: str
) -> Iterator[tuple[int, list[str]]]:
    """Yield each record's count of lines and its cells, raising `csv.Error` at a stray quote."""
    rest = (lines[index] for index in range(first, len(lines)))
    reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
    lines_read = 0
    for cells in reader:
        line_count, lines_read = reader.line_num - lines_read, reader.line_num
        if line_count > 1 and any("\t" in cell and separator == "\t" for cell in cells):
            raise csv.Error("two stray quotes enclose rows")
        yield line_count, cells


def _split_line(line: str, separator: str) -> list[str]:
    """Split a line with invalid quoting. In TSV, or if their number is odd, quotes are text."""
    line = line.rstrip("\r\n")
    if separator != "\t" and line.count('"') % 2 == 0 and len(line) < csv.field_size_limit():
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return line.split(separator)
