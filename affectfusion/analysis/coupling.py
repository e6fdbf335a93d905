"""Synchrony: how closely one person's measure follows another's, and how much later."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import combinations, groupby
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pandas import DataFrame
from scipy import fft
from scipy.ndimage import uniform_filter1d

from affectfusion.analysis.series import Series, each_series, measures_in
from affectfusion.core.arrays import Array
from affectfusion.core.errors import UsageError
from affectfusion.people.names import name_order
from affectfusion.results.columns import Columns
from affectfusion.results.schema import DETAILS

_PAIR = ["file", "person_a", "person_b"]
# Rows this short are frames. With less time in common than the second, there is no correlation.
_FRAME_S, LEAST_SHARED_S = 0.26, 5.0
SURROGATES, PARTS = 499, 3
WINDOW_S = 30.0
_MOST_DAYS = 31


class _Pair(NamedTuple):
    """Two people on one grid. `a` and `b` are (measures, steps), with NaN in gaps.
    `held` is for how many steps their values usually stay the same."""

    names: tuple[str, str, str]
    start_s: float
    step_s: float
    a: Array
    b: Array
    held: int


def synchrony(
    rows: DataFrame, *, max_lag: float = 5.0, measures: Collection[str] | None = None
) -> DataFrame:
    """For each pair in a recording and each measure, the strongest correlation within `max_lag`
    seconds. `lag_s` is positive where b follows a, and `p` allows for having searched the lags."""
    names, found = measures_in(rows, measures), []
    for pair in _pairs(rows, names, max_lag):
        lags = _lags(max_lag, pair.step_s, pair.a.shape[1])
        r, lag_s, seconds = _strongest(pair.a, pair.b, lags, pair.step_s)
        p = np.where(np.isnan(r), np.nan, _chance(pair.a, pair.b, lags, pair.held))
        found += [(*pair.names, *one) for one in zip(names, r, lag_s, p, seconds, strict=True)]
    return DataFrame(found, columns=[*_PAIR, "measure", "r", "lag_s", "p", "seconds"])


def synchrony_windows(
    rows: DataFrame,
    *,
    window: float = WINDOW_S,
    max_lag: float = 5.0,
    measures: Collection[str] | None = None,
) -> DataFrame:
    """The same in each `window` of seconds. They overlap by half."""
    names, parts = measures_in(rows, measures), []
    columns = [*_PAIR, "measure", "start", "end", "r", "lag_s"]
    for pair in _pairs(rows, names, max_lag):
        size = min(max(round(window / pair.step_s), 2), pair.a.shape[1])
        a, b = (
            sliding_window_view(one, size, axis=1)[:, :: -(-size // 2)] for one in (pair.a, pair.b)
        )
        r, lag_s, _ = _strongest(a, b, _lags(max_lag, pair.step_s, size), pair.step_s)
        start = np.tile(pair.start_s + pair.step_s * -(-size // 2) * np.arange(r.shape[1]), len(r))
        who = (np.full(r.size, name, object) for name in pair.names)
        measure = np.array(names, object).repeat(r.shape[1])
        parts.append((*who, measure, start, start + size * pair.step_s, r.ravel(), lag_s.ravel()))
    whole = map(np.concatenate, zip(*parts, strict=True))
    return DataFrame(dict(zip(columns, whole, strict=False)), columns=columns)


def _pairs(rows: DataFrame, measures: Sequence[str], max_lag: float) -> Iterator[_Pair]:
    """Those who were there at about the same time."""
    faces = [f"face_{name}" if f"face_{name}" in rows else name for name in measures]
    columns = list(dict.fromkeys([*measures, *faces]))
    prefixes = tuple(branch.prefix for branch in Columns.of_header(list(rows)).branches)
    of_all_branches = [n for n in measures if n not in DETAILS and not n.startswith(prefixes)]
    together = rows.label.notna() & (rows.groupby("file").person.transform("nunique") > 1)
    every = each_series(rows, columns, together.to_numpy())
    for file, cast in groupby(every, lambda series: series.file):
        people = sorted(cast, key=lambda series: name_order(series.person))
        row_s = float(np.median(np.concatenate([one.end - one.start for one in people])))
        step_s = round(float(np.clip(row_s / 2, 0.1, 1)), 3)
        held = max(round(min(one.held_s for one in people) / step_s), 1) // 2 * 2 + 1
        fused = of_all_branches if row_s < _FRAME_S else []
        people = [_without_turns(series, columns, measures, fused) for series in people]
        for a, b in combinations(people, 2):
            starts, ends = (a.start[0], b.start[0]), (a.end[-1], b.end[-1])
            start_s = max(min(starts), max(starts) - max_lag)
            end_s = min(max(ends), min(ends) + max_lag)
            if end_s - start_s > _MOST_DAYS * 86_400:
                raise UsageError(
                    f"{file}: persons {a.person} and {b.person} are there together for more than "
                    f"the limit of {_MOST_DAYS} days. Are the results' times in seconds?"
                )
            if end_s - start_s >= LEAST_SHARED_S:
                edges = start_s + step_s * np.arange(int((end_s - start_s) / step_s + 1e-6) + 1)
                grids = (_on_grid(a, edges), _on_grid(b, edges))
                yield _Pair((file, a.person, b.person), start_s, step_s, *grids, held)


def _without_turns(
    series: Series, columns: list[str], measures: Sequence[str], fused_frames: Collection[str]
) -> Series:
    """Less what taking turns alone would make two people share.

    Speaking shifts most measures, so speaking and listening are centred apart. A turn's frames all
    hold one value of the voice, which is left out: by taking the face's own measure, or else by
    centring each turn. `fused_frames` are the measures that this concerns: the fused ones, where
    the rows are frames.
    """
    state = series.voice_label != ""
    turn = np.append(True, series.voice_label[1:] != series.voice_label[:-1]).cumsum() * state
    by_state, by_turn, found = (
        _less_means(series.values, state * 1),
        _less_means(series.values, turn),
        [],
    )
    for name in measures:
        fused = name in fused_frames
        if fused and f"face_{name}" in columns:
            found.append(by_state[:, columns.index(f"face_{name}")])
        else:
            found.append((by_turn if fused else by_state)[:, columns.index(name)])
    return replace(series, values=np.column_stack(found))


def _less_means(values: Array, groups: Array) -> Array:
    sums = np.array([np.bincount(groups, own) for own in np.nan_to_num(values.T)])
    counts = np.array([np.bincount(groups, own) for own in np.isfinite(values.T)])
    return values - (sums / np.maximum(counts, 1)).T[groups]


def _on_grid(series: Series, edges: Array) -> Array:
    """Without its straight trend, since two slow drifts always correlate."""
    means, coverage = series.means(edges[:-1], edges[1:])
    present = coverage.T >= 0.5
    values, times = _centred(means.T, present), _centred(edges[:-1], present)
    slopes = (values * times).sum(axis=1) / np.maximum(np.square(times).sum(axis=1), 1e-12)
    return np.where(present, values - slopes[:, None] * times, np.nan)


def _centred(values: Array, present: Array) -> Array:
    """With 0 where not `present`."""
    sums = np.where(present, values, 0).sum(axis=-1, keepdims=True)
    return np.where(present, values - sums / np.maximum(present.sum(-1, keepdims=True), 1), 0)


def _lags(max_lag: float, step_s: float, steps: int) -> int:
    return min(int(max_lag / step_s + 1e-6), steps // 3)


def _strongest(a: Array, b: Array, lags: int, step_s: float) -> tuple[Array, Array, Array]:
    """Pearson's r along the last axis, at the lag where it is furthest from 0; that lag; and the
    seconds in common. At each lag, only the steps count that both people have."""
    size, at = fft.next_fast_len(a.shape[-1] + lags, real=True), np.arange(-lags, lags + 1)
    ours, theirs = (
        [fft.rfft(np.where(np.isnan(one), 0, one**power), size) for power in range(3)]
        for one in (a, b)
    )
    count, x, y, xx, yy, xy = (
        fft.irfft(ours[i].conj() * theirs[j], size)[..., at]
        for i, j in ((0, 0), (1, 0), (0, 1), (2, 0), (0, 2), (1, 1))
    )
    count = np.maximum(count.round(), 1)
    spreads = np.array([xx - x**2 / count, yy - y**2 / count])
    # A lag with little in common would win by chance.
    least = np.maximum(LEAST_SHARED_S / step_s, count.max(axis=-1, keepdims=True) / 2)
    usable = (count >= least) & (spreads.min(axis=0) > 1e-12 * count)
    r = np.where(
        usable, (xy - x * y / count) / np.sqrt(np.where(usable, spreads.prod(axis=0), 1)), 0
    )
    best = np.abs(r).argmax(axis=-1)[..., None]
    r, count = (np.take_along_axis(one, best, -1)[..., 0] for one in (r, count))
    found = np.where(usable.any(axis=-1), [r.clip(-1, 1), at[best[..., 0]] * step_s], np.nan)
    return found[0], found[1], np.where(usable.any(axis=-1), count * step_s, 0)


def _chance(a: Array, b: Array, lags: int, held: int) -> Array:
    """How often a surrogate pair does as well at its best lag.

    Each third of a's time meets b shifted round by its own amount, which keeps the gaps, values and
    slowness of both. One shift for all would give too few different surrogates in a short talk.
    Two people's segments are cut together, and no surrogate's are. So lags are blurred over as long
    as a value is `held`, or the true pair would stand out by its cuts alone.
    """
    steps = a.shape[1]
    shifts = np.random.default_rng(0).integers(steps, size=(PARTS, 1 + SURROGATES))
    shifts[:, 0] = 0
    parts = np.arange(steps) * PARTS // steps == np.arange(PARTS)[:, None]
    places = (np.arange(PARTS)[:, None] * (steps + 2 * lags) + shifts)[:, None]
    places = places + np.arange(2 * lags + 1)[:, None]

    def sums(ours: Array, theirs: Array) -> Array:
        """Of their products, (lags, surrogates)."""
        found = fft.irfft(fft.rfft(ours * parts).conj() * fft.rfft(theirs), steps)
        blurred = uniform_filter1d(found, held, mode="wrap")
        return (
            blurred.take(np.arange(-lags, steps + lags), axis=1, mode="wrap")
            .take(places)
            .sum(axis=0)
        )

    found, roots = [], {}
    for ours, theirs in zip(a, b, strict=True):
        present = np.isfinite([ours, theirs])
        if (gaps := present.tobytes()) not in roots:  # Most measures have the same.
            roots[gaps] = np.sqrt(np.maximum(sums(*present.astype(float)), 1))
        best = (np.abs(sums(*np.where(present, [ours, theirs], 0))) / roots[gaps]).max(axis=0)
        found.append((best >= best[0]).mean())
    return np.array(found)
