"""Formatting a timeline as tables for the terminal, with Rich."""

from collections.abc import Iterator

from rich import box
from rich.console import RenderableType
from rich.table import Column, Table
from rich.text import Text

from affectfusion.results.columns import Columns
from affectfusion.results.prediction import Prediction
from affectfusion.results.timeline import Timeline
from affectfusion.views.colours import label_colours


def format_timeline(timeline: Timeline) -> Iterator[RenderableType]:
    """Yield what to print: each file's name, its table, and lines for errors and extra columns."""
    for file, rows in timeline.files.items():
        yield _plain_text(file, "bold")
        yield _build_table(rows, timeline.columns)
        for row in rows:
            if row.error:
                yield _plain_text(f"error: {row.error}", "red")
            elif extras := _format_extras(row, timeline.columns):
                start_s, _ = row.span
                yield _plain_text(f"{row.person} at {start_s:.2f} s: {extras}")
        yield Text()


def _build_table(rows: Timeline, columns: Columns) -> Table:
    palette = label_colours(columns.labels)
    branches = [branch.name for branch in columns.branches]
    headings = ("person", "start", "end", "label", "conf.", *columns.ratings, *branches, "status")
    table = Table(
        *(Column(_plain_text(heading)) for heading in headings),
        box=box.SIMPLE_HEAD,
        show_edge=False,
        padding=0,
    )
    for row in rows:
        table.add_row(
            _plain_text(row.person),
            _number_cell(row.start),
            _number_cell(row.end),
            _plain_text(row.label, palette.get(row.label or "", "")),
            _number_cell(row.confidence),
            *(_number_cell(row.ratings.get(name), "+z.2f") for name in columns.ratings),
            *(_plain_text(row.branch_labels.get(name)) for name in branches),
            _plain_text(row.status),
        )
    return table


def _format_extras(row: Prediction, columns: Columns) -> str:
    """Return name=value for each of a row's columns beyond the basic ones, if it has a value."""
    basic_columns = Columns(columns.labels, ratings=columns.ratings, branches=columns.branches)
    left_out = set(basic_columns.declared)
    if not row.details.get("overlap_s"):
        left_out.add("overlap_s")
    return ", ".join(
        f"{name}={_format_value(value)}"
        for name, value in columns.row(row).items()
        if name not in left_out and value is not None and value is not False
    )


def _format_value(value: object) -> str:
    if isinstance(value, list):
        return f"{len(value)} numbers"
    return f"{value:.2f}" if isinstance(value, float) else str(value)


def _number_cell(value: float | None, format_spec: str = ".2f") -> Text:
    return Text("" if value is None else format(value, format_spec))


def _plain_text(text: str | None, style: str = "") -> Text:
    """Return text in which neither Rich's markup nor a terminal's escape codes have any effect."""
    escaped = (char if char.isprintable() else repr(char).strip("'") for char in text or "")
    return Text("".join(escaped), style)
