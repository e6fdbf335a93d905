"""The one reader of labelled tables, for training, evaluation, cues and calibration alike."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import fmean

from affectfusion.core.headers import normalise_heading
from affectfusion.core.labels import holds_several_labels
from affectfusion.core.notices import format_count, notify
from affectfusion.core.sheets import NoHeader, Row, read_rows
from affectfusion.corpora import reviewed
from affectfusion.corpora.clip import Clip, normalise_speaker_name
from affectfusion.corpora.layout import match_unicode_form
from affectfusion.corpora.ratings import find_rating_columns
from affectfusion.results.correction_table import are_corrections, read_corrections

# These columns become fields of `Clip`. All others but the ratings go into `Clip.columns`.
_CLIP_FIELDS = {"file", "label", "speaker", "person", "start", "end"}


def read(table: Path, ratings: Sequence[str] = ()) -> Iterator[Clip]:
    """Yield a clip for each row of a table of labels, of ratings, or of `review`'s corrections.

    Parameters
    ----------
    table
        A sheet with `file`, which is relative to the sheet's folder, and `label`. It may have
        `speaker`, `person`, `start`, `end` or `duration`, and any other columns.
    ratings
        The continuous ratings to read, each from its own column or as the mean of one column for
        each rater. If any is given, a row needs no label.

    Raises
    ------
    UsageError
        If a column is missing, a cell is malformed, or none of the files exists.
    """
    rows = _read_rows(table, ratings)
    if not rows:
        return
    first_row = rows[0]
    if not any(match_unicode_form(row.path()).exists() for row in rows):
        name = first_row.cells["file"]
        raise first_row.error(f'no file "{name}". Paths are relative to the table\'s folder.')
    if are_corrections(rows):
        yield from reviewed.read(read_corrections(table))
        return
    has_speakers = any(row.cells.get("speaker") for row in rows)
    rating_columns = {name: find_rating_columns(name, first_row.headings) for name in ratings}
    parsed_columns = _CLIP_FIELDS.union(*rating_columns.values())
    # A rating may itself be called "label". That column then has numbers, and no classes.
    label_is_rating = any("label" in columns for columns in rating_columns.values())
    if not ratings:
        rows = _drop_missing_labels(rows)
    for row in rows:
        start_s, end_s = row.interval(0.0, math.inf)
        mean_ratings = _parse_ratings(row, rating_columns)
        yield Clip(
            match_unicode_form(row.path()),
            "" if label_is_rating else _parse_label(row),
            speaker=normalise_speaker_name(row.required("speaker")) if has_speakers else "",
            start_s=start_s,
            end_s=end_s,
            person=_parse_person(row),
            columns={name: cell for name, cell in row.cells.items() if name not in parsed_columns},
            ratings=mean_ratings,
        )


def _read_rows(table: Path, ratings: Sequence[str]) -> list[Row]:
    """Read the rows below the header, which is found by `file` and a rating or `label`."""
    for rating in ratings:
        with suppress(NoHeader):
            return read_rows(table, ["file", normalise_heading(rating)])
    # A rating may have only per-rater columns, such as `valence_1`, so only `file` is required.
    return read_rows(table, ["file"] if ratings else ["file", "label"])


def _parse_ratings(row: Row, rating_columns: Mapping[str, list[str]]) -> dict[str, float]:
    """Average each rating over its columns, skipping empty cells."""
    means = {}
    for name, columns in rating_columns.items():
        values = [value for value in map(row.value, columns) if value is not None]
        if values:
            means[name] = fmean(values)
    return means


def _drop_missing_labels(rows: Sequence[Row]) -> list[Row]:
    """Drop the rows whose label is a missing value of R or SPSS, such as "NA", and tell the user.

    An empty label raises `UsageError` instead.
    """
    labelled = [row for row in rows if row.required("label") and row.label()]
    if missing := len(rows) - len(labelled):
        notify(f"{rows[0].table}: left out {format_count(missing, 'row')} whose label is missing.")
    return labelled


def _parse_label(row: Row) -> str:
    label = row.label()
    if holds_several_labels(label):
        raise row.error(
            f'"{label}" is several labels. Give each a row, or if it is one class, join its words '
            "with an underscore."
        )
    return label


def _parse_person(row: Row) -> int:
    """Return the face's number, or 0 if there is none.

    In a table without `speaker`, `read_rows` has already taken `person` for the speaker's name.
    """
    number = row.cells.get("person", "").removesuffix(".0")
    if number and not (number.isdecimal() and int(number)):
        raise row.error(
            f'the person "{number}" is not the number of a face, counted from the left.'
        )
    return int(number or 0)
