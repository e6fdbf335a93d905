"""The page's scripts and style, to put inside it. A page that is opened from a file may not import
modules from other files, so an import map gives each as a data address."""

import base64
import hashlib
import json
from functools import cache
from pathlib import Path

from markupsafe import Markup

FOLDER = Path(__file__).with_name("page")


@cache
def bundle() -> dict[str, Markup]:
    modules = {
        path.stem: f"data:text/javascript;base64,{_base64(path.read_bytes())}"
        for path in sorted(FOLDER.rglob("*.js"))
    }
    imports = json.dumps({"imports": modules})
    return {
        "imports": Markup(imports),
        "imports_digest": Markup(_base64(hashlib.sha256(imports.encode()).digest())),
        "style": Markup((FOLDER / "page.css").read_text("utf-8")),
    }


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
