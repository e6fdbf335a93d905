"""The window's words, which an exhibit can translate."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from PIL import ImageFont

from affectfusion.core.branches import BUILT_IN_BRANCHES, FUSED
from affectfusion.core.errors import UsageError
from affectfusion.core.limits import read_text
from affectfusion.views.drawing import DEFAULT_FONT

ENGLISH = Path(__file__).with_name("wording.toml")


@dataclass(frozen=True)
class Wording:
    text: Mapping[str, str]
    words: Mapping[str, str]
    font: Path

    def word(self, english: str) -> str:
        return self.words.get(english, english.replace("_", " "))

    def heading(self, name: str) -> str:
        """Give the heading of the fused bars, or a branch's. An added branch is one of `words`."""
        if name in (FUSED, *(branch.name for branch in BUILT_IN_BRANCHES)):
            return self.text[name]
        return self.word(name).capitalize()

    @classmethod
    def read(cls, path: Path | None = None) -> "Wording":
        """English, with what the file at `path` replaces."""
        english = tomllib.loads(ENGLISH.read_text("utf-8"))
        path = path or ENGLISH
        try:
            own = tomllib.loads(read_text(path))
            font = path.parent / own.pop("font", DEFAULT_FONT)
            ImageFont.truetype(font)
            text, words = ({k: str(v) for k, v in own.pop(part, {}).items()} for part in english)
        except (OSError, ValueError, TypeError, AttributeError) as error:
            raise UsageError(
                f"{path}, or the font that it names, cannot be read: {error}"
            ) from error
        for key in own.keys() | (text.keys() - english["text"].keys()):
            raise UsageError(f'{path}: unknown key "{key}". See {ENGLISH} for the keys.')
        return cls({**english["text"], **text}, words, font)
