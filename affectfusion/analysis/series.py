"""A person's rows of results as step functions of time.

A *measure* is a numeric column that describes a person, such as `valence` or `AU12_r`. Its value
holds from its row's start to its end. Time without a row, or with NaN, is a gap: it is left out of
every mean, and never interpolated.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from pandas import DataFrame
from pandas.api.types import is_numeric_dtype

from affectfusion.core.arrays import Array
from affectfusion.core.errors import UsageError
from affectfusion.results.columns import Columns
from affectfusion.results.schema import Merge

# The columns that together identify one person in one recording.
PERSON_KEY = ["file", "person"]
# The least length of a row in seconds. A still picture's row lasts 0 s, yet must have weight.
_MIN_ROW_S = 1e-3
# An overlap shorter than this many seconds is taken for a rounding error.
_TOLERANCE_S = 1e-6


def find_measures(rows: DataFrame, requested: Collection[str] | None = None) -> list[str]:
    """List the `requested` measures, or by default all that have a value in `rows`.

    Times, boxes and counts are numeric too, but are measures only on request.

    Raises
    ------
    UsageError
        If a requested name is not a numeric column.
    """
    numeric = [name for name in rows if is_numeric_dtype(rows[name]) and rows[name].dtype != bool]
    if requested:
        unknown = [name for name in requested if name not in numeric]
        if unknown:
            raise UsageError(
                f'these results have no measure "{unknown[0]}". They have: {", ".join(numeric)}.'
            )
        return list(requested)
    # A measure is a float column that is averaged when rows are merged. The user's own ("carried")
    # columns are declared as scales here, so that the numeric ones qualify.
    added = Columns.from_header(list(rows)).user_columns
    declared = Columns.from_header(list(rows), ratings=added).declared
    return [
        name
        for name in numeric
        if declared[name].merge in (Merge.MEAN, Merge.DIRECTION)
        and declared[name].type is float
        and rows[name].notna().any()
    ]


def sort_and_trim(rows: DataFrame) -> DataFrame:
    """Sort rows by person and time, and trim them so that no moment of a person counts twice.

    Where two of a person's rows overlap, the earlier one keeps the shared time, which may leave the
    later one empty. A row of no length is extended to `_MIN_ROW_S`. Rows without a person or a
    start are dropped. A new column, `person_index`, numbers the people from 0.
    """
    rows = rows[rows.person.notna() & rows.start.notna()]
    rows = rows.assign(person_index=rows.groupby(PERSON_KEY, sort=False).ngroup())
    rows = rows.sort_values(["person_index", "start"])
    ends = np.maximum(rows.end, rows.start + _MIN_ROW_S).groupby(rows.person_index).cummax()
    previous_ends = ends.groupby(rows.person_index).shift()
    return rows.assign(start=np.fmax(rows.start, previous_ends), end=ends)


@dataclass(frozen=True)
class PersonSeries:
    """The measures of one person in one recording, over time.

    Attributes
    ----------
    file, person
        Whose they are.
    starts_s, ends_s : (rows,) arrays
        Each row's interval in seconds. The intervals are in order, and do not overlap.
    values : (rows, measures) array
        NaN where a row lacks a measure.
    voice_labels : (rows,) array
        The voice branch's label, which is "" where the person was not speaking.
    """

    file: str
    person: str
    starts_s: Array
    ends_s: Array
    values: Array
    voice_labels: Array

    def window_means(self, starts_s: Array, ends_s: Array) -> tuple[Array, Array]:
        """Compute each measure's time-weighted mean in each window, which is given in seconds.

        Returns
        -------
        means : (windows, measures) array
            NaN where a window has no value.
        coverage : (windows, measures) array
            The share of each window, from 0 to 1, that has a value.
        """
        sums, covered_s = self._integrate_until(ends_s) - self._integrate_until(starts_s)
        means = np.full_like(sums, np.nan)
        np.divide(sums, covered_s, out=means, where=covered_s > _TOLERANCE_S)
        return means, covered_s / np.maximum(ends_s - starts_s, 1e-9)[:, None]

    def row_ranges(self, starts_s: Array, ends_s: Array) -> tuple[Array, Array]:
        """Find the rows that overlap each window, as the first index and one past the last."""
        firsts = np.searchsorted(self.ends_s, starts_s + _TOLERANCE_S)
        stops = np.searchsorted(self.starts_s, ends_s - _TOLERANCE_S)
        return firsts, stops

    def count_readings(self, starts_s: Array, ends_s: Array, is_held: Array) -> Array:
        """Count the separate readings (measurements) of each measure in each window.

        Parameters
        ----------
        starts_s, ends_s : (windows,) arrays
            The windows, in seconds.
        is_held : (measures,) array
            True for a measure whose one reading is repeated in several rows. For it, a row that
            equals the one before is no new reading. Otherwise each row with a value is one.

        Returns
        -------
        (windows, measures) array
        """
        has_value = np.isfinite(self.values)
        is_repeat = is_held & (np.diff(self.values, axis=0, prepend=np.nan) == 0)
        running_counts = np.cumsum(has_value & ~is_repeat, axis=0)
        firsts, stops = self.row_ranges(starts_s, ends_s)
        firsts, lasts = firsts.clip(max=len(self.values) - 1), stops - 1
        # A window's first row is a reading even if it repeats the row before the window.
        counts = running_counts[lasts] - running_counts[firsts] + has_value[firsts]
        return np.where((lasts >= firsts)[:, None], counts, 0)

    @property
    def median_hold_s(self) -> float:
        """The median time, in seconds, for which all measures stay unchanged.

        This is the true time resolution, since `--every` repeats a segment's values in many rows.
        """
        has_changed = np.nan_to_num(np.diff(self.values, axis=0)).any(axis=1)
        run_indices = np.append(0, has_changed.cumsum())
        return float(np.median(np.bincount(run_indices, weights=self.ends_s - self.starts_s)))

    def _integrate_until(self, times_s: Array) -> Array:
        """Integrate both `_integrands` from the beginning to each time: (2, times, measures)."""
        rows = np.maximum(np.searchsorted(self.starts_s, times_s, "right") - 1, 0)
        row_starts_s = self.starts_s[rows]
        into_row_s = np.clip(times_s - row_starts_s, 0, self.ends_s[rows] - row_starts_s)
        return self._integrals_before_row[:, rows] + self._integrands[:, rows] * into_row_s[:, None]

    @cached_property
    def _integrands(self) -> Array:
        """The values with 0 for NaN, and 1 wherever there is a value: (2, rows, measures)."""
        return np.array([np.nan_to_num(self.values), np.isfinite(self.values)])

    @cached_property
    def _integrals_before_row(self) -> Array:
        """The integrals of `_integrands` up to each row's start: (2, rows, measures)."""
        areas = self._integrands * (self.ends_s - self.starts_s)[:, None]
        return areas.cumsum(axis=1) - areas


def iter_series(
    rows: DataFrame, measures: Sequence[str], mask: Array | None = None
) -> Iterator[PersonSeries]:
    """Split results into one series for each person.

    Parameters
    ----------
    rows
        Results, in any order.
    measures
        The columns that become each series' `values`, in this order.
    mask : (rows,) array
        True for the rows to use. By default all are used.

    Yields
    ------
    PersonSeries
        The people of one recording come one after the other.
    """
    # Only these few columns are sorted, so that a wide table is not copied.
    timing = rows[[*PERSON_KEY, "start", "end", "voice_label"]].reset_index(drop=True)
    if mask is not None:
        timing = timing[mask]
    by_recording = np.argsort(timing.file.factorize()[0], kind="stable")
    timing = sort_and_trim(timing.iloc[by_recording])
    files, people = timing.file.to_numpy(), timing.person.to_numpy()
    starts_s, ends_s = timing.start.to_numpy(), timing.end.to_numpy()
    voice_labels = timing.voice_label.fillna("").to_numpy()
    positions_in_rows = timing.index.to_numpy()
    measure_columns = [rows[name].to_numpy(float) for name in measures]
    boundaries = np.flatnonzero(np.diff(timing.person_index, prepend=-1, append=-1))
    for first, stop in pairwise(boundaries):
        block = slice(first, stop)
        values = np.array([column[positions_in_rows[block]] for column in measure_columns]).T
        yield PersonSeries(
            files[first], people[first], starts_s[block], ends_s[block], values, voice_labels[block]
        )
