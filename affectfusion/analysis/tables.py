"""Compute all of a study's tables, by running each statistic on its results and design."""

from pandas import DataFrame

from affectfusion.analysis.cross_correlation import synchrony, synchrony_windows
from affectfusion.analysis.design import StudyDesign, join_participants
from affectfusion.analysis.event_related import responses, time_courses
from affectfusion.analysis.inputs import AnalysisOptions
from affectfusion.analysis.inter_rater import agreement, confusions, reliability
from affectfusion.analysis.measures import MeasureSelection
from affectfusion.analysis.reviewed import ReviewedResults
from affectfusion.analysis.summaries import people

# The keys of what `compute_tables` returns. Each table is written as NAME.csv.
TABLE_NAMES = (
    "people",
    "events",
    "time_courses",
    "synchrony",
    "synchrony_windows",
    "agreement",
    "confusions",
    "reliability",
)


def compute_tables(
    results: ReviewedResults,
    design: StudyDesign,
    measures: MeasureSelection,
    options: AnalysisOptions,
) -> dict[str, DataFrame]:
    """Compute the tables in `TABLE_NAMES`. One for which the study has no input has no rows.

    Parameters
    ----------
    results
        The study's results, with corrections applied.
    design
        Its participants, events and codes.
    measures
        The columns to analyse.
    options
        Supplies `baseline` and `max_lag`.
    """
    return {
        "people": join_participants(
            people(results.rows, measures=measures.analysed), design.participants
        ),
        **_event_related_tables(results.rows, design, measures, options.baseline),
        **_synchrony_tables(results.rows, design, measures, options.max_lag),
        **_inter_rater_tables(results, design),
    }


def _event_related_tables(
    rows: DataFrame, design: StudyDesign, measures: MeasureSelection, baseline_s: float
) -> dict[str, DataFrame]:
    if design.events.empty:
        rows = rows[:0]  # This gives the same empty tables, without sorting all the rows.
    return {
        "events": responses(
            rows, design.events, baseline=baseline_s, measures=measures.analysed, held=measures.held
        ),
        "time_courses": time_courses(
            rows,
            design.events,
            by=design.condition_column,
            baseline=baseline_s,
            measures=measures.plotted,
            held=measures.held,
        ),
    }


def _synchrony_tables(
    rows: DataFrame, design: StudyDesign, measures: MeasureSelection, max_lag_s: float
) -> dict[str, DataFrame]:
    overall = synchrony(rows, max_lag=max_lag_s, measures=measures.analysed)
    windows = synchrony_windows(rows, max_lag=max_lag_s, measures=measures.plotted)
    return {
        "synchrony": join_participants(overall, design.participants),
        "synchrony_windows": join_participants(windows, design.participants),
    }


def _inter_rater_tables(results: ReviewedResults, design: StudyDesign) -> dict[str, DataFrame]:
    codes = design.codes
    # The coders are compared with the model's own labels. So these rows get only the changes of
    # people's names from `review`, and none of its corrected labels.
    rows = results.rows[:0] if codes.empty else results.pool.correct_rows(design.coder_renaming)
    return {
        "agreement": agreement(rows, codes),
        "confusions": confusions(rows, codes),
        "reliability": reliability(rows, codes).query("coders > 1"),
    }
