"""Keeping results that have corrections from being replaced by rows that those do not fit."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from affectfusion.core.errors import UsageError
from affectfusion.core.notices import counted
from affectfusion.core.outputs import refusal
from affectfusion.resolver.recordings import Recordings
from affectfusion.results.anchoring import resolve
from affectfusion.results.corrections import read_corrections, table_beside
from affectfusion.results.prediction import Prediction
from affectfusion.results.reach import ByFile, Reach, by_file, described, reaches

_REVIEWABLE = (".csv", ".jsonl", ".parquet")
# A correction fits other rows than its own if they share this much of its and their time.
_SAME_TIME = 0.75
_MOST_NAMED = 3


class CorrectionsGuard:
    """For the table of corrections beside `results`, which are to get these recordings' rows.

    It refuses at once if a corrected recording is not among them. With `overwrite` it lets
    everything pass.
    """

    def __init__(self, results: Path, recordings: Recordings, *, overwrite: bool) -> None:
        self._results, self._table = results, table_beside(results)
        self._corrections: ByFile = {}
        reviewed = results.suffix.lower() in _REVIEWABLE and self._table.exists()
        if reviewed and results.exists() and not overwrite:
            hashed = Recordings(replace(known, fingerprint=known.content) for known in recordings)
            self._corrections = by_file(read_corrections(self._table), hashed)
        if others := self._corrections.get(""):
            raise self._refusal(f"{others[0].path.name} is left out or has changed")

    def check(
        self,
        file: str,
        rows: Iterable[Prediction],
        labels: Collection[str],
        about: Mapping[str, Any] | None = None,
    ) -> None:
        """Refuse a recording's new rows. `about` is their sidecar, unless they are just scored."""
        if not (corrections := self._corrections.get(file)):
            return
        rows = list(rows)
        fitting, *others = resolve(
            corrections, rows, {"recordings": {}} if about is None else about
        )
        lost = [correction for group in others for correction in group]
        lost += [reach.correction for reach in reaches(rows, fitting) if not _fits(reach, rows)]
        lost += [correction for correction in fitting if correction.label not in ("", *labels)]
        if lost:
            count = counted(len(lost), "correction")
            raise self._refusal(
                f"the new rows of {file} would not fit {count}, such as "
                f"{described(lost[:_MOST_NAMED])}"
            )

    def _refusal(self, problem: str) -> UsageError:
        return refusal(self._results, f"has corrections in {self._table.name}, and {problem}")


def _fits(reach: Reach, rows: Sequence[Prediction]) -> bool:
    """A moved boundary holds only for the very row."""
    correction = reach.correction
    if reach.exact or not correction.span or correction.span != correction.scored:
        return reach.exact
    start_s, end_s = correction.span
    spans = [rows[index].span for index in reach.indices]
    shared_s = sum(min(last_s, end_s) - max(first_s, start_s) for first_s, last_s in spans)
    either_s = end_s - start_s + sum(last_s - first_s for first_s, last_s in spans) - shared_s
    return bool(spans) and shared_s >= _SAME_TIME * either_s
