"""The table of corrections that lies beside results. docs/review.md describes its columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from affectfusion.core.atomic import replacing
from affectfusion.core.labels import canonical
from affectfusion.core.sheets import Row, read_rows
from affectfusion.media.paths import way_to
from affectfusion.results.prediction import Prediction
from affectfusion.results.schema import BOX
from affectfusion.results.tables import as_whole, as_written, text_file, write_csv

VERSION, MARK = 2, "corrections_version"
# The columns of an anchor: its start and end, and its face's box.
_ANCHOR = ("scored_start", "scored_end", *BOX)
_SAME_AS_ANCHOR = tuple(f"same_as_{part}" for part in ("start", "end", "x", "y", "w", "h"))
_REQUIRED = (
    *("file", "person", "start", "end", "label", "unusable", "name", "same_as", "blind"),
    *(*_ANCHOR, "heard", MARK),
)
_COLUMNS = (*_REQUIRED, *_SAME_AS_ANCHOR, "fingerprint")
_TRUTHS = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False, "": False}
Times = tuple[float, float]


class Anchor(NamedTuple):
    """When a person was in the recording, and where their face was then, if it showed."""

    times: Times
    box: tuple[int, ...] | None = None


@dataclass(frozen=True)
class Correction:
    """What someone said of the row of `person` that was `scored` at these times; or without times,
    of all that person's rows.

    It is the person whom the user calls `name`, or the `same_as` another of the results. Each of
    the two has an anchor, by which they are found in results that number people otherwise. `heard`
    says that the row's voice is in the recording's usual sound. The recording is that with this
    `fingerprint`, or without one, the file at `path`.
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
    carried: Mapping[str, str] = field(default_factory=dict)
    anchor: Anchor | None = field(default=None, compare=False)
    same_as_anchor: Anchor | None = field(default=None, compare=False)
    version: int = field(default=VERSION, compare=False)
    fingerprint: str = field(default="", compare=False)

    @property
    def box(self) -> tuple[int, ...] | None:
        return self.anchor.box if self.anchor else None

    @property
    def called(self) -> str:
        return self.name or self.same_as

    @property
    def says_something(self) -> bool:
        moved = self.span != self.scored
        return any((self.label, self.unusable, self.called, moved, *self.carried.values()))


def times_of(row: Prediction) -> Times:
    """As they are saved."""
    return round(row.span[0], 3), round(row.span[1], 3)


def table_beside(results: Path) -> Path:
    return results.with_name(f"{results.stem}.corrections.csv")


def read_corrections(table: Path) -> list[Correction]:
    return [_correction(row) for row in read_rows(table, _REQUIRED, roles=())]


def are_corrections(rows: Sequence[Row]) -> bool:
    return bool(rows) and MARK in rows[0].cells


def write_corrections(table: Path, corrections: Sequence[Correction]) -> None:
    names = [*_COLUMNS, *dict.fromkeys(name for one in corrections for name in one.carried)]
    rows = ({**dict.fromkeys(names), **_cells(one, table)} for one in corrections)
    with replacing(table) as draft, text_file(draft) as file:
        write_csv(file, rows, names)


def _cells(one: Correction, table: Path) -> dict[str, object]:
    flags = {"unusable": one.unusable, "blind": one.blind, "heard": one.heard} if one.scored else {}
    return {
        "file": way_to(one.path, table),
        **{name: getattr(one, name) for name in ("person", "label", "name", "same_as")},
        **dict(zip(("start", "end"), one.span or (), strict=False)),
        **_anchor_cells(one.anchor, _ANCHOR),
        **_anchor_cells(one.same_as_anchor, _SAME_AS_ANCHOR),
        **{name: "yes" if flag else "no" for name, flag in flags.items()},
        MARK: one.version,
        "fingerprint": one.fingerprint,
        **one.carried,
    }


def _anchor_cells(anchor: Anchor | None, columns: Sequence[str]) -> dict[str, float]:
    values = (*anchor.times, *(anchor.box or ())) if anchor else ()
    return dict(zip(columns, values, strict=False))


def _correction(row: Row) -> Correction:
    # R writes NA for nothing.
    cells = {name: "" if cell == "NA" else as_written(cell) for name, cell in row.cells.items()}
    row = Row(row.table, row.number, dict.fromkeys(_SAME_AS_ANCHOR, "") | cells, row.headings)
    if (version := row.value(MARK) or VERSION) > VERSION:
        raise row.error("these corrections need a newer affectfusion.")
    span = _times(row, "start", "end")
    if not span and (cells["label"] or _flag(row, "unusable")):
        raise row.error("a label or an unusable stretch needs a start and an end.")
    anchor = _anchor(row, _ANCHOR, span)
    return Correction(
        row.path(),
        as_whole(row.required("person")),
        span and (anchor.times if anchor else span),
        span,
        canonical(cells["label"]),
        _flag(row, "unusable"),
        cells["name"],
        as_whole(cells["same_as"]),
        _flag(row, "blind"),
        _flag(row, "heard"),
        {row.headings[name].spelled: cell for name, cell in cells.items() if name not in _COLUMNS},
        anchor,
        _anchor(row, _SAME_AS_ANCHOR),
        round(version),
        cells.get("fingerprint", "").lower(),
    )


def _anchor(row: Row, columns: Sequence[str], span: Times | None = None) -> Anchor | None:
    """A box that was typed in without times of its own holds for the correction's `span`."""
    start, end, *sides = columns
    values = [row.value(name) for name in sides]
    box = None if None in values else tuple(round(value or 0) for value in values)
    times = _times(row, start, end) or (span if box else None)
    return Anchor(times, box) if times else None


def _times(row: Row, start: str, end: str) -> Times | None:
    if not (row.cells[start] or row.cells[end]):
        return None
    start_s, end_s = round(row.seconds(start), 3), round(row.seconds(end), 3)
    if end_s < start_s:
        raise row.error(f"the {end} ({end_s:g} s) is before the {start} ({start_s:g} s).")
    return start_s, end_s


def _flag(row: Row, name: str) -> bool:
    if (word := as_whole(row.cells[name].lower())) not in _TRUTHS:
        raise row.error(f'{name} is "{row.cells[name]}", and can be yes or no.')
    return _TRUTHS[word]
