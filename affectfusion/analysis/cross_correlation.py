"""Interpersonal synchrony, by lagged cross-correlation with a surrogate (permutation) test.

For each pair of people in a recording, and each measure:

1. What turn-taking alone would make them share is removed (`_remove_turn_taking`).
2. Both are resampled to one grid, and linearly detrended (`_resample_and_detrend`).
3. Pearson's r is computed at every lag, and the strongest is picked (`_peak_correlation`).
4. Its p-value comes from circularly shifted surrogates (`_surrogate_p_values`).

References
----------
Boker, S. M., Xu, M., Rotondo, J. L., & King, K. (2002). Windowed cross-correlation and peak picking
for the analysis of variability in the association between behavioral time series. Psychological
Methods, 7(3), 338-355.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import combinations, groupby
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pandas import DataFrame
from scipy import fft
from scipy.ndimage import uniform_filter1d

from affectfusion.analysis.series import PersonSeries, find_measures, iter_series
from affectfusion.core.arrays import Array
from affectfusion.core.errors import UsageError
from affectfusion.people.names import person_sort_key
from affectfusion.results.columns import Columns
from affectfusion.results.schema import DETAILS

# The columns that together identify a pair of people (a dyad).
DYAD_KEY = ["file", "person_a", "person_b"]
# The default window of the windowed cross-correlation, in seconds.
WINDOW_S = 30.0
# The number of surrogates in the test. With the true pair they are 500, so p is at least 0.002.
SURROGATE_COUNT = 499
# A surrogate cuts time into this many blocks, and shifts each by an amount of its own.
_SURROGATE_BLOCKS = 3
# With fewer seconds than this in which both people have values, there is no correlation.
_MIN_SHARED_S = 5.0
# If a recording's median row is shorter than this many seconds, its rows are frames.
_MAX_FRAME_S = 0.26
# The least and the greatest step of the grid, in seconds. Between them it is half a median row.
_STEP_RANGE_S = (0.1, 1)
# A step of the grid is a gap unless at least this share of it has a value.
_MIN_STEP_COVERAGE = 0.5
# A pair is refused if it is together for more days than this, since its times are then no seconds.
_MAX_SHARED_DAYS = 31


class _Dyad(NamedTuple):
    """Two people's measures, resampled to one grid of time.

    Attributes
    ----------
    key
        The values of `DYAD_KEY`.
    start_s, step_s
        The grid's start and step, in seconds.
    a, b : (measures, steps) arrays
        Each person's detrended values, with NaN in gaps.
    hold_steps
        The time resolution in steps: the least `median_hold_s` among the recording's people. It is
        made odd, so that a moving average of this width is centred.
    """

    key: tuple[str, str, str]
    start_s: float
    step_s: float
    a: Array
    b: Array
    hold_steps: int


class _Peak(NamedTuple):
    """Cross-correlation peaks: Pearson's r, its lag, and the seconds in which both have values."""

    r: Array
    lag_s: Array
    shared_s: Array


def synchrony(
    rows: DataFrame, *, max_lag: float = 5.0, measures: Collection[str] | None = None
) -> DataFrame:
    """Find the peak cross-correlation of each pair of people, and test it against surrogates.

    Before correlating, each measure is centred separately for speaking and listening, and linearly
    detrended. Rows without a label are ignored.

    Parameters
    ----------
    rows
        Results, as `Timeline.to_pandas` gives them.
    max_lag
        The greatest lag that is tried either way, in seconds. It is limited to a third of the
        pair's time together.
    measures
        The columns to correlate. By default, all that describe a person by a number.

    Returns
    -------
    DataFrame
        A row for each `file`, `person_a`, `person_b` and `measure`, with these columns:

        - `r`, Pearson's correlation at the lag where it is furthest from 0;
        - `lag_s`, that lag in seconds, which is positive where b follows a;
        - `p`, the p-value of the surrogate test. It allows for the search over lags, and not for
          the number of pairs and measures;
        - `seconds`, the time in which both have a value at that lag.

        `r`, `lag_s` and `p` are NaN if that time is under 5 s, or if a person's value is constant.
        A pair has no row if its time together, widened by the lags, is under 5 s.

    Raises
    ------
    UsageError
        If a pair is together for more than 31 days.
    """
    measures = find_measures(rows, measures)
    records = []
    for dyad in _iter_dyads(rows, measures, max_lag):
        max_lag_steps = _limit_lag(max_lag, dyad.step_s, dyad.a.shape[1])
        peak = _peak_correlation(dyad.a, dyad.b, max_lag_steps, dyad.step_s)
        p_values = _surrogate_p_values(dyad.a, dyad.b, max_lag_steps, dyad.hold_steps)
        p_values[np.isnan(peak.r)] = np.nan
        for cells in zip(measures, peak.r, peak.lag_s, p_values, peak.shared_s, strict=True):
            records.append((*dyad.key, *cells))
    return DataFrame(records, columns=[*DYAD_KEY, "measure", "r", "lag_s", "p", "seconds"])


def synchrony_windows(
    rows: DataFrame,
    *,
    window: float = WINDOW_S,
    max_lag: float = 5.0,
    measures: Collection[str] | None = None,
) -> DataFrame:
    """Follow each pair's synchrony over time, by windowed cross-correlation (Boker et al., 2002).

    Parameters
    ----------
    rows, measures
        As for `synchrony`.
    window
        The length of a window in seconds. Successive windows overlap by half.
    max_lag
        The greatest lag that is tried either way, in seconds. It is limited to a third of a window.

    Returns
    -------
    DataFrame
        A row for each `file`, `person_a`, `person_b`, `measure` and window, with the window's
        `start` and `end` in seconds, and `r` and `lag_s` as from `synchrony`.
    """
    measures = find_measures(rows, measures)
    parts = [
        _correlate_windows(dyad, measures, window, max_lag)
        for dyad in _iter_dyads(rows, measures, max_lag)
    ]
    columns = [*DYAD_KEY, "measure", "start", "end", "r", "lag_s"]
    if not parts:
        return DataFrame(columns=columns)
    return DataFrame({name: np.concatenate([part[name] for part in parts]) for name in columns})


def _correlate_windows(
    dyad: _Dyad, measures: Sequence[str], window_s: float, max_lag_s: float
) -> dict[str, Array]:
    """Compute one pair's columns of `synchrony_windows`."""
    window_steps = min(max(round(window_s / dyad.step_s), 2), dyad.a.shape[1])
    hop_steps = math.ceil(window_steps / 2)
    a_windows = sliding_window_view(dyad.a, window_steps, axis=1)[:, ::hop_steps]
    b_windows = sliding_window_view(dyad.b, window_steps, axis=1)[:, ::hop_steps]
    max_lag_steps = _limit_lag(max_lag_s, dyad.step_s, window_steps)
    peak = _peak_correlation(a_windows, b_windows, max_lag_steps, dyad.step_s)
    measure_count, window_count = peak.r.shape
    starts_s = dyad.start_s + dyad.step_s * hop_steps * np.arange(window_count)
    starts_s = np.tile(starts_s, measure_count)
    keys = zip(DYAD_KEY, dyad.key, strict=True)
    return {
        **{column: np.full(peak.r.size, value, object) for column, value in keys},
        "measure": np.array(measures, object).repeat(window_count),
        "start": starts_s,
        "end": starts_s + window_steps * dyad.step_s,
        "r": peak.r.ravel(),
        "lag_s": peak.lag_s.ravel(),
    }


def _iter_dyads(rows: DataFrame, measures: Sequence[str], max_lag_s: float) -> Iterator[_Dyad]:
    """Yield each pair of people who overlap in time in a recording, preprocessed on one grid."""
    face_measures = [f"face_{name}" for name in measures if f"face_{name}" in rows]
    columns = list(dict.fromkeys([*measures, *face_measures]))
    prefixes = tuple(branch.prefix for branch in Columns.from_header(list(rows)).branches)
    # The fused measures, such as `valence`, are those of no single branch (`face_valence`) and no
    # optional detail (`AU12_r`).
    fused = [name for name in measures if name not in DETAILS and not name.startswith(prefixes)]
    has_partner = rows.groupby("file").person.transform("nunique") > 1
    all_series = iter_series(rows, columns, mask=(rows.label.notna() & has_partner).to_numpy())
    for _, recording_series in groupby(all_series, lambda series: series.file):
        people = sorted(recording_series, key=lambda series: person_sort_key(series.person))
        row_lengths_s = np.concatenate([series.ends_s - series.starts_s for series in people])
        median_row_s = float(np.median(row_lengths_s))
        step_s = round(float(np.clip(median_row_s / 2, *_STEP_RANGE_S)), 3)
        hold_steps = round(min(series.median_hold_s for series in people) / step_s)
        if hold_steps % 2 == 0:
            hold_steps += 1
        fused_per_frame = fused if median_row_s < _MAX_FRAME_S else []
        people = [
            _remove_turn_taking(series, columns, measures, fused_per_frame) for series in people
        ]
        for a, b in combinations(people, 2):
            start_s, end_s = _shared_interval(a, b, max_lag_s)
            if end_s - start_s < _MIN_SHARED_S:
                continue
            edges_s = start_s + step_s * np.arange(int((end_s - start_s) / step_s + 1e-6) + 1)
            yield _Dyad(
                key=(a.file, a.person, b.person),
                start_s=start_s,
                step_s=step_s,
                a=_resample_and_detrend(a, edges_s),
                b=_resample_and_detrend(b, edges_s),
                hold_steps=hold_steps,
            )


def _shared_interval(a: PersonSeries, b: PersonSeries, max_lag_s: float) -> tuple[float, float]:
    """Find the interval in which both are present, widened by up to `max_lag_s` on each side.

    It never extends beyond the earlier start or the later end. If it is longer than
    `_MAX_SHARED_DAYS`, `UsageError` is raised.
    """
    starts_s, ends_s = (a.starts_s[0], b.starts_s[0]), (a.ends_s[-1], b.ends_s[-1])
    start_s = max(min(starts_s), max(starts_s) - max_lag_s)
    end_s = min(max(ends_s), min(ends_s) + max_lag_s)
    if end_s - start_s > _MAX_SHARED_DAYS * 86_400:
        raise UsageError(
            f"{a.file}: persons {a.person} and {b.person} are there together for more than "
            f"the limit of {_MAX_SHARED_DAYS} days. Are the results' times in seconds?"
        )
    return start_s, end_s


def _remove_turn_taking(
    series: PersonSeries,
    columns: list[str],
    measures: Sequence[str],
    fused_per_frame: Collection[str],
) -> PersonSeries:
    """Remove what turn-taking alone would make two people's measures share.

    Speaking shifts most measures, so the speaking and the listening rows are centred separately.

    Parameters
    ----------
    series
        One person, whose values are `columns`.
    columns
        The `measures`, and their `face_` counterparts where the results have those.
    measures
        The columns of the series that is returned.
    fused_per_frame
        The measures that fuse a frame's face with the voice of its whole segment. The voice makes
        them step with each turn. So the `face_` counterpart is used instead, or without one, each
        turn is centred separately.
    """
    is_speaking = series.voice_labels != ""
    # A turn is a run of rows with one voice label. All the listening rows together are number 0.
    starts_run = np.append(True, series.voice_labels[1:] != series.voice_labels[:-1])
    turn_numbers = np.where(is_speaking, starts_run.cumsum(), 0)
    centred_by_state = _subtract_group_means(series.values, is_speaking.astype(int))
    centred_by_turn = _subtract_group_means(series.values, turn_numbers)
    selected = []
    for name in measures:
        if name not in fused_per_frame:
            selected.append(centred_by_state[:, columns.index(name)])
        elif f"face_{name}" in columns:
            selected.append(centred_by_state[:, columns.index(f"face_{name}")])
        else:
            selected.append(centred_by_turn[:, columns.index(name)])
    return replace(series, values=np.column_stack(selected))


def _subtract_group_means(values: Array, groups: Array) -> Array:
    """Centre (rows, measures) `values` within each group, which is a number for each row."""
    sums = np.array([np.bincount(groups, column) for column in np.nan_to_num(values.T)])
    counts = np.array([np.bincount(groups, column) for column in np.isfinite(values.T)])
    return values - (sums / np.maximum(counts, 1)).T[groups]


def _resample_and_detrend(series: PersonSeries, edges_s: Array) -> Array:
    """Average within each step of the grid, and subtract the linear trend: (measures, steps).

    Without detrending, any two slow drifts would correlate.
    """
    means, coverage = series.window_means(edges_s[:-1], edges_s[1:])
    has_value = coverage.T >= _MIN_STEP_COVERAGE
    values, times_s = _centre(means.T, has_value), _centre(edges_s[:-1], has_value)
    slopes = (values * times_s).sum(axis=1) / np.maximum(np.square(times_s).sum(axis=1), 1e-12)
    return np.where(has_value, values - slopes[:, None] * times_s, np.nan)


def _centre(values: Array, mask: Array) -> Array:
    """Subtract the mean along the last axis. Cells outside `mask` are ignored, and become 0."""
    sums = np.where(mask, values, 0).sum(axis=-1, keepdims=True)
    return np.where(mask, values - sums / np.maximum(mask.sum(axis=-1, keepdims=True), 1), 0)


def _limit_lag(max_lag_s: float, step_s: float, step_count: int) -> int:
    """Convert the greatest lag to steps, and limit it to a third of the series."""
    return min(int(max_lag_s / step_s + 1e-6), step_count // 3)


def _peak_correlation(a: Array, b: Array, max_lag_steps: int, step_s: float) -> _Peak:
    """Cross-correlate two series that have gaps, and pick the lag at which |r| is greatest.

    At the lag k, Pearson's r is over the n steps t at which both x = a[t] and y = b[t + k] exist::

        r = (sum(xy) - sum(x) sum(y) / n)
            / sqrt((sum(x^2) - sum(x)^2 / n) (sum(y^2) - sum(y)^2 / n))

    Each sum, and n, is computed for all lags at once by FFT. This is the masked normalised
    cross-correlation of Padfield (2012).

    Parameters
    ----------
    a, b : (..., steps) arrays
        NaN marks a gap.
    max_lag_steps
        The greatest lag that is tried either way.
    step_s
        The length of a step in seconds.

    Returns
    -------
    _Peak
        Arrays without the last axis. If no lag can be used, r and the lag are NaN, and the time 0.

    References
    ----------
    Padfield, D. (2012). Masked object registration in the Fourier domain. IEEE Transactions on
    Image Processing, 21(5), 2706-2718.
    """
    lags = np.arange(-max_lag_steps, max_lag_steps + 1)
    fft_size = fft.next_fast_len(a.shape[-1] + max_lag_steps, real=True)

    def spectra_of_powers(series: Array) -> list[Array]:
        """Transform the series' powers 0, 1 and 2, each with 0 in the gaps."""
        is_gap = np.isnan(series)
        return [fft.rfft(np.where(is_gap, 0, series**power), fft_size) for power in range(3)]

    def lagged_sum(a_spectrum: Array, b_spectrum: Array) -> Array:
        return fft.irfft(a_spectrum.conj() * b_spectrum, fft_size)[..., lags]

    a_mask, a_values, a_squares = spectra_of_powers(a)
    b_mask, b_values, b_squares = spectra_of_powers(b)
    counts = np.maximum(lagged_sum(a_mask, b_mask).round(), 1)
    a_sums, b_sums = lagged_sum(a_values, b_mask), lagged_sum(a_mask, b_values)
    a_scatter = lagged_sum(a_squares, b_mask) - a_sums**2 / counts
    b_scatter = lagged_sum(a_mask, b_squares) - b_sums**2 / counts
    cross_scatter = lagged_sum(a_values, b_values) - a_sums * b_sums / counts

    # A lag with few paired steps would often have the greatest |r| by chance, so it is excluded.
    min_counts = np.maximum(_MIN_SHARED_S / step_s, counts.max(axis=-1, keepdims=True) / 2)
    both_vary = np.minimum(a_scatter, b_scatter) > 1e-12 * counts
    is_usable = (counts >= min_counts) & both_vary
    norms = np.sqrt(np.where(is_usable, a_scatter * b_scatter, 1))
    correlations = np.where(is_usable, cross_scatter / norms, 0)

    best = np.abs(correlations).argmax(axis=-1)
    peak_r = np.take_along_axis(correlations, best[..., None], axis=-1)[..., 0]
    peak_counts = np.take_along_axis(counts, best[..., None], axis=-1)[..., 0]
    has_peak = is_usable.any(axis=-1)
    return _Peak(
        r=np.where(has_peak, peak_r.clip(-1, 1), np.nan),
        lag_s=np.where(has_peak, lags[best] * step_s, np.nan),
        shared_s=np.where(has_peak, peak_counts * step_s, 0),
    )


def _surrogate_p_values(a: Array, b: Array, max_lag_steps: int, hold_steps: int) -> Array:
    """Test the peak cross-correlation against surrogate data: a permutation test by time shifts.

    In a surrogate, each third of a's time is paired with b circularly shifted by a random amount of
    its own. That breaks any alignment, and keeps both people's values, gaps and autocorrelation.
    With one shift for the whole, a short recording would have too few different surrogates.

    The statistic is the greatest |sum(xy)| / sqrt(n) over the lags, with x, y and n as in
    `_peak_correlation`. Each surrogate gets its own best lag, so p allows for that search. Then
    (Phipson & Smyth, 2010)::

        p = (1 + the surrogates whose statistic is at least the true one) / (1 + all surrogates)

    The seed is fixed, so that a rerun agrees.

    Parameters
    ----------
    a, b : (measures, steps) arrays
        Detrended values, with NaN in gaps.
    max_lag_steps
        The greatest lag that is tried either way.
    hold_steps
        The sums are averaged over this many neighbouring lags. Two people's segments are cut at the
        same moments, unlike a surrogate's, so the true pair would otherwise stand out by its cuts.

    Returns
    -------
    (measures,) array

    References
    ----------
    Phipson, B., & Smyth, G. K. (2010). Permutation p-values should never be zero. Statistical
    Applications in Genetics and Molecular Biology, 9(1), 39.
    """
    step_count = a.shape[1]
    shifts = np.random.default_rng(0).integers(
        step_count, size=(_SURROGATE_BLOCKS, 1 + SURROGATE_COUNT)
    )
    shifts[:, 0] = 0  # The first column is the true pair.
    blocks = np.arange(_SURROGATE_BLOCKS)[:, None]
    # Which steps belong to each block: (blocks, steps).
    in_block = np.arange(step_count) * _SURROGATE_BLOCKS // step_count == blocks
    # Every circular offset that a shift plus a lag can come to.
    offsets = np.arange(-max_lag_steps, step_count + max_lag_steps)
    # Where each sum lies in a flattened (blocks, offsets) array: (blocks, lags, 1 + surrogates).
    first_lag_indices = blocks * len(offsets) + shifts
    flat_indices = first_lag_indices[:, None] + np.arange(2 * max_lag_steps + 1)[:, None]

    def sums_of_products(x: Array, y: Array) -> Array:
        """Compute sum(xy) at each lag of each pairing: (lags, 1 + surrogates)."""
        by_offset = fft.irfft(fft.rfft(x * in_block).conj() * fft.rfft(y), step_count)
        smoothed = uniform_filter1d(by_offset, hold_steps, mode="wrap")
        return smoothed.take(offsets, axis=1, mode="wrap").take(flat_indices).sum(axis=0)

    p_values = []
    # Most measures have the same gaps, so sqrt(n) is computed once for each pattern of gaps.
    root_counts_by_gaps: dict[bytes, Array] = {}
    for x, y in zip(a, b, strict=True):
        has_x, has_y = np.isfinite(x), np.isfinite(y)
        gaps = has_x.tobytes() + has_y.tobytes()
        if gaps not in root_counts_by_gaps:
            counts = sums_of_products(has_x.astype(float), has_y.astype(float))
            root_counts_by_gaps[gaps] = np.sqrt(np.maximum(counts, 1))
        sums = sums_of_products(np.where(has_x, x, 0), np.where(has_y, y, 0))
        statistics = (np.abs(sums) / root_counts_by_gaps[gaps]).max(axis=0)
        true_statistic = statistics[0]
        p_values.append((statistics >= true_statistic).mean())
    return np.array(p_values)
