"""What the HTML reports share. Everything put into a page is escaped."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from affectfusion.atomic import replacing

_TEMPLATES = Environment(
    loader=PackageLoader("affectfusion.outputs"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["share"] = lambda value: "–" if value is None else f"{value:.3f}"
_TEMPLATES.filters["clock"] = lambda seconds: f"{int(seconds // 60)}:{seconds % 60:04.1f}"


def page(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(values)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, "utf-8", "backslashreplace")
