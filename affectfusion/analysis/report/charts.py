"""The charts in a study's report, as inline SVG. Each is about as wide as a phone."""

import io
from itertools import cycle
from typing import Any

import matplotlib
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from pandas import DataFrame

from affectfusion.analysis.cross_correlation import DYAD_KEY

_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",  # Text stays text, and is not drawn as outlines.
    "svg.hashsalt": "affectfusion",  # The elements' IDs are the same in every run.
    "text.parse_math": False,  # A dollar sign in the user's text starts no formula.
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
# A chart's width and height, in inches.
_FIGURE_SIZE = (4.2, 3.2)
# The lines' colours, from Okabe and Ito's set for colour-blind readers.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#1d2330")
# The lines' styles, which tell them apart when printed in grey.
_DASHES = ("-", "--", "-.", ":")
# The style of the lines that mark zero on an axis.
_ZERO_LINE: dict[str, Any] = {"color": "#c3c9d4", "linewidth": 0.8, "zorder": 0}
# The range of an axis of correlations, with a margin.
_R_LIMITS = (-1.05, 1.05)
# A pair's dot is filled if its p-value is below this.
_SIGNIFICANCE_LEVEL = 0.05
# At most this many conditions are drawn in a time course.
_MAX_CONDITIONS = 12
# A condition's name is cut to this many characters in the legend.
_MAX_NAME_LENGTH = 22
# With more pairs than this, their mean over time is drawn instead of each.
_MAX_PAIRS = 4


@matplotlib.rc_context(_STYLE)
def plot_time_course(time_courses: DataFrame, measure: str) -> Markup:
    """Plot one measure of the table `time_courses`: each condition's line and confidence band."""
    axes = _new_axes(measure, "seconds from the event's start", "change from baseline")
    by_condition = time_courses[time_courses.measure == measure].groupby("condition", sort=False)
    conditions = list(by_condition)[:_MAX_CONDITIONS]
    lines, legend_texts = [], []
    for (condition, course), colour, dash in zip(conditions, cycle(_COLOURS), cycle(_DASHES)):
        axes.fill_between(
            course.time_s, course.low, course.high, color=colour, alpha=0.15, linewidth=0
        )
        lines += axes.plot(course.time_s, course.change, dash, color=colour)
        name = str(condition)[:_MAX_NAME_LENGTH] or "all"
        legend_texts.append(f"{name} ({course.participants.max()})")
    axes.figure.legend(lines, legend_texts, loc="outside lower center", ncols=2, frameon=False)
    axes.axvline(0, **_ZERO_LINE)
    return _to_svg(axes)


@matplotlib.rc_context(_STYLE)
def plot_synchrony(overall: DataFrame, windows: DataFrame, measure: str) -> list[Markup]:
    """Plot the pairs' peak correlations against their lags, and their correlations over time.

    Parameters
    ----------
    overall, windows
        The tables `synchrony` and `synchrony_windows`.
    measure
        The measure to plot.

    Returns
    -------
    list
        Those two charts, or none if no pair has a correlation.
    """
    peaks = overall[(overall.measure == measure) & overall.r.notna()]
    if peaks.empty:
        return []
    return [
        _plot_peaks(peaks, measure),
        _plot_windows(windows[windows.measure == measure], measure),
    ]


def _plot_peaks(peaks: DataFrame, measure: str) -> Markup:
    """Plot a dot for each pair at its peak's lag and r, filled if it is significant."""
    axes = _new_axes(measure, "seconds by which b follows a", "r")
    is_significant = peaks.p < _SIGNIFICANCE_LEVEL
    colour = _COLOURS[0]
    for pairs, fill in ((peaks[~is_significant], "none"), (peaks[is_significant], colour)):
        axes.plot(pairs.lag_s, pairs.r, "o", color=colour, markerfacecolor=fill, alpha=0.7)
    axes.axvline(0, **_ZERO_LINE)
    axes.set_ylim(_R_LIMITS)
    return _to_svg(axes)


def _plot_windows(windows: DataFrame, measure: str) -> Markup:
    """Plot each pair's r over time or, for many pairs, the mean over their n-th windows."""
    axes = _new_axes(f"{measure}, in windows", "seconds into the recording", "r")
    windows = windows.assign(centre_s=(windows.start + windows.end) / 2)
    by_pair = windows.groupby(DYAD_KEY, sort=False)
    curves = [pair_windows for _, pair_windows in by_pair]
    if len(curves) > _MAX_PAIRS:
        window_numbers = by_pair.cumcount()
        curves = [windows.groupby(window_numbers)[["centre_s", "r"]].mean()]
        axes.set_ylabel("mean r of all pairs")
    for curve, colour, dash in zip(curves, _COLOURS, _DASHES, strict=False):
        axes.plot(curve.centre_s, curve.r, dash, color=colour, marker=".")
    axes.set_ylim(_R_LIMITS)
    return _to_svg(axes)


def _new_axes(title: str, x_label: str, y_label: str) -> Axes:
    axes = Figure(_FIGURE_SIZE, layout="constrained").add_subplot(xlabel=x_label, ylabel=y_label)
    axes.set_title(title, loc="left")
    axes.axhline(0, **_ZERO_LINE)
    return axes


def _to_svg(axes: Axes) -> Markup:
    """Render the figure as an `<svg>` element. It is safe, since Matplotlib escapes all text."""
    assert isinstance(axes.figure, Figure)
    buffer = io.StringIO()
    no_metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    axes.figure.savefig(buffer, format="svg", metadata=no_metadata)
    document = buffer.getvalue()
    return Markup(document[document.index("<svg") :])
