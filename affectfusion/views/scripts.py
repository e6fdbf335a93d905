"""Inlining the scripts and style sheet of `page/`, so that a report is one file.

A page that is opened from disk may not import modules from other files, so an import map gives each
module as a data URL.
"""

import base64
import hashlib
import json
from functools import cache
from pathlib import Path

from markupsafe import Markup

PAGE_FOLDER = Path(__file__).with_name("page")


@cache
def inline_assets() -> dict[str, Markup]:
    """Return the values that `report.html` needs for its scripts and style.

    They are the import map as `imports`, its SHA-256 hash for the Content Security Policy as
    `imports_digest`, and the style sheet as `style`.
    """
    modules = {
        path.stem: f"data:text/javascript;base64,{_base64(path.read_bytes())}"
        for path in sorted(PAGE_FOLDER.rglob("*.js"))
    }
    imports = json.dumps({"imports": modules})
    return {
        "imports": Markup(imports),
        "imports_digest": Markup(_base64(hashlib.sha256(imports.encode()).digest())),
        "style": Markup((PAGE_FOLDER / "page.css").read_text("utf-8")),
    }


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
