"""A study's rows, with what was corrected in `review`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pandas import DataFrame

from affectfusion.analysis.pooling import Pool
from affectfusion.analysis.series import WHO
from affectfusion.core.notices import listed
from affectfusion.resolver.people import Roster, Who
from affectfusion.results.correcting import fitted
from affectfusion.results.corrections import table_beside
from affectfusion.results.reach import ByFile, by_file
from affectfusion.results.reading import migrated_corrections
from affectfusion.results.renaming import Renaming


@dataclass(frozen=True)
class Reviewed:
    pool: Pool
    corrections: ByFile
    rows: DataFrame

    @classmethod
    def of(cls, pool: Pool, tables: Sequence[Path]) -> "Reviewed":
        corrections = corrections_for(pool, tables)
        return cls(pool, corrections, pool.corrected(corrections))

    def roster(self) -> Roster:
        people: dict[str, list[str]] = {file: [] for file in self.rows.file.unique()}
        faces = self.rows.groupby(WHO, sort=False).face_label.count()
        for file, person in faces.index:
            people[file].append(person)
        roster = Roster(self.pool.recordings, people, {Who(*who) for who in faces[faces > 0].index})
        for file, own in self.corrections.items():
            renaming = Renaming(own)
            roster.renamed |= {Who(file, c.person): renaming.of_person(c.person) for c in own}
        return roster

    def counts(self) -> dict[str, int]:
        """Of segments that were "relabelled" and found "unusable"; nothing without corrections."""
        if "corrected" not in self.rows or not self.corrections:
            return {}
        return {
            kind: int((self.rows.corrected == kind).sum()) for kind in ("relabelled", "unusable")
        }

    def notes(self) -> list[str]:
        others = sorted({str(correction.path) for correction in self.corrections.get("", ())})
        return [f"The results lack these corrected recordings: {listed(others)}."] * bool(others)


def corrections_for(pool: Pool, tables: Sequence[Path]) -> ByFile:
    """What these tables say, fitted to the results. Those of other recordings are under ""."""
    given = [correction for table in tables for correction in migrated_corrections(table)]
    by_recording = by_file(given, pool.recordings)
    corrections = {"": by_recording[""]} if "" in by_recording else {}
    for file in pool.files:
        if by_recording.keys() & file.names.values():
            corrections |= fitted(file.timeline, by_recording)
    return corrections


def unapplied(results: Sequence[Path], given: Sequence[Path]) -> list[str]:
    """A note for each table of corrections that lies beside the results and was not given."""
    tables = [table for table in map(table_beside, results) if table.exists()]
    return [
        f"{table.name} is not applied. To apply it, give it to --corrections."
        for table in tables
        if table.resolve() not in map(Path.resolve, given)
    ]
