"""Matching corrections to the recordings and the rows that they apply to."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from affectfusion.resolver.recordings import RecordingIndex
from affectfusion.results.correction_table import Correction, rounded_times
from affectfusion.results.prediction import Prediction

# Corrections by the name that the results have for their recording.
CorrectionsByFile = Mapping[str, Sequence[Correction]]


class RowMatch(NamedTuple):
    """The rows that one correction applies to.

    Attributes
    ----------
    correction
        A correction that has times.
    indices
        The rows' indices in their recording. There may be none.
    exact
        Whether the results have a row with the person and times of the one that was corrected.
    """

    correction: Correction
    indices: list[int]
    exact: bool


def group_by_recording(
    corrections: Iterable[Correction], recordings: RecordingIndex
) -> CorrectionsByFile:
    """Group corrections by their recording's name. Those for none of `recordings` are under ""."""
    corrections = list(corrections)
    names = recordings.match_files(
        (correction.path, correction.fingerprint) for correction in corrections
    )
    grouped = defaultdict(list)
    for correction in corrections:
        grouped[names.get((correction.path, correction.fingerprint), "")].append(correction)
    return dict(grouped)


def match_rows(rows: Sequence[Prediction], corrections: Sequence[Correction]) -> list[RowMatch]:
    """Find the rows of one recording that each correction with times applies to.

    Where the results have no row with those times, as when they were scored again for each frame,
    it applies to that person's rows that lie more than half within it.
    """
    if not any(correction.scored and correction.span for correction in corrections):
        return []
    index_by_row = {(row.person, rounded_times(row)): index for index, row in enumerate(rows)}
    starts_s, ends_s = np.array([row.span for row in rows]).T
    people = np.array([row.person or "" for row in rows])
    matches = []
    for correction in corrections:
        if not (correction.scored and correction.span):
            continue
        index = index_by_row.get((correction.person, correction.scored))
        if index is not None:
            matches.append(RowMatch(correction, [index], exact=True))
        else:
            start_s, end_s = correction.span
            overlaps_s = np.minimum(ends_s, end_s) - np.maximum(starts_s, start_s)
            covered = (overlaps_s > (ends_s - starts_s) / 2) & (people == correction.person)
            matches.append(RowMatch(correction, np.flatnonzero(covered).tolist(), exact=False))
    return matches


def corrections_by_row(
    rows: Sequence[Prediction], corrections: Sequence[Correction]
) -> dict[int, Correction]:
    """Return the correction of each row that has one, by the row's index.

    An exact match takes precedence over a correction that only covers the row. The latter is given
    the row's times, so that it moves no boundary.
    """
    by_index = {}
    exact_last = sorted(match_rows(rows, corrections), key=lambda match: match.exact)
    for correction, indices, exact in exact_last:
        for index in indices:
            times = rounded_times(rows[index])
            by_index[index] = correction if exact else replace(correction, scored=times, span=times)
    return by_index


def describe_corrections(corrections: Iterable[Correction]) -> str:
    """List corrections for a message, each by its person and its times or new name."""
    descriptions = []
    for correction in corrections:
        if correction.scored:
            start_s, end_s = correction.scored
            descriptions.append(f"person {correction.person} from {start_s:g} to {end_s:g} s")
        else:
            descriptions.append(f'person {correction.person} as "{correction.new_name}"')
    return "; ".join(descriptions)
