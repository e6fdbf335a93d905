"""Localisation of the live window: its texts and font, which `live --wording` can replace."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from PIL import ImageFont

from affectfusion.core.branches import BUILT_IN_BRANCHES, FUSED
from affectfusion.core.errors import UsageError
from affectfusion.core.limits import read_text
from affectfusion.views.drawing import DEFAULT_FONT

# The default texts, and the template for a translation.
ENGLISH_FILE = Path(__file__).with_name("wording.toml")


@dataclass(frozen=True)
class Wording:
    """The window's texts in one language.

    Attributes
    ----------
    text
        The fixed texts, by their keys in `wording.toml`. Every key is present.
    words
        Translations of labels, added branches, states, cues and events, by their English names.
    font
        The font file to draw them with.
    """

    text: Mapping[str, str]
    words: Mapping[str, str]
    font: Path

    def word(self, english: str) -> str:
        """Translate a name, or else return it with spaces for its underscores."""
        return self.words.get(english, english.replace("_", " "))

    def heading(self, name: str) -> str:
        """Return a column's heading: from `text`, or from `words` for a user-defined branch."""
        if name in (FUSED, *(branch.name for branch in BUILT_IN_BRANCHES)):
            return self.text[name]
        return self.word(name).capitalize()

    @classmethod
    def read(cls, path: Path | None = None) -> "Wording":
        """Read a translation from a TOML file. What it leaves out stays English.

        Raises
        ------
        UsageError
            If the file or its font cannot be read, or it has an unknown key.
        """
        english_text = tomllib.loads(ENGLISH_FILE.read_text("utf-8"))["text"]
        path = path or ENGLISH_FILE
        try:
            document = tomllib.loads(read_text(path))
            font = path.parent / document.pop("font", DEFAULT_FONT)
            ImageFont.truetype(font)  # A bad font should fail now, before the window opens.
            text = {key: str(value) for key, value in document.pop("text", {}).items()}
            words = {key: str(value) for key, value in document.pop("words", {}).items()}
        except (OSError, ValueError, TypeError, AttributeError) as error:
            raise UsageError(
                f"{path}, or the font that it names, cannot be read: {error}"
            ) from error
        unknown = [*document, *(key for key in text if key not in english_text)]
        if unknown:
            raise UsageError(
                f'{path}: unknown key "{unknown[0]}". See {ENGLISH_FILE} for the keys.'
            )
        return cls({**english_text, **text}, words, font)
