"""Rendering the Jinja templates of the reports. Every value that is put into a page is escaped."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from affectfusion.views.formatting import format_clock

# A package with templates of its own overlays this environment, and so shares its filters.
TEMPLATES = Environment(
    loader=PackageLoader("affectfusion.views"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters["share"] = lambda value: "–" if value is None else f"{value:.3f}"
TEMPLATES.filters["signed"] = lambda value: "" if value is None else f"{value:+z.2f}"
TEMPLATES.filters["clock"] = format_clock


def render_page(template: str, **values: Any) -> str:
    """Render a file of `templates/`, by its name. A variable that `values` lacks is an error."""
    return TEMPLATES.get_template(template).render(values)
