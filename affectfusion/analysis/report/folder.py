"""Claim and write the output folder of `analyse`."""

from collections.abc import Collection
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

from pandas import DataFrame

from affectfusion.analysis.report.findings import Findings
from affectfusion.analysis.report.methods import render_methods
from affectfusion.analysis.report.page import render_report
from affectfusion.analysis.tables import TABLE_NAMES
from affectfusion.core.outputs import Output, Writer, text_writer
from affectfusion.results.table_writers import escape_cell, open_text_output

_REPORT_FILE = "report.html"
_METHODS_FILE = "methods.md"
# The decimal places of the numbers in a table's file.
_DECIMALS = 6


def claim_folder(
    folder: Path, inputs: Collection[Path], overwrite: bool
) -> AbstractContextManager[Output]:
    """Lock a study's output files, and refuse before the long work any that may not be replaced.

    Parameters
    ----------
    folder
        The output folder. It is made if need be.
    inputs
        The study's input files, which are never replaced.
    overwrite
        Whether to replace files that `analyse` did not write, or that were edited since.
    """
    companions = [*(_table_path(folder, name) for name in TABLE_NAMES), folder / _METHODS_FILE]
    return Output(folder / _REPORT_FILE, "analyse", overwrite, inputs, companions).claim()


def write_folder(output: Output, findings: Findings) -> None:
    """Write the report, the methods paragraph and the tables into the folder from `claim_folder`.

    A table without rows is written too, so that none from an earlier run is left to mislead.
    """
    folder = output.path.parent
    methods = render_methods(findings)
    companions: dict[Path, Writer] = {
        _table_path(folder, name): partial(_write_csv, findings.tables[name])
        for name in TABLE_NAMES
    }
    companions[folder / _METHODS_FILE] = text_writer(methods)
    output.write(text_writer(render_report(findings, methods)), companions)


def _table_path(folder: Path, name: str) -> Path:
    return folder / f"{name}.csv"


def _write_csv(table: DataFrame, path: Path) -> None:
    """Write a table, with its text escaped so that a spreadsheet takes none of it for a formula."""
    escaped = {
        name: column.map({cell: escape_cell(cell) for cell in column.dropna().unique()})
        for name, column in table.select_dtypes(exclude="number").items()
    }
    table = table.round(_DECIMALS).assign(**escaped).rename(columns=escape_cell)
    with open_text_output(path) as file:
        table.to_csv(file, index=False, lineterminator="\r\n")
