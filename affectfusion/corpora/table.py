"""A plain table with `file` and `label`, and optionally `speaker`, `start`, `end` and more."""

import math
from collections.abc import Iterator
from pathlib import Path
from unicodedata import normalize

from affectfusion.core.sheets import Row, read_rows
from affectfusion.corpora.clip import Clip

_OWN_FIELDS = {"file", "label", "speaker", "person", "start", "end"}


def read(table: Path) -> Iterator[Clip]:
    rows = read_rows(table, ["file", "label"])
    if rows and not any(row.path().exists() for row in rows):
        name = rows[0].cells["file"]
        raise rows[0].error(f'no file "{name}". Paths are relative to the table\'s folder.')
    named = any(row.cells.get("speaker") for row in rows)
    for row in rows:
        start_s, end_s = row.interval(0.0, math.inf)
        yield Clip(
            row.path(),
            row.required("label"),
            speaker=_speaker(row.required("speaker")) if named else "",
            start_s=start_s,
            end_s=end_s,
            person=_person(row),
            columns={name: cell for name, cell in row.cells.items() if name not in _OWN_FIELDS},
        )


def _person(row: Row) -> int:
    """Beside a speaker's name, `person` is the face's number. Alone, it is that name."""
    number = row.cells.get("person", "").removesuffix(".0")
    if number and not (number.isdecimal() and int(number)):
        raise row.error(
            f'the person "{number}" is not the number of a face, counted from the left.'
        )
    return int(number or 0)


def _speaker(name: str) -> str:
    """One person typed as "Ann" and "ann", or 01, 1 and 1.0, must not pass for two."""
    return " ".join(normalize("NFKC", name).lower().split()).removesuffix(".0").lstrip("0") or "0"
