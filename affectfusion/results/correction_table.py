"""Reading and writing the CSV table in which a review keeps its corrections.

The results themselves are never edited. docs/review.md describes the table's columns.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from affectfusion.core.atomic import atomic_replace
from affectfusion.core.labels import canonical_label
from affectfusion.core.sheets import Row, read_rows
from affectfusion.media.paths import relative_path
from affectfusion.results.prediction import Prediction
from affectfusion.results.schema import BOX
from affectfusion.results.table_writers import (
    open_text_output,
    strip_decimal_zero,
    unescape_cell,
    write_csv,
)

# The version of the table's layout. Version 1 has no anchors for corrections of a whole person.
VERSION = 2
# The column that holds each row's version, by which a table of corrections is also recognised.
_VERSION_COLUMN = "corrections_version"
# The columns of the corrected person's anchor: its start and end, and its face's box.
_ANCHOR_COLUMNS = ("scored_start", "scored_end", *BOX)
# The same for the person in `same_as`.
_SAME_AS_ANCHOR_COLUMNS = tuple(f"same_as_{part}" for part in ("start", "end", "x", "y", "w", "h"))
# The columns that tables of every version have.
_REQUIRED_COLUMNS = (
    *("file", "person", "start", "end", "label", "unusable", "name", "same_as", "blind"),
    *(*_ANCHOR_COLUMNS, "heard", _VERSION_COLUMN),
)
# The columns that are written, in order. Any others are the user's.
_COLUMNS = (*_REQUIRED_COLUMNS, *_SAME_AS_ANCHOR_COLUMNS, "fingerprint")
# The ways to write a flag, in lower case.
_FLAGS = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False, "": False}
# A start and an end in seconds, rounded to milliseconds as tables save them.
Times = tuple[float, float]


class Anchor(NamedTuple):
    """When and where a person was, by which they are found in results that number people otherwise.

    Attributes
    ----------
    times
        The start and end of one of their rows, in seconds.
    box
        Their face's x, y, width and height in pixels then, or None if it was not visible.
    """

    times: Times
    box: tuple[int, ...] | None = None


@dataclass(frozen=True)
class Correction:
    """A reviewer's edit of one row, or of all of one person's rows.

    Attributes
    ----------
    path
        The recording's file.
    person
        The person's number or name in the results that were reviewed.
    scored
        The row's start and end in those results, in seconds. With None, the correction is for the
        whole person, and can only name them or merge them with another.
    span
        The row's start and end after the edit.
    label
        The reviewer's label, or "" to leave it.
    unusable
        Whether the row is to have no result at all.
    name
        What the reviewer calls the person, or "".
    same_as
        Another person of the results who is really this one, or "".
    blind
        Whether the model's label was hidden from the reviewer.
    heard
        Whether the row has this person's voice, and it is in the recording's default audio stream.
    user_cells
        Its cells in the columns that someone added to the table, by heading.
    anchor, same_as_anchor
        Where `person` and `same_as` were.
    version
        The version of the table's layout in which the correction was written.
    fingerprint
        The recording's content hash. If there is one, it identifies the recording, not `path`.
    """

    path: Path
    person: str
    scored: Times | None = None
    span: Times | None = None
    label: str = ""
    unusable: bool = False
    name: str = ""
    same_as: str = ""
    blind: bool = False
    heard: bool = False
    user_cells: Mapping[str, str] = field(default_factory=dict)
    anchor: Anchor | None = field(default=None, compare=False)
    same_as_anchor: Anchor | None = field(default=None, compare=False)
    version: int = field(default=VERSION, compare=False)
    fingerprint: str = field(default="", compare=False)

    @property
    def box(self) -> tuple[int, ...] | None:
        """The face's box in the anchor, if it has one."""
        return self.anchor.box if self.anchor else None

    @property
    def new_name(self) -> str:
        """The `name`, or else `same_as`. It is "" if the person stays who they were."""
        return self.name or self.same_as

    @property
    def has_edits(self) -> bool:
        """Whether it changes anything or has text in a user's column, and so is worth keeping."""
        moved = self.span != self.scored
        return any((self.label, self.unusable, self.new_name, moved, *self.user_cells.values()))


def rounded_times(row: Prediction) -> Times:
    """Return a row's start and end rounded as they are saved, so that they can be compared."""
    start_s, end_s = row.span
    return round(start_s, 3), round(end_s, 3)


def default_corrections_path(results: Path) -> Path:
    """Return the default path for the corrections of these results."""
    return results.with_name(f"{results.stem}.corrections.csv")


def read_corrections(table: Path) -> list[Correction]:
    """Read a table of corrections, raising a `UsageError` that names any faulty row."""
    return [_parse_correction(row) for row in read_rows(table, _REQUIRED_COLUMNS, roles=())]


def are_corrections(rows: Sequence[Row]) -> bool:
    """Tell whether a sheet's rows are those of a table of corrections."""
    return bool(rows) and _VERSION_COLUMN in rows[0].cells


def write_corrections(table: Path, corrections: Sequence[Correction]) -> None:
    """Replace a table of corrections atomically."""
    user_columns = chain.from_iterable(correction.user_cells for correction in corrections)
    names = [*_COLUMNS, *dict.fromkeys(user_columns)]
    rows = (dict.fromkeys(names) | _to_cells(correction, table) for correction in corrections)
    with atomic_replace(table) as draft, open_text_output(draft) as file:
        write_csv(file, rows, names)


def _to_cells(correction: Correction, table: Path) -> dict[str, object]:
    cells: dict[str, object] = {
        "file": relative_path(correction.path, table),
        "person": correction.person,
        "label": correction.label,
        "name": correction.name,
        "same_as": correction.same_as,
        **_anchor_cells(correction.anchor, _ANCHOR_COLUMNS),
        **_anchor_cells(correction.same_as_anchor, _SAME_AS_ANCHOR_COLUMNS),
        _VERSION_COLUMN: correction.version,
        "fingerprint": correction.fingerprint,
    }
    if correction.span:
        cells["start"], cells["end"] = correction.span
    if correction.scored:
        cells["unusable"] = "yes" if correction.unusable else "no"
        cells["blind"] = "yes" if correction.blind else "no"
        cells["heard"] = "yes" if correction.heard else "no"
    return {**cells, **correction.user_cells}


def _anchor_cells(anchor: Anchor | None, columns: Sequence[str]) -> dict[str, float]:
    values = (*anchor.times, *(anchor.box or ())) if anchor else ()
    return dict(zip(columns, values, strict=False))


def _parse_correction(row: Row) -> Correction:
    # R writes NA for a missing value.
    cells = {name: "" if cell == "NA" else unescape_cell(cell) for name, cell in row.cells.items()}
    row = replace(row, cells=dict.fromkeys(_SAME_AS_ANCHOR_COLUMNS, "") | cells)
    version = row.value(_VERSION_COLUMN) or VERSION
    if version > VERSION:
        raise row.error("these corrections need a newer affectfusion.")
    span = _parse_times(row, "start", "end")
    if not span and (cells["label"] or _parse_flag(row, "unusable")):
        raise row.error("a label or an unusable stretch needs a start and an end.")
    anchor = _parse_anchor(row, _ANCHOR_COLUMNS, span)
    # A row's correction is anchored at that row, so the anchor has its times as they were scored.
    # A whole person's correction has an empty start and end, so `span` and `scored` are None.
    scored_times = anchor.times if span and anchor else span
    return Correction(
        path=row.path(),
        person=strip_decimal_zero(row.required("person")),
        scored=scored_times,
        span=span,
        label=canonical_label(cells["label"]),
        unusable=_parse_flag(row, "unusable"),
        name=cells["name"],
        same_as=strip_decimal_zero(cells["same_as"]),
        blind=_parse_flag(row, "blind"),
        heard=_parse_flag(row, "heard"),
        user_cells={
            row.headings[name].original: cell
            for name, cell in cells.items()
            if name not in _COLUMNS
        },
        anchor=anchor,
        same_as_anchor=_parse_anchor(row, _SAME_AS_ANCHOR_COLUMNS),
        version=round(version),
        fingerprint=cells.get("fingerprint", "").lower(),
    )


def _parse_anchor(row: Row, columns: Sequence[str], span: Times | None = None) -> Anchor | None:
    """Parse an anchor. A box that was typed in without times gets the correction's `span`."""
    start_column, end_column, *box_columns = columns
    values = [row.value(name) for name in box_columns]
    box = None if None in values else tuple(round(value or 0) for value in values)
    times = _parse_times(row, start_column, end_column)
    if box and not times:
        times = span
    return Anchor(times, box) if times else None


def _parse_times(row: Row, start_column: str, end_column: str) -> Times | None:
    if not (row.cells[start_column] or row.cells[end_column]):
        return None
    start_s, end_s = round(row.seconds(start_column), 3), round(row.seconds(end_column), 3)
    if end_s < start_s:
        raise row.error(
            f"the {end_column} ({end_s:g} s) is before the {start_column} ({start_s:g} s)."
        )
    return start_s, end_s


def _parse_flag(row: Row, column: str) -> bool:
    word = strip_decimal_zero(row.cells[column].lower())
    if word not in _FLAGS:
        raise row.error(f'{column} is "{row.cells[column]}", and can be yes or no.')
    return _FLAGS[word]
