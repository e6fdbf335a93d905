"""Choose which of the results' columns a study analyses, and which it plots."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from affectfusion.analysis.reviewed import ReviewedResults
from affectfusion.analysis.series import find_measures
from affectfusion.core.branches import load_branches, reads_picture
from affectfusion.results.schema import COLUMN_GROUPS

# The greatest number of measures that get plots.
_MAX_PLOTTED = 8


@dataclass(frozen=True)
class MeasureSelection:
    """A study's measures, by their columns' names.

    Attributes
    ----------
    analysed
        All that get statistics.
    plotted
        The few that also get time courses, windowed synchrony and plots.
    held
        The sample-and-hold measures: those whose one value for a segment is repeated in many rows.
    """

    analysed: Sequence[str]
    plotted: Sequence[str]
    held: Sequence[str]


def select_measures(results: ReviewedResults, requested: Sequence[str]) -> MeasureSelection:
    """Select the `requested` measures, or all if none are.

    Without a request, the model's scales are plotted, or its probabilities if it has no scales.
    Either way, only the first `_MAX_PLOTTED` are.

    Raises
    ------
    UsageError
        If the results lack a requested measure.
    """
    analysed = find_measures(results.rows, requested)
    default_plots = results.columns.ratings or [f"p_{label}" for label in results.columns.labels]
    plotted = requested or [name for name in default_plots if name in analysed]
    held = _find_held_measures(analysed, results.pool.sidecars)
    return MeasureSelection(analysed, plotted[:_MAX_PLOTTED], held)


def _find_held_measures(
    measures: Sequence[str], sidecars: Sequence[Mapping[str, Any]]
) -> list[str]:
    """List the `MeasureSelection.held` measures, which `--every` and `--per frame` produce."""
    score_options = [sidecar.get("settings", {}) for sidecar in sidecars]
    if any(options.get("every") for options in score_options):
        # Only action units are measured anew for each step of the grid.
        return [name for name in measures if name not in COLUMN_GROUPS["aus"]]
    if any(options.get("per") == "frame" for options in score_options):
        # Prosody, and a branch that does not read the picture, have one value for a whole segment.
        branches = chain.from_iterable(map(load_branches, sidecars))
        prefixes = tuple({branch.prefix for branch in branches if not reads_picture(branch.needs)})
        return [
            name
            for name in measures
            if name in COLUMN_GROUPS["prosody"] or name.startswith(prefixes)
        ]
    return []
