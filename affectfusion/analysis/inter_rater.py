"""Inter-rater reliability: percent agreement, Cohen's kappa, confusions and Krippendorff's alpha.

The raters are the human coders and the model, which is named `model`. They are compared over
continuous time, so their intervals need not match. Time that a rater left without a label is
missing data, and does not count as disagreement.

A table of codes has `file`, `person`, `coder`, `start` and `end` in seconds, and `label`.
"""

from collections.abc import Iterator
from itertools import combinations

import krippendorff
import numpy as np
import pandas
from pandas import DataFrame
from sklearn.metrics import cohen_kappa_score

from affectfusion.analysis.series import PERSON_KEY, sort_and_trim
from affectfusion.core.arrays import Array
from affectfusion.core.errors import UsageError

# The model's name among the coders.
_MODEL = "model"
# The columns that together identify a pair of coders.
CODER_PAIR_KEY = ["coder_a", "coder_b"]
# The time between the units of analysis for Krippendorff's alpha, in seconds.
_UNIT_S = 0.1
# In a study that would have more units than this, they are spread further apart.
_MAX_UNITS = 100_000
# One coder's different labels may overlap by this many seconds, to allow for imprecise marking.
_MAX_OVERLAP_S = 0.2


def agreement(rows: DataFrame, codes: DataFrame) -> DataFrame:
    """Compute percent agreement and Cohen's kappa for each pair of coders, the model among them.

    Over the time that both coders labelled::

        kappa = (p_o - p_e) / (1 - p_e)

    p_o is the share of that time with the same label. p_e is the share expected by chance: the sum
    over labels of the product of the two coders' shares of time under that label.

    Parameters
    ----------
    rows
        Results, as `Timeline.to_pandas` gives them. Their `label` is the model's.
    codes
        A table with `file`, `person`, `coder`, `start` and `end` in seconds, and `label`.

    Returns
    -------
    DataFrame
        A row for each `coder_a` and `coder_b`, with the `seconds` that both labelled, `agreement`
        (p_o, from 0 to 1) and `kappa`. Kappa is NaN unless they use two labels or more.

    Raises
    ------
    UsageError
        If a coder gives someone two labels at once, or is named `model`.

    References
    ----------
    Cohen, J. (1960). A coefficient of agreement for nominal scales. Educational and Psychological
    Measurement, 20(1), 37-46.
    """
    records = []
    for coder_a, coder_b, confusion in _iter_confusions(rows, codes):
        labels_a, labels_b = confusion.label_a.to_numpy(), confusion.label_b.to_numpy()
        seconds = confusion.seconds.to_numpy()
        observed = kappa = np.nan
        if len(confusion):
            observed = seconds[labels_a == labels_b].sum() / seconds.sum()
        if len({*labels_a, *labels_b}) > 1:
            kappa = cohen_kappa_score(labels_a, labels_b, sample_weight=seconds)
        records.append((coder_a, coder_b, seconds.sum(), observed, kappa))
    return DataFrame(records, columns=[*CODER_PAIR_KEY, "seconds", "agreement", "kappa"])


def confusions(rows: DataFrame, codes: DataFrame) -> DataFrame:
    """Compute the confusion matrix of each pair of coders, the model among them, in seconds.

    Parameters
    ----------
    rows, codes
        As for `agreement`.

    Returns
    -------
    DataFrame
        A row for each `coder_a`, `coder_b`, `label_a` and `label_b` that occur together, with the
        `seconds` for which they do.
    """
    records = []
    for coder_a, coder_b, confusion in _iter_confusions(rows, codes):
        records += [(coder_a, coder_b, *cells) for cells in confusion.to_numpy()]
    return DataFrame(records, columns=[*CODER_PAIR_KEY, "label_a", "label_b", "seconds"])


def reliability(rows: DataFrame, codes: DataFrame) -> DataFrame:
    """Compute Krippendorff's alpha among the human coders, and among them and the model.

    For nominal labels::

        alpha = 1 - D_o / D_e

    D_o is the observed disagreement between labels of one unit, and D_e that between any two of all
    the labels given. The units are moments 0.1 s apart, in the time that two coders or more
    labelled. In a very long study, they are 100,000 moments spread evenly over that time.

    Parameters
    ----------
    rows, codes
        As for `agreement`.

    Returns
    -------
    DataFrame
        Two rows, whose `among` is "people" and "people and model", with the number of `coders`, the
        `seconds` that two or more labelled, and `alpha`. It is NaN unless two labels or more occur.

    References
    ----------
    Krippendorff, K. (2018). Content analysis: An introduction to its methodology (4th ed.). Sage.
    """
    labels, durations_s = _align_coders(rows, codes)
    panels = {"people": labels.drop(columns=_MODEL), "people and model": labels}
    records = []
    for among, panel in panels.items():
        has_two_labels = (panel.notna().sum(axis=1) > 1).to_numpy()
        shared_s = np.where(has_two_labels, durations_s, 0)
        alpha = _krippendorff_alpha(panel, shared_s)
        records.append((among, len(panel.columns), shared_s.sum(), alpha))
    return DataFrame(records, columns=["among", "coders", "seconds", "alpha"])


def _krippendorff_alpha(labels: DataFrame, durations_s: Array) -> float:
    """Sample evenly spaced units from the intervals of `_align_coders`, and compute their alpha."""
    step_s = max(_UNIT_S, durations_s.sum() / _MAX_UNITS)
    unit_times_s = np.arange(step_s / 2, durations_s.sum(), step_s)
    unit_labels = labels.to_numpy()[np.searchsorted(durations_s.cumsum(), unit_times_s)]
    label_indices, distinct_labels = pandas.factorize(unit_labels.ravel())
    if len(distinct_labels) < 2:
        return np.nan
    # `factorize` gives -1 for a missing label, and `krippendorff` takes (coders, units) with NaN.
    data = np.where(label_indices < 0, np.nan, label_indices).reshape(unit_labels.shape).T
    return krippendorff.alpha(data, level_of_measurement="nominal")


def _iter_confusions(rows: DataFrame, codes: DataFrame) -> Iterator[tuple[str, str, DataFrame]]:
    """Yield each two coders, with a table of the `seconds` under each `label_a` and `label_b`."""
    labels, durations_s = _align_coders(rows, codes)
    for coder_a, coder_b in combinations(labels, 2):
        intervals = DataFrame(
            {"label_a": labels[coder_a], "label_b": labels[coder_b], "seconds": durations_s}
        )
        # Grouping drops the intervals in which either label is missing.
        yield coder_a, coder_b, intervals.groupby(["label_a", "label_b"], as_index=False).sum()


def _align_coders(rows: DataFrame, codes: DataFrame) -> tuple[DataFrame, Array]:
    """Cut time at every coder's boundaries, into intervals in which no label changes.

    Returns
    -------
    labels : DataFrame
        A row for each interval, and a column for each coder, with the model last. A cell is empty
        where that coder gave no label.
    durations_s : (intervals,) array
        Each interval's length in seconds.
    """
    if (codes.coder == _MODEL).any():
        raise UsageError(f'"{_MODEL}" stands for affectfusion. Give that coder another name.')
    columns = [*PERSON_KEY, "start", "end", "label"]
    coded_people = codes[PERSON_KEY].drop_duplicates()
    model_codes = sort_and_trim(rows[columns].merge(coded_people).dropna()).assign(coder=_MODEL)
    all_codes = pandas.concat([codes[[*columns, "coder"]], model_codes], ignore_index=True)
    # `axis_start` and `axis_end` put all people one after another on a single time axis, so that
    # one binary search serves for all of them.
    offsets_s = all_codes.groupby(PERSON_KEY).ngroup() * np.ceil(all_codes.end.max() + 1)
    all_codes = all_codes.assign(
        axis_start=(all_codes.start + offsets_s).round(3),
        axis_end=(all_codes.end + offsets_s).round(3),
    )
    edges_s = np.unique(all_codes[["axis_start", "axis_end"]].to_numpy(float))
    midpoints_s = (edges_s[1:] + edges_s[:-1]) / 2
    labels = {}
    for coder in [*codes.coder.unique(), _MODEL]:
        coder_codes = all_codes[all_codes.coder == coder].sort_values("axis_start")
        labels[coder] = _labels_at(_resolve_overlaps(coder_codes), midpoints_s)
    return DataFrame(labels), np.diff(edges_s)


def _labels_at(codes: DataFrame, times_s: Array) -> Array:
    """Look up one coder's label, or None, at each time. `codes` are sorted by `axis_start`."""
    # The index -1 stands for no code, and picks the element that is appended to each array.
    latest_started = np.searchsorted(codes.axis_start, times_s) - 1
    is_inside = times_s < np.append(codes.axis_end, -np.inf)[latest_started]
    return np.array([*codes.label, None], object)[np.where(is_inside, latest_started, -1)]


def _resolve_overlaps(codes: DataFrame) -> DataFrame:
    """Drop those of one coder's sorted codes that lie within an earlier one.

    Codes with different labels that overlap by more than `_MAX_OVERLAP_S` raise `UsageError`.
    """
    furthest_end_s = codes.axis_end.cummax()
    ends_furthest = codes.axis_end == furthest_end_s
    # For each code, the label of the earlier code that ends last, and the overlap with that one.
    earlier_labels = codes.label.where(ends_furthest).ffill().shift()
    overlaps_s = np.minimum(furthest_end_s.shift(), codes.axis_end) - codes.axis_start
    conflicts = codes[(overlaps_s > _MAX_OVERLAP_S) & (codes.label != earlier_labels)]
    if len(conflicts):
        code = conflicts.iloc[0]
        raise UsageError(
            f"{code.coder} gives person {code.person} of {code.file} two labels at "
            f"{code.start:g} s. Keep one, or tell the coders or people apart."
        )
    return codes[ends_furthest]
