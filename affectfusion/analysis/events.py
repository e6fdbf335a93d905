"""Responses that are locked to events.

An events table has `start` and `end`, and any other columns. With `file` and `person`, a row is
only for those; without, or where they are empty, it is for all.
"""

import warnings
from collections.abc import Collection, Iterator, Sequence

import numpy as np
import pandas
from pandas import DataFrame

from affectfusion.analysis.series import WHO, Series, each_series, measures_in
from affectfusion.core.arrays import Array

FIGURES = ["baseline", "mean", "change", "peak", "latency_s", "coverage"]
_STEPS, _RESAMPLES = 40, 1000
FEWEST_PARTICIPANTS = 5


def responses(
    rows: DataFrame,
    events: DataFrame,
    *,
    baseline: float = 1.0,
    measures: Collection[str] | None = None,
    held: Collection[str] = (),
) -> DataFrame:
    """For each event, person and measure: its mean in the `baseline` seconds before the event and
    during it, and the value that lies furthest from that baseline, with when it began.

    There is no baseline where one row spans both, since that can show no change. For the `held`
    measures, equal rows in succession count as one, as those of `--every` should.
    """
    names, people, places, figures = measures_in(rows, measures), [], [], []
    onsets, ends = events.start.to_numpy(float), events.end.to_numpy(float)
    for series, own in _with_events(rows, events, names):
        start, end = onsets[own], ends[own]
        before = _baselines(series, start, end, baseline, np.isin(names, [*held]))
        mean, coverage = series.means(start, end)
        peaks = _peaks(series, start, end, before)
        figures.append(np.dstack([before, mean, mean - before, *peaks, coverage]))
        people += [(series.file, series.person)] * len(own)
        places += own.tolist()
    about = events.drop(columns=WHO, errors="ignore").iloc[places].reset_index(drop=True)
    table = pandas.concat([DataFrame(people, columns=WHO), about], axis=1)
    table = table.loc[table.index.repeat(len(names))].reset_index(drop=True)
    table["measure"] = np.tile(names, len(places))
    table[FIGURES] = np.reshape(np.concatenate(figures) if figures else [], (-1, len(FIGURES)))
    return table


def time_courses(
    rows: DataFrame,
    events: DataFrame,
    *,
    by: str | None = None,
    baseline: float = 1.0,
    measures: Collection[str] | None = None,
    held: Collection[str] = (),
) -> DataFrame:
    """The mean change from baseline over a usual event's length, for each value of the column `by`.

    Each participant counts once, and the 95% intervals are by drawing them anew. Without a
    `participant` column, each person of each file is one.
    """
    names, courses, owners = measures_in(rows, measures), [], []
    onsets, ends = events.start.to_numpy(float), events.end.to_numpy(float)
    length = float(np.median(ends - onsets)) if len(events) else 1.0
    step = (length + baseline) / _STEPS
    edges = step * np.arange(-np.ceil(baseline / step), np.floor(length / step + 1e-9) + 1)
    groups = events[by].fillna("").to_numpy() if by else np.full(len(events), "")
    named = events.participant.fillna("").to_numpy() if "participant" in events else None
    for series, own in _with_events(rows, events, names):
        times = onsets[own, None] + edges
        means = series.means(times[:, :-1].ravel(), times[:, 1:].ravel())[0]
        before = _baselines(series, onsets[own], ends[own], baseline, np.isin(names, [*held]))
        change = means.reshape(len(own), -1, len(names)) - before[:, None]
        change[times[:, :-1] >= ends[own, None]] = np.nan
        courses += list(change.reshape(len(own), -1))
        stranger = repr((series.file, series.person))
        owners += [(groups[i], (named is not None and str(named[i])) or stranger) for i in own]
    index = pandas.MultiIndex.from_tuples(owners, names=["condition", "participant"])
    tables = []
    for group, own in DataFrame(courses, index).groupby("condition", sort=False):
        figures = _over_participants(own.groupby("participant").mean().to_numpy())
        places = {
            "condition": group,
            "measure": np.tile(names, len(edges) - 1),
            "time_s": np.repeat(edges[:-1] + step / 2, len(names)),
        }
        tables.append(DataFrame(places | figures))
    columns = ["condition", "measure", "time_s", "change", "low", "high", "participants"]
    return pandas.concat(tables, ignore_index=True) if tables else DataFrame(columns=columns)


def _with_events(
    rows: DataFrame, events: DataFrame, measures: Sequence[str]
) -> Iterator[tuple[Series, Array]]:
    """Each person who has events, with their places in the table."""
    keys = events.reindex(columns=WHO).astype(object).fillna("").astype(str)
    places = keys.groupby(WHO).indices
    for series in each_series(rows, measures):
        fitting = ((file, person) for file in ("", series.file) for person in ("", series.person))
        if own := [places[key] for key in fitting if key in places]:
            yield series, np.sort(np.concatenate(own))


def _baselines(series: Series, start: Array, end: Array, baseline_s: float, held: Array) -> Array:
    """Each event's and measure's mean before it, unless the same reading goes on through it."""
    before, during = series.means(start - baseline_s, start)[0], series.means(start, end)[0]
    one_reading = series.readings(start - baseline_s, end, held) == 1
    return np.where(one_reading & np.isfinite(during), np.nan, before)


def _peaks(series: Series, start: Array, end: Array, baselines: Array) -> Array:
    """Each event's and measure's peak, and its latency. Without a baseline there is none."""
    firsts = np.searchsorted(series.end, start + 1e-6)
    stops = np.searchsorted(series.start, end - 1e-6)
    rows = np.zeros(baselines.shape, int)
    for own, first, stop, baseline in zip(rows, firsts, stops, baselines, strict=True):
        if stop > first:
            own[:] = first + np.fmax(np.abs(series.values[first:stop] - baseline), -1).argmax(
                axis=0
            )
    peaks = np.take_along_axis(series.values, rows, axis=0)
    found = np.isfinite(peaks + baselines) & (stops > firsts)[:, None]
    return np.where(found, [peaks, np.maximum(series.start[rows] - start[:, None], 0)], np.nan)


def _over_participants(courses: Array) -> dict[str, Array]:
    """`courses` has a row for each."""
    count, present, filled = len(courses), np.isfinite(courses), np.nan_to_num(courses)
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _RESAMPLES)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # Times with nobody.
        bounds = np.nanpercentile(draws @ filled / (draws @ present.astype(float)), [2.5, 97.5], 0)
        change = np.nanmean(courses, axis=0)
    low, high = np.where(present.sum(axis=0) >= FEWEST_PARTICIPANTS, bounds, np.nan)
    return {"change": change, "low": low, "high": high, "participants": present.sum(axis=0)}
