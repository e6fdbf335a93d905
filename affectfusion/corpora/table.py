"""A plain table with `file` and a `label` or ratings, and perhaps `speaker`, `start` and more."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import fmean

from affectfusion.core.headers import key
from affectfusion.core.labels import is_several
from affectfusion.core.notices import counted, notify
from affectfusion.core.sheets import NoHeader, Row, read_rows
from affectfusion.corpora import reviewed
from affectfusion.corpora.clip import Clip, speaker_name
from affectfusion.corpora.ratings import columns_of
from affectfusion.results.corrections import are_corrections, read_corrections

_OWN_FIELDS = {"file", "label", "speaker", "person", "start", "end"}


def read(table: Path, ratings: Sequence[str] = ()) -> Iterator[Clip]:
    """With `ratings`, a row needs no label."""
    rows = _rows(table, ratings)
    if rows and not any(row.path().exists() for row in rows):
        name = rows[0].cells["file"]
        raise rows[0].error(f'no file "{name}". Paths are relative to the table\'s folder.')
    if are_corrections(rows):
        yield from reviewed.read(read_corrections(table))
        return
    named = any(row.cells.get("speaker") for row in rows)
    rated = {name: columns_of(name, rows[0].headings) for name in ratings if rows}
    own = _OWN_FIELDS.union(*rated.values())
    labelled = all("label" not in columns for columns in rated.values())
    if not ratings:
        rows = _with_labels(rows)
    for row in rows:
        start_s, end_s = row.interval(0.0, math.inf)
        values = {
            name: [v for v in map(row.value, at) if v is not None] for name, at in rated.items()
        }
        yield Clip(
            row.path(),
            _label(row) if labelled else "",
            speaker=speaker_name(row.required("speaker")) if named else "",
            start_s=start_s,
            end_s=end_s,
            person=_person(row),
            columns={name: cell for name, cell in row.cells.items() if name not in own},
            ratings={name: fmean(given) for name, given in values.items() if given},
        )


def _rows(table: Path, ratings: Sequence[str]) -> list[Row]:
    for beside in ratings:
        with suppress(NoHeader):
            return read_rows(table, ["file", key(beside)])
    return read_rows(table, ["file"] if ratings else ["file", "label"])


def _with_labels(rows: Sequence[Row]) -> list[Row]:
    """Without those that say, as R and SPSS do, that they have none."""
    labelled = [row for row in rows if row.required("label") and row.label()]
    if missing := len(rows) - len(labelled):
        notify(f"{rows[0].table}: left out {counted(missing, 'row')} whose label is missing.")
    return labelled


def _label(row: Row) -> str:
    if is_several(label := row.label()):
        raise row.error(
            f'"{label}" is several labels. Give each a row, or if it is one class, join its words '
            "with an underscore."
        )
    return label


def _person(row: Row) -> int:
    """Beside a speaker's name, `person` is the face's number. Alone, it is that name."""
    number = row.cells.get("person", "").removesuffix(".0")
    if number and not (number.isdecimal() and int(number)):
        raise row.error(
            f'the person "{number}" is not the number of a face, counted from the left.'
        )
    return int(number or 0)
