"""Checks for what may make a study's tables misleading. Each returns notes for the user."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
from pandas import DataFrame

from affectfusion.analysis.inputs import StudyFiles
from affectfusion.analysis.reviewed import ReviewedResults
from affectfusion.analysis.series import iter_series
from affectfusion.core.notices import format_list
from affectfusion.results.correction_table import default_corrections_path
from affectfusion.scoring.settings import Settings

# The options of `score` that must be equal for recordings to be comparable.
_COMPARED_OPTIONS = ("only", "per", "every", "fps", "channels")
# The time resolution of the results is estimated from at most this many people.
_MAX_SAMPLED_PEOPLE = 1000


def check_results(results: ReviewedResults) -> list[str]:
    """Note damaged and empty recordings, incomparable results, and unmatched corrections."""
    notes = []
    damaged = results.damaged_recordings
    if damaged:
        notes.append(f"Part or all of these could not be read: {format_list(damaged)}.")
    empty = [file for file, people in results.people.items() if not people and file not in damaged]
    if empty:
        notes.append(f"Nobody was seen or heard in {format_list(empty)}.")
    notes += _check_sidecars(results.pool.sidecars)
    # Corrections under "" are for recordings that the results lack.
    missing = sorted({str(correction.path) for correction in results.corrections.get("", ())})
    if missing:
        notes.append(f"The results lack these corrected recordings: {format_list(missing)}.")
    return notes


def check_unapplied_corrections(files: StudyFiles) -> list[str]:
    """Note each table of corrections that lies beside the results, and was not given."""
    used = {path.resolve() for path in (*files.corrections, *files.codes)}
    return [
        f"{table.name} is not applied. To apply it, give it to --corrections."
        for table in map(default_corrections_path, files.results)
        if table.exists() and table.resolve() not in used
    ]


def check_events(rows: DataFrame, events: DataFrame, baseline_s: float) -> list[str]:
    """Note events that begin after their recording's last row, and too coarse a time resolution.

    Parameters
    ----------
    rows
        The study's results.
    events
        A row for each event and person, with `file`, and `start` and `end` in seconds.
    baseline_s
        The length of the pre-event baseline, in seconds.
    """
    if events.empty:
        return []
    notes = []
    recording_ends_s = events.file.map(rows.groupby("file").end.max())
    late_count = int((events.start >= recording_ends_s).sum())
    if late_count:
        notes.append(
            f"Events that begin after their recording ends: {late_count}. Are they in seconds?"
        )
    event_s = float((events.end - events.start).median())
    probability_columns = [name for name in rows if name.startswith("p_")]
    sampled_series = islice(iter_series(rows, probability_columns), _MAX_SAMPLED_PEOPLE)
    hold_s = np.median([series.median_hold_s for series in sampled_series])
    if hold_s > min(baseline_s, event_s / 2):
        notes.append(
            f"These rows are too coarse: a value holds for about {hold_s:.1f} s, and the baseline "
            f"is {baseline_s:g} s and an event {event_s:g} s. Score again with `--per frame`. "
            "For sound alone, give `--segments` the events and baselines. Where one value spans "
            "an event and its baseline, the change is left empty."
        )
    return notes


def _check_sidecars(sidecars: Sequence[Mapping[str, Any]]) -> list[str]:
    """Note recordings that were scored in different ways, and runs that did not finish."""

    def stored(key: str) -> list[Any]:
        return [sidecar[key] for sidecar in sidecars if key in sidecar]

    notes = []
    if _differ(stored("model")):
        notes.append("These results are from different models, whose values cannot be compared.")
    # A sidecar has the options of `score` under "settings", and the stages' under "stage_settings".
    compared_options = [list(map(options.get, _COMPARED_OPTIONS)) for options in stored("settings")]
    if _differ(compared_options):
        notes.append(
            "These results were scored with different options, so differences between recordings "
            "may come from those. methods.md has them."
        )
    if _differ([Settings.complete(values) for values in stored("stage_settings")]):
        notes.append(
            "These results were scored with different settings, so differences between recordings "
            "may come from those. methods.md has them."
        )
    if any(sidecar.get("finished", 0) < sidecar.get("files", 0) for sidecar in sidecars):
        notes.append("`score` had not finished all its recordings. Run it again, and it continues.")
    return notes


def _differ(values: Sequence[Any]) -> bool:
    """Tell whether any two values differ. They need not be hashable."""
    return len(set(map(repr, values))) > 1
