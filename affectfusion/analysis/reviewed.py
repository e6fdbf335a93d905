"""A study's pooled results, with the corrections from `review` applied."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

from pandas import DataFrame, Series

from affectfusion.analysis.pooling import Pool
from affectfusion.analysis.series import PERSON_KEY
from affectfusion.resolver.people import PersonKey, Roster
from affectfusion.results.columns import Columns
from affectfusion.results.correction_applying import match_corrections
from affectfusion.results.correction_matching import CorrectionsByFile, group_by_recording
from affectfusion.results.correction_names import Renaming
from affectfusion.results.reading import read_and_migrate_corrections


@dataclass(frozen=True)
class ReviewedResults:
    """The results that a study analyses.

    Attributes
    ----------
    pool
        The results as they were scored.
    corrections
        The corrections, as from `load_corrections`. There may be none.
    rows
        The pool's rows with those corrections applied.
    """

    pool: Pool
    corrections: CorrectionsByFile
    rows: DataFrame

    @cached_property
    def columns(self) -> Columns:
        """The layout of `rows`, with the model's labels and scales, and the user's own columns."""
        scales = chain.from_iterable(file.sidecar.get("ratings", ()) for file in self.pool.files)
        return Columns.from_header(list(self.rows), set(scales))

    @cached_property
    def people(self) -> dict[str, list[str]]:
        """The people in each recording, by its name. A recording may have none."""
        people: dict[str, list[str]] = {file: [] for file in self.rows.file.unique()}
        for file, person in self._face_row_counts.index:
            people[file].append(person)
        return people

    @cached_property
    def damaged_recordings(self) -> list[str]:
        """The names of the recordings that could not be read, in part or at all."""
        return list(self.rows.file[self.rows.error.notna()].unique())

    def build_roster(self) -> Roster:
        """Make the roster by which the rows of sheets are matched to these people."""
        with_face = {PersonKey(*key) for key, count in self._face_row_counts.items() if count}
        roster = Roster(self.pool.recordings, self.people, with_face)
        for file, corrections in self.corrections.items():
            renaming = Renaming(corrections)
            for correction in corrections:
                roster.renamed[PersonKey(file, correction.person)] = renaming.person_name(
                    correction.person
                )
        return roster

    def count_corrections(self) -> dict[str, int]:
        """Count the rows that are "relabelled" and "unusable". Without corrections, return {}."""
        if "corrected" not in self.rows or not self.corrections:
            return {}
        return {
            kind: int((self.rows.corrected == kind).sum()) for kind in ("relabelled", "unusable")
        }

    @cached_property
    def _face_row_counts(self) -> Series:
        """The number of rows with a face, indexed by file and person."""
        return self.rows.groupby(PERSON_KEY, sort=False).face_label.count()


def apply_corrections(pool: Pool, tables: Sequence[Path]) -> ReviewedResults:
    """Apply tables of corrections from `review` to pooled results. No file is changed."""
    corrections = load_corrections(pool, tables)
    return ReviewedResults(pool, corrections, pool.correct_rows(corrections))


def load_corrections(pool: Pool, tables: Sequence[Path]) -> CorrectionsByFile:
    """Read tables of corrections, and match them to the pool's recordings, people and rows.

    Returns
    -------
    dict
        The corrections by the study's name for their recording. Those for recordings that the
        pool lacks are under "".
    """
    corrections = chain.from_iterable(map(read_and_migrate_corrections, tables))
    by_recording = group_by_recording(corrections, pool.recordings)
    matched = {"": by_recording[""]} if "" in by_recording else {}
    for file in pool.files:
        if by_recording.keys() & file.study_names.values():
            matched |= match_corrections(file.timeline, by_recording)
    return matched
