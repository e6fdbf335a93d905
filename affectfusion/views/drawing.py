"""Drawing rectangles, text and bars on RGB arrays, for the rendered video and the live window."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import matplotlib
import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from affectfusion.core.arrays import Array

# The colour of text.
INK = "#f2f4f8"
# The colour of secondary text.
MUTED = "#a7b0c0"
# The background's colour.
PANEL = "#141821"
# The colour of the empty part of a bar or chart.
TROUGH = "#2a3140"
# This font comes with matplotlib, and has Latin, Greek and Cyrillic.
DEFAULT_FONT = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")


class Box(NamedTuple):
    """A rectangle in pixels, whose upper left corner is at `x` and `y`."""

    x: int
    y: int
    width: int
    height: int

    def overlaps(self, other: "Box") -> bool:
        """Return whether the two share any area. Touching edges do not count."""
        return (
            self.x < other.x + other.width
            and other.x < self.x + self.width
            and self.y < other.y + other.height
            and other.y < self.y + self.height
        )


@lru_cache(maxsize=64)
def rgb(colour: str) -> tuple[int, ...]:
    """Convert a colour such as "#f0c419" to red, green and blue, each from 0 to 255."""
    return ImageColor.getrgb(colour)


class Canvas:
    """Draws on a picture in place, clipping at its edges. Positions and sizes are in pixels.

    Parameters
    ----------
    picture : (height, width, 3) uint8 array
        The RGB picture to change.
    font
        The font file for all text.
    """

    def __init__(self, picture: Array, font: Path = DEFAULT_FONT) -> None:
        self.picture = picture
        self._font = font

    def fill(self, x: float, y: float, width: float, height: float, colour: str) -> None:
        """Fill a rectangle, whose edges are rounded to whole pixels."""
        left, top, right, bottom = (max(round(edge), 0) for edge in (x, y, x + width, y + height))
        self.picture[top:bottom, left:right] = rgb(colour)

    def outline(self, box: Box, colour: str, thickness: int) -> None:
        """Draw a border along the inside of a rectangle."""
        x, y, width, height = box
        for top in (y, y + height - thickness):
            self.fill(x, top, width, thickness, colour)
        for left in (x, x + width - thickness):
            self.fill(left, y, thickness, height, colour)

    def text_width(self, text: str, size: int) -> int:
        """Measure a line of text at a font size. Even an empty one is 2 pixels wide."""
        return _text_mask(text, size, self._font).shape[1]

    def text(
        self, text: str, x: float, y: float, size: int, colour: str = INK, *, align: float = 0.0
    ) -> None:
        """Draw one line of anti-aliased text.

        Parameters
        ----------
        text, size, colour
            What to write, with its font size and colour.
        x, y
            The anchor, which is on the line's top edge.
        align
            0 to start at `x`, 0.5 to centre on it, and 1 to end there.
        """
        alpha = _text_mask(text, size, self._font)
        left, top = round(x - align * alpha.shape[1]), round(y)
        # Clip the mask at the picture's upper and left edges, and then at the other two.
        alpha = alpha[max(-top, 0) :, max(-left, 0) :]
        left, top = max(left, 0), max(top, 0)
        region = self.picture[top : top + alpha.shape[0], left : left + alpha.shape[1]]
        alpha = alpha[: region.shape[0], : region.shape[1]]
        region[:] = region + alpha * (np.array(rgb(colour), np.float32) - region)

    def bars(
        self,
        probabilities: Mapping[str, float],
        palette: Mapping[str, str],
        x: float,
        y: float,
        width: float,
        row_height: float,
    ) -> None:
        """Draw a horizontal bar chart.

        Parameters
        ----------
        probabilities
            The bars' lengths from 0 to 1, by label. A missing label gets an empty bar.
        palette
            Each label's colour, in the bars' order from the top.
        x, y
            The chart's upper left corner.
        width
            The length of a full bar.
        row_height
            The distance from one bar to the next.
        """
        thickness = 0.6 * row_height
        for index, (label, colour) in enumerate(palette.items()):
            top = y + (index + 0.2) * row_height
            self.fill(x, top, width, thickness, TROUGH)
            self.fill(x, top, width * probabilities.get(label, 0.0), thickness, colour)


@lru_cache(maxsize=256)
def _text_mask(text: str, size: int, font_path: Path) -> Array:
    """Rasterise a line of text to opacities from 0 to 1, of shape (height, width, 1)."""
    font = _load_font(font_path, size)
    image = Image.new("L", (int(font.getlength(text)) + 2, round(1.3 * size)))
    ImageDraw.Draw(image).text((0, 0), text, 255, font)
    return np.asarray(image, np.float32)[..., None] / 255


@lru_cache(maxsize=16)
def _load_font(path: Path, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, size)
