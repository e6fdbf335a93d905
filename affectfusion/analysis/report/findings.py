"""The record from which a study's report and methods paragraph are written."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pandas import DataFrame

from affectfusion.analysis.design import StudyDesign
from affectfusion.analysis.inputs import AnalysisOptions
from affectfusion.analysis.measures import MeasureSelection
from affectfusion.analysis.reviewed import ReviewedResults


@dataclass(frozen=True)
class Findings:
    """A finished analysis.

    Attributes
    ----------
    tables
        The tables from `compute_tables`, by name.
    notes
        Warnings for the user.
    results, design, measures, options
        What the tables were computed from.
    """

    tables: Mapping[str, DataFrame]
    notes: Sequence[str]
    results: ReviewedResults
    design: StudyDesign
    measures: MeasureSelection
    options: AnalysisOptions
