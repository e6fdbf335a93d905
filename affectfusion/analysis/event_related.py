"""Event-related responses: baseline correction, peaks, and time courses with confidence intervals.

The methods are those of event-related potentials (Luck, 2014), applied to our measures: epochs are
locked to each event's onset, and the mean of a pre-event baseline is subtracted.

A table of events has `start` and `end` in seconds, and any other columns. If it has `file` or
`person`, an event is only for that recording or person. Where they are absent or empty, it is for
all.

References
----------
Luck, S. J. (2014). An introduction to the event-related potential technique (2nd ed.). MIT Press.
"""

import warnings
from collections.abc import Collection, Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas
from pandas import DataFrame

from affectfusion.analysis.series import PERSON_KEY, PersonSeries, find_measures, iter_series
from affectfusion.core.arrays import Array

# The columns that `responses` computes for each event, person and measure.
RESPONSE_COLUMNS = ["baseline", "mean", "change", "peak", "latency_s", "coverage"]
# With fewer participants than this, a time course gets no confidence interval.
MIN_BOOTSTRAP_PARTICIPANTS = 5
# How many times the bootstrap resamples the participants.
_BOOTSTRAP_RESAMPLES = 1000
# The percentiles of the bootstrap distribution that bound a 95% confidence interval.
_CONFIDENCE_PERCENTILES = [2.5, 97.5]
# The number of time bins in the baseline and a median event together.
_TIME_BINS = 40


class _EpochMeans(NamedTuple):
    """One person's means around their events. Each array is (events, measures), with NaN in gaps.

    `coverage` is the share of the event, from 0 to 1, that has a value.
    """

    baseline: Array
    during_event: Array
    coverage: Array


def responses(
    rows: DataFrame,
    events: DataFrame,
    *,
    baseline: float = 1.0,
    measures: Collection[str] | None = None,
    held: Collection[str] = (),
) -> DataFrame:
    """Measure the event-related response of each person to each event, with baseline correction.

    For a measure x, with means weighted by time::

        change = mean(x from start to end) - mean(x from start - baseline to start)

    Parameters
    ----------
    rows
        Results, as `Timeline.to_pandas` gives them.
    events
        A table with `start` and `end` in seconds, and optionally `file`, `person` and any others.
    baseline
        The length of the pre-event baseline, in seconds.
    measures
        The columns to analyse. By default, all that describe a person by a number.
    held
        The sample-and-hold measures, of which one reading (measurement) is repeated in several
        rows, as with `--every`. For them, consecutive equal values count as one reading.

    Returns
    -------
    DataFrame
        A row for each event, person and `measure`, with the event's columns and these:

        - `baseline` and `mean`, the means before and during the event, and `change`;
        - `peak`, the value furthest from the baseline either way, and `latency_s`, the seconds
          from the event's start until that value began;
        - `coverage`, the share of the event that has a value.

        Only `mean` and `coverage` are filled where the baseline has no reading, or where a single
        reading spans both it and the event, which could show no change.
    """
    measures = find_measures(rows, measures)
    is_held = np.isin(measures, list(held))
    all_onsets_s, all_ends_s = events.start.to_numpy(float), events.end.to_numpy(float)
    person_keys, event_positions, statistics = [], [], []
    for series, positions in _iter_series_with_events(rows, events, measures):
        onsets_s, ends_s = all_onsets_s[positions], all_ends_s[positions]
        baselines, means, coverage = _epoch_means(series, onsets_s, ends_s, baseline, is_held)
        peaks, latencies_s = _find_peaks(series, onsets_s, ends_s, baselines)
        changes = means - baselines
        statistics.append(np.dstack([baselines, means, changes, peaks, latencies_s, coverage]))
        person_keys += [(series.file, series.person)] * len(positions)
        event_positions += positions.tolist()

    event_columns = events.drop(columns=PERSON_KEY, errors="ignore").iloc[event_positions]
    table = pandas.concat(
        [DataFrame(person_keys, columns=PERSON_KEY), event_columns.reset_index(drop=True)], axis=1
    )
    table = table.loc[table.index.repeat(len(measures))].reset_index(drop=True)
    table["measure"] = np.tile(measures, len(event_positions))
    stacked = np.concatenate(statistics) if statistics else np.empty(0)
    table[RESPONSE_COLUMNS] = stacked.reshape(-1, len(RESPONSE_COLUMNS))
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
    """Compute each condition's grand average of the baseline-corrected, event-related response.

    Epochs run from the baseline's start for as long as the median event lasts. They are averaged
    within each participant first, and then over participants, so that each counts once. The 95%
    confidence intervals are from a percentile bootstrap over participants.

    Parameters
    ----------
    rows, baseline, measures, held
        As for `responses`.
    events
        As for `responses`. A `participant` column says which people are one participant. Without
        it, each person of each recording is one.
    by
        The column of `events` that holds the conditions. By default, all events are one condition.

    Returns
    -------
    DataFrame
        A row for each `condition`, `measure` and time bin. `time_s` is the bin's centre, in seconds
        from the onset. `change` is the mean change from baseline, `low` and `high` bound its
        confidence interval, and `participants` counts those who have a value. With fewer than
        five, the bounds are NaN.
    """
    measures = find_measures(rows, measures)
    is_held = np.isin(measures, list(held))
    onsets_s, ends_s = events.start.to_numpy(float), events.end.to_numpy(float)
    event_s = float(np.median(ends_s - onsets_s)) if len(events) else 1.0
    bin_s = (event_s + baseline) / _TIME_BINS
    # One edge lies at the onset, so that no bin mixes the baseline with the event.
    edges_s = bin_s * np.arange(-np.ceil(baseline / bin_s), np.floor(event_s / bin_s + 1e-9) + 1)
    conditions = _cells_or_blanks(events, by)
    participant_ids = _cells_or_blanks(events, "participant" if "participant" in events else None)

    epochs, epoch_keys = [], []
    for series, positions in _iter_series_with_events(rows, events, measures):
        changes = _baseline_corrected_epochs(
            series, onsets_s[positions], ends_s[positions], edges_s, baseline, is_held
        )
        epochs += list(changes.reshape(len(positions), -1))
        fallback_id = repr((series.file, series.person))
        for position in positions:
            epoch_keys.append((conditions[position], str(participant_ids[position]) or fallback_id))

    index = pandas.MultiIndex.from_tuples(epoch_keys, names=["condition", "participant"])
    tables = []
    for condition, condition_epochs in DataFrame(epochs, index).groupby("condition", sort=False):
        participant_means = condition_epochs.groupby("participant").mean().to_numpy()
        keys = {
            "condition": condition,
            "measure": np.tile(measures, len(edges_s) - 1),
            "time_s": np.repeat(edges_s[:-1] + bin_s / 2, len(measures)),
        }
        tables.append(DataFrame(keys | _bootstrap_grand_average(participant_means)))
    columns = ["condition", "measure", "time_s", "change", "low", "high", "participants"]
    return pandas.concat(tables, ignore_index=True) if tables else DataFrame(columns=columns)


def _cells_or_blanks(events: DataFrame, column: str | None) -> Array:
    """Return a column with "" in its empty cells. Without a column, all are empty."""
    return events[column].fillna("").to_numpy() if column else np.full(len(events), "")


def _iter_series_with_events(
    rows: DataFrame, events: DataFrame, measures: Sequence[str]
) -> Iterator[tuple[PersonSeries, Array]]:
    """Yield each person's series with their events' row positions, if they have any events."""
    event_keys = events.reindex(columns=PERSON_KEY).astype(object).fillna("").astype(str)
    positions_by_key = event_keys.groupby(PERSON_KEY).indices
    for series in iter_series(rows, measures):
        # An event with an empty `file` or `person` is for every recording or person.
        matching_keys = product(("", series.file), ("", series.person))
        positions = [positions_by_key[key] for key in matching_keys if key in positions_by_key]
        if positions:
            yield series, np.sort(np.concatenate(positions))


def _epoch_means(
    series: PersonSeries, onsets_s: Array, ends_s: Array, baseline_s: float, is_held: Array
) -> _EpochMeans:
    """Average each measure before and during each event.

    Where a single reading spans both, the baseline is NaN: the change would be 0 by construction.
    """
    before, _ = series.window_means(onsets_s - baseline_s, onsets_s)
    during, coverage = series.window_means(onsets_s, ends_s)
    has_one_reading = series.count_readings(onsets_s - baseline_s, ends_s, is_held) == 1
    baselines = np.where(has_one_reading & np.isfinite(during), np.nan, before)
    return _EpochMeans(baselines, during, coverage)


def _baseline_corrected_epochs(
    series: PersonSeries,
    onsets_s: Array,
    ends_s: Array,
    edges_s: Array,
    baseline_s: float,
    is_held: Array,
) -> Array:
    """Bin the measures around each onset and subtract the baseline: (events, bins, measures).

    `edges_s` are the bins' edges in seconds from the onset. Bins after an event's end are NaN.
    """
    times_s = onsets_s[:, None] + edges_s
    bin_starts_s, bin_ends_s = times_s[:, :-1], times_s[:, 1:]
    bin_means, _ = series.window_means(bin_starts_s.ravel(), bin_ends_s.ravel())
    baselines = _epoch_means(series, onsets_s, ends_s, baseline_s, is_held).baseline
    changes = bin_means.reshape(len(onsets_s), -1, len(is_held)) - baselines[:, None]
    changes[bin_starts_s >= ends_s[:, None]] = np.nan
    return changes


def _find_peaks(
    series: PersonSeries, onsets_s: Array, ends_s: Array, baselines: Array
) -> tuple[Array, Array]:
    """Find the value furthest from the baseline in each event, and its latency in seconds.

    Both are (events, measures), like `baselines`, and are NaN where there is no baseline.
    """
    firsts, stops = series.row_ranges(onsets_s, ends_s)
    has_rows = stops > firsts
    peak_rows = np.zeros(baselines.shape, int)
    for event in np.flatnonzero(has_rows):
        deviations = np.abs(series.values[firsts[event] : stops[event]] - baselines[event])
        # `fmax` turns NaN into -1, so that a gap is never the peak.
        peak_rows[event] = firsts[event] + np.fmax(deviations, -1).argmax(axis=0)
    peaks = np.take_along_axis(series.values, peak_rows, axis=0)
    latencies_s = np.maximum(series.starts_s[peak_rows] - onsets_s[:, None], 0)
    is_valid = np.isfinite(peaks) & np.isfinite(baselines) & has_rows[:, None]
    return np.where(is_valid, peaks, np.nan), np.where(is_valid, latencies_s, np.nan)


def _bootstrap_grand_average(participant_means: Array) -> dict[str, Array]:
    """Average over participants, with a 95% percentile bootstrap confidence interval.

    Each resample draws as many participants as there are, with replacement, and takes their mean.
    The interval runs from the 2.5th to the 97.5th percentile of those means. It holds for each time
    bin alone, and not for the whole curve at once. The seed is fixed, so that a rerun agrees.

    Parameters
    ----------
    participant_means : (participants, points) array
        A point is one measure in one time bin. It is NaN where a participant has no value.

    Returns
    -------
    dict of (points,) arrays
        The columns `change`, `low`, `high` and `participants` of `time_courses`.

    References
    ----------
    Efron, B., & Tibshirani, R. J. (1993). An introduction to the bootstrap. Chapman & Hall.
    """
    count = len(participant_means)
    has_value = np.isfinite(participant_means)
    # How often each participant is drawn in each resample: (resamples, participants).
    draws = np.random.default_rng(0).multinomial(
        count, np.full(count, 1 / count), _BOOTSTRAP_RESAMPLES
    )
    # NumPy warns of the points at which nobody has a value. They are meant to be NaN.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        sums = draws @ np.nan_to_num(participant_means)
        resampled_means = sums / (draws @ has_value.astype(float))
        bounds = np.nanpercentile(resampled_means, _CONFIDENCE_PERCENTILES, axis=0)
        grand_average = np.nanmean(participant_means, axis=0)
    participants = has_value.sum(axis=0)
    low, high = np.where(participants >= MIN_BOOTSTRAP_PARTICIPANTS, bounds, np.nan)
    return {"change": grand_average, "low": low, "high": high, "participants": participants}
