"""Predictions as a table for people to read."""

from collections.abc import Iterator

from rich import box
from rich.console import RenderableType
from rich.table import Column, Table
from rich.text import Text

from affectfusion.results.columns import Columns
from affectfusion.results.prediction import Prediction
from affectfusion.results.timeline import Timeline
from affectfusion.views.colours import colours


def readable(timeline: Timeline) -> Iterator[RenderableType]:
    """A table for each file. Extra columns follow their row as lines of text."""
    palette = colours(timeline.columns.labels)
    ratings = timeline.columns.ratings
    branches = [branch.name for branch in timeline.columns.branches]
    headings = ("person", "start", "end", "label", "conf.", *ratings, *branches, "status")
    for file, rows in timeline.files.items():
        columns = (Column(_text(name)) for name in headings)
        table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, padding=0)
        for one in rows:
            times = ("" if time is None else f"{time:.2f}" for time in (one.start, one.end))
            cells = (
                one.person,
                *times,
                _text(one.label, palette.get(one.label or "", "")),
                "" if one.confidence is None else f"{one.confidence:.2f}",
                *(f"{one.ratings[name]:+z.2f}" if name in one.ratings else "" for name in ratings),
                *map(one.branch_labels.get, branches),
                one.status,
            )
            table.add_row(*(cell if isinstance(cell, Text) else _text(cell) for cell in cells))
        yield _text(file, "bold")
        yield table
        for one in rows:
            if one.error:
                yield _text(f"error: {one.error}", "red")
            elif extras := _extras(one, timeline.columns):
                yield _text(f"{one.person} at {one.span[0]:.2f} s: {extras}")
        yield Text()


def _extras(prediction: Prediction, columns: Columns) -> str:
    shown = {*Columns(columns.labels, ratings=columns.ratings, branches=columns.branches).declared}
    shown |= set() if prediction.details.get("overlap_s") else {"overlap_s"}
    return ", ".join(
        f"{name}={_brief(value)}"
        for name, value in columns.row(prediction).items()
        if name not in shown and value is not None and value is not False
    )


def _brief(value: object) -> str:
    if isinstance(value, list):
        return f"{len(value)} numbers"
    return f"{value:.2f}" if isinstance(value, float) else str(value)


def _text(words: str | None, style: str = "") -> Text:
    """Neither markup nor a terminal's escape codes get through."""
    return Text("".join(c if c.isprintable() else repr(c)[1:-1] for c in words or ""), style)
