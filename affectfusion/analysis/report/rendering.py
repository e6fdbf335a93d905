"""Render the Jinja templates in `templates/`, which share the style and filters of all pages."""

from typing import Any

from jinja2 import ChoiceLoader, PackageLoader

from affectfusion import __version__
from affectfusion.analysis.report.findings import Findings
from affectfusion.core.notices import format_count
from affectfusion.views.pages import TEMPLATES

_LOADERS = [PackageLoader("affectfusion.analysis.report"), PackageLoader("affectfusion.views")]
_STUDY_TEMPLATES = TEMPLATES.overlay(loader=ChoiceLoader(_LOADERS))


def render_template(name: str, findings: Findings, **values: Any) -> str:
    """Render a template with `values`, and with what all templates read from the `findings`."""
    return _STUDY_TEMPLATES.get_template(name).render(
        tables=findings.tables,
        options=findings.options,
        labels=findings.results.columns.labels,
        recording_count=len(findings.results.people),
        version=__version__,
        counted=format_count,
        **values,
    )
