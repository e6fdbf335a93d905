"""A timeline as a matplotlib figure."""

import numpy as np
from matplotlib import pyplot
from matplotlib.figure import Figure

from affectfusion.people.names import in_words
from affectfusion.results.timeline import Timeline
from affectfusion.views.colours import colours


def plot(timeline: Timeline) -> Figure:
    people = timeline.people or {"nobody": Timeline([], timeline.columns)}
    ratings = timeline.columns.ratings
    heights = [2, *[1] * len(ratings)]
    figure, panels = pyplot.subplots(
        len(people) * len(heights),
        figsize=(10, 0.8 + 0.9 * sum(heights) * len(people)),
        height_ratios=heights * len(people),
        sharex=True,
        squeeze=False,
        layout="constrained",
    )
    for (top, *below), (person, own) in zip(
        panels.reshape(len(people), -1), people.items(), strict=True
    ):
        starts, ends = np.array([one.span for one in own]).reshape(-1, 2).T
        widths, bottom = np.maximum(ends - starts, 0.01), np.zeros(len(own))
        for label, colour in colours(timeline.columns.labels).items():
            shares = np.array([one.probabilities.get(label, 0.0) for one in own])
            top.bar(starts, shares, widths, bottom, align="edge", color=colour, label=label)
            bottom = bottom + shares
        top.set(ylim=(0, 1), ylabel="probability")
        top.set_title(in_words(person), loc="left", parse_math=False)
        for panel, (name, limits) in zip(below, timeline.limits.items(), strict=True):
            values = [one.ratings.get(name, np.nan) for one in own]
            panel.axhline(np.mean(limits), color="#c3c9d4", linewidth=0.8)
            panel.hlines(values, starts, starts + widths, color="#1d2330", linewidth=2)
            panel.set_ylim(*limits)
            panel.set_ylabel(name, parse_math=False)
    panels[-1, 0].set_xlabel("seconds")
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside right upper")
    return figure
