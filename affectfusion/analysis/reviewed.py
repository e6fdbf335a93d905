"""A study's rows, with what was corrected in `review`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pandas import DataFrame

from affectfusion.analysis.loading import load_results
from affectfusion.analysis.matching import Roster
from affectfusion.analysis.sheets import listed
from affectfusion.results.correcting import ByFile, by_file, fitted
from affectfusion.results.corrections import table_beside
from affectfusion.results.reading import migrated_corrections, read


@dataclass(frozen=True)
class Reviewed:
    results: Sequence[Path]
    corrections: ByFile
    rows: DataFrame

    @classmethod
    def of(cls, results: Sequence[Path], tables: Sequence[Path]) -> "Reviewed":
        rows = load_results(results)
        corrections = corrections_for(results, tables)
        return cls(
            results, corrections, load_results(results, corrections) if corrections else rows
        )

    def as_modelled(self) -> DataFrame:
        """With the people's new names, but the model's own labels, to compare coders with."""
        named = {
            file: [replace(one, label="", unusable=False, span=one.scored) for one in own]
            for file, own in self.corrections.items()
        }
        return load_results(self.results, named) if named else self.rows

    def roster(self) -> Roster:
        """Someone who was renamed still answers to their number."""
        roster = Roster(self.rows)
        for file, own in self.corrections.items():
            roster.participants[file] |= {one.person: one.called for one in own if not one.scored}
        return roster

    def counts(self) -> dict[str, int]:
        """Of segments that were "relabelled" and found "unusable"; nothing without corrections."""
        if "corrected" not in self.rows or not self.corrections:
            return {}
        return {
            kind: int((self.rows.corrected == kind).sum()) for kind in ("relabelled", "unusable")
        }

    def notes(self) -> list[str]:
        others = sorted({one.path.name for one in self.corrections.get("", ())})
        return [f"The results lack these corrected recordings: {listed(others)}."] * bool(others)


def corrections_for(results: Sequence[Path], tables: Sequence[Path]) -> ByFile:
    """What these tables say, fitted to the results. Those of other recordings are under ""."""
    given = [correction for table in tables for correction in migrated_corrections(table)]
    timelines = [read(path) for path in results] if given else []
    by_recording = by_file(given, [file for timeline in timelines for file in timeline.files])
    corrections = {"": by_recording[""]} if "" in by_recording else {}
    for timeline in timelines:
        corrections |= fitted(timeline, by_recording)
    return corrections


def unapplied(results: Sequence[Path], given: Sequence[Path]) -> list[str]:
    """A note for each table of corrections that lies beside the results and was not given."""
    tables = [table for table in map(table_beside, results) if table.exists()]
    return [
        f"{table.name} is not applied. To apply it, give it to --corrections."
        for table in tables
        if table.resolve() not in map(Path.resolve, given)
    ]
