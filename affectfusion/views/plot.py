"""Plotting a timeline with matplotlib."""

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from affectfusion.core.arrays import Array
from affectfusion.people.names import person_display_name
from affectfusion.results.timeline import Timeline
from affectfusion.views.colours import label_colours

# A row without length, as a picture's, is drawn this many seconds wide.
_MIN_WIDTH_S = 0.01


def plot(timeline: Timeline) -> Figure:
    """Plot each person's probabilities over time, with a panel below them for each rating."""
    people = timeline.people or {"nobody": Timeline([], timeline.columns)}
    palette = label_colours(timeline.columns.labels)
    panel_heights = [2] + [1] * len(timeline.columns.ratings)
    figure, axes = pyplot.subplots(
        len(people) * len(panel_heights),
        figsize=(10, 0.8 + 0.9 * sum(panel_heights) * len(people)),
        height_ratios=panel_heights * len(people),
        sharex=True,
        squeeze=False,
        layout="constrained",
    )
    axes_by_person = axes.reshape(len(people), -1)
    for (person, rows), person_axes in zip(people.items(), axes_by_person, strict=True):
        label_axes, *rating_axes = person_axes
        _plot_probabilities(label_axes, rows, palette)
        label_axes.set_title(person_display_name(person), loc="left", parse_math=False)
        for panel, (name, limits) in zip(rating_axes, timeline.limits.items(), strict=True):
            _plot_rating(panel, rows, name, limits)
    axes[-1, 0].set_xlabel("seconds")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside right upper")
    return figure


def _plot_probabilities(axes: Axes, rows: Timeline, palette: dict[str, str]) -> None:
    """Draw each row as a stacked bar that spans its interval."""
    starts_s, widths_s = _starts_and_widths(rows)
    bottoms = np.zeros(len(rows))
    for label, colour in palette.items():
        heights = np.array([row.probabilities.get(label, 0.0) for row in rows])
        axes.bar(starts_s, heights, widths_s, bottoms, align="edge", color=colour, label=label)
        bottoms = bottoms + heights
    axes.set(ylim=(0, 1), ylabel="probability")


def _plot_rating(axes: Axes, rows: Timeline, name: str, limits: tuple[float, float]) -> None:
    """Draw each row's value as a horizontal line, and a faint one at the scale's middle."""
    starts_s, widths_s = _starts_and_widths(rows)
    values = [row.ratings.get(name, np.nan) for row in rows]
    axes.axhline(float(np.mean(limits)), color="#c3c9d4", linewidth=0.8)
    axes.hlines(values, starts_s, starts_s + widths_s, color="#1d2330", linewidth=2)
    axes.set_ylim(*limits)
    axes.set_ylabel(name, parse_math=False)


def _starts_and_widths(rows: Timeline) -> tuple[Array, Array]:
    starts_s, ends_s = np.array([row.span for row in rows]).reshape(-1, 2).T
    return starts_s, np.maximum(ends_s - starts_s, _MIN_WIDTH_S)
