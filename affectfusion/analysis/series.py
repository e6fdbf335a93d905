"""A person's rows as measures over time: each holds from its row's start to its end."""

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

WHO = ["file", "person"]
# A picture lasts no time, and still counts.
_SHORTEST_S = 1e-3


def measures_in(rows: DataFrame, wanted: Collection[str] | None = None) -> list[str]:
    """Those `wanted`, or else the numeric columns that describe a person. Our times, boxes and
    counts do not, and neither does a column without a value."""
    numeric = [name for name in rows if is_numeric_dtype(rows[name]) and rows[name].dtype != bool]
    for name in set(wanted or ()) - set(numeric):
        raise UsageError(
            f'these results have no measure "{name}". They have: {", ".join(numeric)}.'
        )
    declared = Columns.of_header(list(rows), Columns.of_header(list(rows)).carried).declared
    means = (n for n in numeric if declared[n].merge in (Merge.MEAN, Merge.DIRECTION))
    return [*(wanted or (n for n in means if declared[n].type is float and rows[n].notna().any()))]


def in_time(rows: DataFrame) -> DataFrame:
    """The people's rows in order, with a `who` for each person. Where a person's rows overlap, the
    earlier holds, so that no moment counts twice."""
    rows = rows[rows.person.notna() & rows.start.notna()]
    rows = rows.assign(who=rows.groupby(WHO, sort=False).ngroup()).sort_values(["who", "start"])
    end = np.maximum(rows.end, rows.start + _SHORTEST_S).groupby(rows.who).cummax()
    return rows.assign(start=np.fmax(rows.start, end.groupby(rows.who).shift()), end=end)


@dataclass(frozen=True)
class Series:
    """`values` has a row for each of `start` and `end`, and a column for each measure."""

    file: str
    person: str
    start: Array
    end: Array
    values: Array
    voice_label: Array

    def means(self, start: Array, end: Array) -> tuple[Array, Array]:
        """In each window, the measures' means, and the share of it in which each has a value."""
        sums, seconds = self._until(end) - self._until(start)
        means = np.divide(sums, seconds, out=np.full_like(sums, np.nan), where=seconds > 1e-6)
        return means, seconds / np.maximum(end - start, 1e-9)[:, None]

    def readings(self, start: Array, end: Array, held: Array) -> Array:
        """In each window, how many rows have a value of each measure. Where `held` is true for a
        measure, a row that repeats the value before it does not count."""
        present = np.isfinite(self.values)
        repeats = held & (np.diff(self.values, axis=0, prepend=np.nan) == 0)
        counts = np.cumsum(present & ~repeats, axis=0)
        first = np.searchsorted(self.end, start + 1e-6).clip(max=len(counts) - 1)
        last = np.searchsorted(self.start, end - 1e-6) - 1
        return np.where((last >= first)[:, None], counts[last] - counts[first] + present[first], 0)

    @property
    def held_s(self) -> float:
        """How long its values usually stay the same. `--every` repeats a segment's in many rows."""
        changes = np.nan_to_num(np.diff(self.values, axis=0)).any(axis=1)
        return float(np.median(np.bincount(np.append(0, changes.cumsum()), self.end - self.start)))

    def _until(self, times: Array) -> Array:
        rates, totals = self._integrals
        row = np.maximum(np.searchsorted(self.start, times, "right") - 1, 0)
        within = np.clip(times - self.start[row], 0, self.end[row] - self.start[row])
        return totals[:, row] + rates[:, row] * within[:, None]

    @cached_property
    def _integrals(self) -> tuple[Array, Array]:
        """The values and whether there are any; and the sums of both over time, before each row."""
        rates = np.array([np.nan_to_num(self.values), np.isfinite(self.values)])
        parts = rates * (self.end - self.start)[:, None]
        return rates, parts.cumsum(axis=1) - parts


def each_series(
    rows: DataFrame, measures: Sequence[str], chosen: Array | None = None
) -> Iterator[Series]:
    """Of all rows or the `chosen`, with a recording's people one after the other."""
    timed = rows[[*WHO, "start", "end", "voice_label"]].reset_index(drop=True)
    timed = timed if chosen is None else timed[chosen]
    timed = in_time(timed.iloc[np.argsort(timed.file.factorize()[0], kind="stable")])
    columns = [timed[name].to_numpy() for name in (*WHO, "start", "end")]
    voices, places = timed.voice_label.fillna("").to_numpy(), timed.index.to_numpy()
    measured = [rows[name].to_numpy(float) for name in measures]
    edges = np.flatnonzero(np.diff(timed.who, prepend=-1, append=-1))
    for first, stop in pairwise(edges):
        file, person, start, end = (column[first:stop] for column in columns)
        values = np.array([own[places[first:stop]] for own in measured]).T
        yield Series(file[0], person[0], start, end, values, voices[first:stop])
