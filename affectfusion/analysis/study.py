"""`analyse`: from a study's saved results and sheets to its tables, methods and report."""

from collections.abc import Iterable
from contextlib import nullcontext
from os import PathLike
from pathlib import Path

from pandas import DataFrame

from affectfusion.analysis.checks import check_events, check_results, check_unapplied_corrections
from affectfusion.analysis.design import read_design
from affectfusion.analysis.inputs import (
    AnalysisOptions,
    PathOrPaths,
    find_study_files,
    parse_measures,
)
from affectfusion.analysis.measures import select_measures
from affectfusion.analysis.pooling import load_and_pool
from affectfusion.analysis.report.findings import Findings
from affectfusion.analysis.report.folder import claim_folder, write_folder
from affectfusion.analysis.reviewed import apply_corrections
from affectfusion.analysis.tables import compute_tables
from affectfusion.core.notices import notify


def analyse(
    results: PathOrPaths,
    output: str | PathLike[str] | None = None,
    *,
    participants: PathOrPaths | None = None,
    events: PathOrPaths = (),
    codes: PathOrPaths = (),
    corrections: PathOrPaths = (),
    baseline: float = AnalysisOptions.baseline,
    window: float = AnalysisOptions.window,
    max_lag: float = AnalysisOptions.max_lag,
    by: str | None = None,
    measures: str | Iterable[str] = (),
    overwrite: bool = False,
) -> dict[str, DataFrame]:
    """Compute a study's tables from saved results. docs/analysis.md describes them.

    What is doubtful in the input is logged as a warning, and is shown in the report.

    Parameters
    ----------
    results
        Files that `score` or `live` saved. This and each other input is one path or several.
    output
        A folder for the tables as CSV, methods.md and report.html. Without it, nothing is written.
    participants
        Sheets with a row for each person. Their columns are added to the tables.
    events
        Sheets of starts and ends, ELAN or TextGrid files, or folders of these.
    codes
        Human coders' labels, as sheets, ELAN or TextGrid files, or tables from `review`.
    corrections
        Tables from `review`, which are applied to the results first.
    baseline
        The length of the baseline before each event, in seconds.
    window
        The length, in seconds, of an event that has none of its own.
    max_lag
        The greatest lag by which one person may follow another, in seconds.
    by
        The events' or participants' column that holds the conditions. By default it is guessed.
    measures
        The columns to analyse and plot, which one string may separate by commas. By default, all
        measures are analysed, and the model's scales are plotted, or else its probabilities.
    overwrite
        Whether to replace files in `output` that `analyse` did not write, or that were edited.

    Returns
    -------
    dict
        The tables `people`, `events`, `time_courses`, `synchrony`, `synchrony_windows`,
        `agreement`, `confusions` and `reliability`. One for which there is no input has no rows.

    Raises
    ------
    AffectFusionError
        If an input is faulty or ambiguous, or if a file in `output` may not be replaced.
    """
    notes: list[str] = []
    options = AnalysisOptions(baseline, window, max_lag, by, parse_measures(measures))
    # Folders are searched before the claim, so that no sheet in one can be taken for an output.
    files = find_study_files(results, participants or (), events, codes, corrections, notes)
    with claim_folder(Path(output), files.paths, overwrite) if output else nullcontext() as folder:
        pool = load_and_pool(files.results, notes)
        reviewed = apply_corrections(pool, files.corrections)
        selection = select_measures(reviewed, options.measures)
        notes += check_results(reviewed) + check_unapplied_corrections(files)

        # All sheets are read before any table is computed, so that a fault in one shows early.
        design = read_design(files, reviewed, options, notes)
        notes += check_events(reviewed.rows, design.events, options.baseline)

        tables = compute_tables(reviewed, design, selection, options)
        for note in notes:
            notify(note)
        if folder:
            write_folder(folder, Findings(tables, notes, reviewed, design, selection, options))
    return tables
