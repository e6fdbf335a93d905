"""Refusing to replace reviewed results with rows that their corrections would no longer fit."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from affectfusion.core.errors import UsageError
from affectfusion.core.notices import format_count
from affectfusion.core.outputs import overwrite_error
from affectfusion.resolver.recordings import RecordingIndex
from affectfusion.results.correction_anchors import resolve_people
from affectfusion.results.correction_matching import (
    CorrectionsByFile,
    RowMatch,
    describe_corrections,
    group_by_recording,
    match_rows,
)
from affectfusion.results.correction_table import default_corrections_path, read_corrections
from affectfusion.results.prediction import Prediction

# The suffixes of results that `review` can open.
_REVIEWABLE_SUFFIXES = (".csv", ".jsonl", ".parquet")
# If the corrected row no longer exists, the rows that replace it must have at least this
# intersection over union with it in time.
_MIN_TIME_IOU = 0.75
# The most corrections that an error lists.
_MAX_LISTED = 3


class CorrectionsGuard:
    """Checks new rows against the table of corrections beside the results that they will replace.

    Parameters
    ----------
    results
        The file that is to be written. If it or its corrections do not exist, everything passes.
    recordings
        All the recordings whose rows it will get.
    overwrite
        Whether to let everything pass.

    Raises
    ------
    UsageError
        If a recording that has corrections is not among `recordings`.
    """

    def __init__(self, results: Path, recordings: RecordingIndex, *, overwrite: bool) -> None:
        self._results = results
        self._table = default_corrections_path(results)
        self._corrections: CorrectionsByFile = {}
        is_reviewed = results.suffix.lower() in _REVIEWABLE_SUFFIXES and self._table.exists()
        if is_reviewed and results.exists() and not overwrite:
            fingerprinted = RecordingIndex(
                replace(identity, fingerprint=identity.known_fingerprint) for identity in recordings
            )
            self._corrections = group_by_recording(read_corrections(self._table), fingerprinted)
        if unmatched := self._corrections.get(""):
            raise self._error(f"{unmatched[0].path.name} is left out or has changed")

    def check(
        self,
        file: str,
        rows: Iterable[Prediction],
        labels: Collection[str],
        sidecar: Mapping[str, Any] | None = None,
    ) -> None:
        """Raise a `UsageError` unless every correction of a recording fits its new rows.

        Parameters
        ----------
        file
            The recording's name in the results.
        rows
            Its new rows.
        labels
            The labels of the model that scored them.
        sidecar
            Their sidecar, or None if this release has just scored them.
        """
        corrections = self._corrections.get(file)
        if not corrections:
            return
        if sidecar is None:
            sidecar = {"recordings": {}}  # This entry marks people as numbered by this release.
        rows = list(rows)
        fitting, unfit, conflicting = resolve_people(corrections, rows, sidecar)
        lost = [*unfit, *conflicting]
        lost += [match.correction for match in match_rows(rows, fitting) if not _fits(match, rows)]
        lost += [correction for correction in fitting if correction.label not in ("", *labels)]
        if lost:
            count = format_count(len(lost), "correction")
            raise self._error(
                f"the new rows of {file} would not fit {count}, such as "
                f"{describe_corrections(lost[:_MAX_LISTED])}"
            )

    def _error(self, problem: str) -> UsageError:
        return overwrite_error(
            self._results, f"has corrections in {self._table.name}, and {problem}"
        )


def _fits(match: RowMatch, rows: Sequence[Prediction]) -> bool:
    """Tell whether a correction would mean the same on the rows that it matches."""
    if match.exact:
        return True
    correction = match.correction
    # A moved boundary can be applied only to a row with the original times.
    if not (match.indices and correction.span and correction.span == correction.scored):
        return False
    start_s, end_s = correction.span
    spans = [rows[index].span for index in match.indices]
    intersection_s = sum(min(last_s, end_s) - max(first_s, start_s) for first_s, last_s in spans)
    union_s = end_s - start_s + sum(last_s - first_s for first_s, last_s in spans) - intersection_s
    return intersection_s >= _MIN_TIME_IOU * union_s
