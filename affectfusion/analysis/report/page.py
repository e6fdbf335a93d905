"""A study's report.html, from `templates/findings.html`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pandas import DataFrame

from affectfusion.analysis.event_related import MIN_BOOTSTRAP_PARTICIPANTS
from affectfusion.analysis.inter_rater import CODER_PAIR_KEY
from affectfusion.analysis.report.charts import plot_synchrony, plot_time_course
from affectfusion.analysis.report.findings import Findings
from affectfusion.analysis.report.rendering import render_template
from affectfusion.people.names import person_display_name
from affectfusion.views.colours import label_colours
from affectfusion.views.formatting import summarise_shares

# The report lists at most this many people. people.csv has all.
_MAX_LISTED_PEOPLE = 60


def render_report(findings: Findings, methods: str) -> str:
    """Render the report as one self-contained page, which ends with the Markdown in `methods`."""
    tables, labels = findings.tables, findings.results.columns.labels
    time_course_charts, synchrony_charts = [], []
    for measure in findings.measures.plotted:
        if len(tables["time_courses"]):
            time_course_charts.append(plot_time_course(tables["time_courses"], measure))
        synchrony_charts += plot_synchrony(
            tables["synchrony"], tables["synchrony_windows"], measure
        )
    return render_template(
        "findings.html",
        findings,
        notes=findings.notes,
        people=_describe_people(tables["people"][:_MAX_LISTED_PEOPLE], labels),
        palette=label_colours(labels),
        plotted_measures=findings.measures.plotted,
        condition_column=findings.design.condition_column,
        min_participants=MIN_BOOTSTRAP_PARTICIPANTS,
        time_course_charts=time_course_charts,
        synchrony_charts=synchrony_charts,
        confusion_matrices=_pivot_confusions(tables["confusions"]),
        methods_paragraphs=methods.split("\n\n"),
    )


def _describe_people(people: DataFrame, labels: Sequence[str]) -> list[dict[str, Any]]:
    """Convert each person's row to a dict, with None for NaN, a `title` and a `headline`."""
    rows = people.astype(object).where(people.notna(), None).to_dict("records")
    for row in rows:
        person = f"{Path(row['file']).name}, {person_display_name(row['person'])}"
        row["title"] = f"{row['participant']} ({person})" if row.get("participant") else person
        row["headline"] = summarise_shares({label: row[f"share_{label}"] or 0 for label in labels})
    return rows


def _pivot_confusions(confusions: DataFrame) -> dict[tuple[str, str], DataFrame]:
    """Make a matrix of seconds for each pair of coders, with the first one's labels as its rows."""
    return {
        coders: rows.pivot_table(
            "seconds", index="label_a", columns="label_b", aggfunc="sum", fill_value=0
        )
        for coders, rows in confusions.groupby(CODER_PAIR_KEY, sort=False)
    }
