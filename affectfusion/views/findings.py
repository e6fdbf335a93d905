"""`analyse`: a study's tables, its methods paragraph and its report, in one folder."""

from collections.abc import Iterable
from contextlib import nullcontext
from functools import partial
from os import PathLike
from pathlib import Path

from pandas import DataFrame

from affectfusion import __version__
from affectfusion.analysis.events import FEWEST_PARTICIPANTS
from affectfusion.analysis.sheets.folders import events_files
from affectfusion.analysis.study import TABLES, Findings, Settings, study
from affectfusion.core.errors import UsageError
from affectfusion.core.notices import counted, notify
from affectfusion.core.outputs import Output, Writer, text
from affectfusion.people.names import in_words
from affectfusion.results.tables import as_text, text_file
from affectfusion.views import charts
from affectfusion.views.colours import colours
from affectfusion.views.methods import labels_of, methods_of
from affectfusion.views.pages import page
from affectfusion.views.wording import headline as headline_of

_Path = str | PathLike[str]
_MOST_SHOWN = 60


def analyse(
    results: _Path | Iterable[_Path],
    output: _Path | None = None,
    *,
    participants: _Path | Iterable[_Path] | None = None,
    events: _Path | Iterable[_Path] = (),
    codes: _Path | Iterable[_Path] = (),
    corrections: _Path | Iterable[_Path] = (),
    baseline: float = Settings.baseline,
    window: float = Settings.window,
    max_lag: float = Settings.max_lag,
    by: str | None = None,
    measures: str | Iterable[str] = (),
    overwrite: bool = False,
) -> dict[str, DataFrame]:
    """A study's tables by name, from saved results. With `output`, they are written into that
    folder beside methods.md and report.html."""
    scored, happened, coded, tables = map(_paths, (results, events, codes, corrections))
    if not scored:
        raise UsageError("there are no results to analyse.")
    named = measures.split(",") if isinstance(measures, str) else measures
    settings = Settings(
        baseline, window, max_lag, by, [*dict.fromkeys(filter(None, map(str.strip, named)))]
    )
    about, folder = _paths(participants or ()), Path(output or "")
    files = [*(folder / f"{name}.csv" for name in TABLES), folder / "methods.md"]
    # Folders are opened before the claim, so that no sheet in one can be taken for an output.
    notes: list[str] = []
    happened = events_files(happened, [*scored, *about, *coded, *tables], notes)
    inputs = [*scored, *happened, *coded, *tables, *about]
    claim = Output(folder / "report.html", "analyse", overwrite, inputs, files)
    with claim.claimed() if output else nullcontext():
        findings = study(scored, about, happened, coded, tables, settings, notes)
        for note in findings.notes:
            notify(note)
        if output:
            methods = methods_of(findings)
            writers: list[Writer] = [
                *(partial(_write, findings.tables[name]) for name in TABLES),
                text(methods),
            ]
            claim.write(text(_report(findings, methods)), dict(zip(files, writers, strict=True)))
    return dict(findings.tables)


def _paths(given: _Path | Iterable[_Path]) -> list[Path]:
    return [Path(one) for one in ([given] if isinstance(given, str | PathLike) else given)]


def _write(table: DataFrame, path: Path) -> None:
    words = table.select_dtypes(exclude="number")
    safe = {
        n: own.map({one: as_text(one) for one in own.dropna().unique()}) for n, own in words.items()
    }
    with text_file(path) as file:
        table = table.round(6).assign(**safe).rename(columns=as_text)
        table.to_csv(file, index=False, lineterminator="\r\n")


def _report(findings: Findings, methods: str) -> str:
    tables, headline = findings.tables, findings.headline
    people, labels = tables["people"], labels_of(tables["people"])
    shown = people[:_MOST_SHOWN].astype(object).where(people.notna(), None).to_dict("records")
    for row in shown:
        own = f"{Path(row['file']).name}, {in_words(row['person'])}"
        row["title"] = f"{row['participant']} ({own})" if row.get("participant") else own
        row["headline"] = headline_of({one: row[f"share_{one}"] or 0 for one in labels})
    confusions = tables["confusions"].groupby(["coder_a", "coder_b"], sort=False)
    return page(
        "findings.html",
        f=findings,
        t=tables,
        people=shown,
        palette=colours(labels),
        courses=[
            charts.time_course(tables["time_courses"], name)
            for name in headline
            if len(tables["time_courses"])
        ],
        couplings=[
            chart
            for name in headline
            for chart in charts.synchrony(tables["synchrony"], tables["synchrony_windows"], name)
        ],
        confusions={
            pair: own.pivot_table("seconds", "label_a", "label_b", "sum", 0)
            for pair, own in confusions
        },
        fewest=FEWEST_PARTICIPANTS,
        methods=methods.split("\n\n"),
        counted=counted,
        version=__version__,
    )
