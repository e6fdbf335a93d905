"""Drawing on RGB pictures: what the rendered video and the live window share."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from affectfusion.core.arrays import Array

INK, MUTED, PANEL, TROUGH = "#f2f4f8", "#a7b0c0", "#141821", "#2a3140"
# This font has Latin, Greek and Cyrillic.
DEFAULT_FONT = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")


@lru_cache(maxsize=64)
def rgb(colour: str) -> tuple[int, ...]:
    return ImageColor.getrgb(colour)


class Canvas:
    """Draws in place. Whatever falls outside the picture is cut off."""

    def __init__(self, picture: Array, font: Path = DEFAULT_FONT) -> None:
        self.picture, self._font = picture, font

    def fill(self, x: float, y: float, width: float, height: float, colour: str) -> None:
        left, top, right, bottom = (max(round(edge), 0) for edge in (x, y, x + width, y + height))
        self.picture[top:bottom, left:right] = rgb(colour)

    def outline(self, box: tuple[int, ...], colour: str, thickness: int) -> None:
        x, y, width, height = box
        for edge in (y, y + height - thickness):
            self.fill(x, edge, width, thickness, colour)
        for edge in (x, x + width - thickness):
            self.fill(edge, y, thickness, height, colour)

    def width_of(self, words: str, size: int) -> int:
        return _letters(words, size, self._font).shape[1]

    def text(
        self, words: str, x: float, y: float, size: int, colour: str = INK, *, align: float = 0.0
    ) -> None:
        """`align` is 0 to start at `x`, 0.5 to centre on it, and 1 to end there."""
        alpha = _letters(words, size, self._font)
        left, top = round(x - align * alpha.shape[1]), round(y)
        alpha = alpha[max(-top, 0) :, max(-left, 0) :]
        left, top = max(left, 0), max(top, 0)
        place = self.picture[top : top + alpha.shape[0], left : left + alpha.shape[1]]
        alpha = alpha[: place.shape[0], : place.shape[1]]
        place[:] = place + alpha * (np.array(rgb(colour), np.float32) - place)

    def bars(
        self,
        values: Mapping[str, float],
        palette: Mapping[str, str],
        x: float,
        y: float,
        width: float,
        row: float,
    ) -> None:
        """One bar for each label of the palette, `row` pixels apart."""
        for index, (label, colour) in enumerate(palette.items()):
            top = y + (index + 0.2) * row
            self.fill(x, top, width, 0.6 * row, TROUGH)
            self.fill(x, top, width * values.get(label, 0.0), 0.6 * row, colour)


@lru_cache(maxsize=256)
def _letters(words: str, size: int, font: Path) -> Array:
    face = _font(font, size)
    image = Image.new("L", (int(face.getlength(words)) + 2, round(1.3 * size)))
    ImageDraw.Draw(image).text((0, 0), words, 255, face)
    return np.asarray(image, np.float32)[..., None] / 255


@lru_cache(maxsize=16)
def _font(font: Path, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(font, size)
