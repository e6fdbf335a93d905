"""What the user gives to `analyse`: a study's files, and the options of its analysis."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from affectfusion.analysis.sheets.files import find_event_files, unique_paths
from affectfusion.core.errors import UsageError

PathOrPaths = str | PathLike[str] | Iterable[str | PathLike[str]]


@dataclass(frozen=True)
class AnalysisOptions:
    """The options of `analyse`, which describes each. They have no effect on scoring.

    `baseline`, `window` and `max_lag` are in seconds. Without `measures`, all are analysed.
    """

    baseline: float = 1.0
    window: float = 3.0
    max_lag: float = 5.0
    by: str | None = None
    measures: Sequence[str] = ()

    def __post_init__(self) -> None:
        durations_s = {"baseline": self.baseline, "window": self.window}
        if self.max_lag != 0:  # 0 is allowed, and gives the correlation without a lag.
            durations_s["max_lag"] = self.max_lag
        for name, duration_s in durations_s.items():
            if not 0 < duration_s < math.inf:
                raise UsageError(f"{name} must be a number of seconds above 0.")


@dataclass(frozen=True)
class StudyFiles:
    """A study's input files, by their role. `analyse` describes each role."""

    results: Sequence[Path]
    participants: Sequence[Path]
    events: Sequence[Path]
    codes: Sequence[Path]
    corrections: Sequence[Path]

    @property
    def paths(self) -> list[Path]:
        """The files of all roles."""
        return [*self.results, *self.participants, *self.events, *self.codes, *self.corrections]


def find_study_files(
    results: PathOrPaths,
    participants: PathOrPaths,
    events: PathOrPaths,
    codes: PathOrPaths,
    corrections: PathOrPaths,
    notes: list[str],
) -> StudyFiles:
    """List a study's files, each once in its role.

    Parameters
    ----------
    results, participants, events, codes, corrections
        As for `analyse`. Folders among the `events` are searched.
    notes
        Receives a note on the sheets in such a folder that hold no events.

    Raises
    ------
    UsageError
        If there are no results, or if a folder has no events.
    """
    files = StudyFiles(
        results=unique_paths(_to_paths(results)),
        participants=unique_paths(_to_paths(participants)),
        events=[],
        codes=unique_paths(_to_paths(codes)),
        corrections=unique_paths(_to_paths(corrections)),
    )
    if not files.results:
        raise UsageError("there are no results to analyse.")
    return replace(files, events=find_event_files(_to_paths(events), files.paths, notes))


def parse_measures(measures: str | Iterable[str]) -> list[str]:
    """List measures' names, each once. A single string has them separated by commas."""
    names = measures.split(",") if isinstance(measures, str) else measures
    return list(dict.fromkeys(name.strip() for name in names if name.strip()))


def _to_paths(paths: PathOrPaths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | PathLike) else [Path(path) for path in paths]
