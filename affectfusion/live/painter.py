"""Drawing the live window."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import av
import numpy as np
from PIL import Image, ImageDraw

from affectfusion.core.arrays import Array
from affectfusion.core.branches import BUILT_IN_BRANCHES, FUSED, Branch
from affectfusion.face.landmarks import OUTLINES
from affectfusion.live.view import HISTORY_S, Scene
from affectfusion.live.wording import Wording
from affectfusion.views.colours import colours
from affectfusion.views.drawing import INK, MUTED, PANEL, TROUGH, Canvas, rgb

WIDTH, HEIGHT = 1280, 720
_PICTURE = (24, 56, 800, 500)
_SIDE_X = 856
# The width in pixels that the branches' columns of bars share, with a gap after each.
_BRANCHES_WIDTH = 168
_TIMELINE = (24, 604, 1032, 92)
_PLANE = (1112, 552, 144)
_WARNING = "#f0c419"
_MESH, _AXIS = "#8be9fd", "#46506a"


class Painter:
    """The panels are drawn, and the picture is scaled, only when they change."""

    def __init__(
        self,
        labels: Sequence[str],
        wording: Wording,
        *,
        mirrored: bool,
        branches: Sequence[Branch] = BUILT_IN_BRANCHES,
    ) -> None:
        self._branches = branches
        self._palette, self._wording, self._mirrored = colours(labels), wording, mirrored
        self._blank = np.full((HEIGHT, WIDTH, 3), rgb(PANEL), np.uint8)
        Canvas(self._blank).text("●", 24, 14, 20, "#ff5a5a")
        self._drawn: tuple[float, Array] | None = None
        self._scaled: tuple[Array, Image.Image] | None = None

    def paint(self, picture: Array | None, scene: Scene, missing: Iterable[str]) -> Array:
        """The whole window in RGB. `missing` names the devices that are not working."""
        if self._drawn is None or self._drawn[0] != scene.time_s:
            self._drawn = scene.time_s, self._panels(scene)
        canvas = Canvas(self._drawn[1].copy(), self._wording.font)
        x, y, width, height = _PICTURE
        if picture is not None:
            self._picture(canvas, picture, scene)
        if scene.person is None:
            canvas.picture[y : y + height, x : x + width] //= 3
            self._fitted(
                canvas, self._wording.text["idle"], x + width / 2, y + 225, 34, width - 40, 0.5
            )
        for index, device in enumerate(missing):
            canvas.fill(x, y + 34 * index, width, 34, PANEL)
            canvas.text(self._wording.text[device], x + 12, y + 34 * index + 6, 18, _WARNING)
        return canvas.picture

    def _picture(self, canvas: Canvas, picture: Array, scene: Scene) -> None:
        x, y, width, height = _PICTURE
        scale = min(width / picture.shape[1], height / picture.shape[0])
        down, across = (max(round(side * scale), 1) for side in picture.shape[:2])
        if self._scaled is None or self._scaled[0] is not picture:
            # FFmpeg takes a third of Pillow's time.
            frame = av.VideoFrame.from_ndarray(picture).reformat(across, down, threads=1)
            self._scaled = picture, Image.fromarray(frame.to_ndarray())
        shown = self._scaled[1].copy()
        if scene.mesh is not None:
            points, pen = scene.mesh[:, :2] * scale, ImageDraw.Draw(shown)
            for line in OUTLINES:
                pen.line(points[line].ravel().tolist(), _MESH)
            pen.point(points.ravel().tolist(), _MESH)
        if self._mirrored:
            shown = shown.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
        left, top = x + (width - shown.width) // 2, y + (height - shown.height) // 2
        canvas.picture[top : top + shown.height, left : left + shown.width] = shown

    def _panels(self, scene: Scene) -> Array:
        canvas, text, word = (
            Canvas(self._blank.copy(), self._wording.font),
            self._wording.text,
            self._wording.word,
        )
        self._fitted(canvas, text["notice"], 48, 17, 18, WIDTH - 72)
        canvas.fill(*_PICTURE, "#0b0e14")
        room = WIDTH - 24 - _SIDE_X
        if scene.person:
            self._fitted(
                canvas, word(scene.label) if scene.label else text["unsure"], _SIDE_X, 52, 56, room
            )
        canvas.fill(_SIDE_X, 128, room, 6, self._palette.get(scene.label or "", TROUGH))
        self._fitted(canvas, text["caveat"], _SIDE_X, 142, 15, room, colour=MUTED)
        row = min(36, 260 / len(self._palette))
        for index, label in enumerate(self._palette):
            colour = INK if label == scene.label else MUTED
            self._fitted(
                canvas,
                word(label),
                _SIDE_X,
                212 + (index + 0.2) * row,
                round(row / 2.1),
                104,
                colour=colour,
            )
        pitch = _BRANCHES_WIDTH // len(self._branches)
        columns = [
            (branch.name, scene.branches.get(branch.name, {}), 112 + index * pitch, pitch - 10)
            for index, branch in enumerate(self._branches)
        ]
        for name, probabilities, x, width in [*columns, (FUSED, scene.fused, 286, 114)]:
            self._fitted(canvas, self._wording.heading(name), _SIDE_X + x, 186, 16, width)
            canvas.bars(probabilities, self._palette, _SIDE_X + x, 212, width, row)
        notes = [f"{word(name)}: {word(value)}" for name, value in scene.notes.items()]
        lines = [
            "  ".join(scene.units),
            *("   ".join(notes[i : i + 3]) for i in range(0, len(notes), 3)),
        ]
        for index, line in enumerate(lines):
            self._fitted(canvas, line, _SIDE_X, 476 + 21 * index, 15, room, colour=MUTED)
        self._fitted(canvas, scene.reason, 24, 560, 13, _TIMELINE[2], colour=MUTED)
        self._timeline(canvas, scene)
        self._plane(canvas, scene)
        return canvas.picture

    def _plane(self, canvas: Canvas, scene: Scene) -> None:
        """Valence to the right and arousal up. Drawn at twice the size, for smooth edges."""
        if not scene.trail:
            return
        x, y, side = _PLANE
        plane = Image.new("RGB", (2 * side, 2 * side), TROUGH)
        pen = ImageDraw.Draw(plane)
        for axis in ((0, side, 2 * side, side), (side, 0, side, 2 * side)):
            pen.line(axis, _AXIS, 2)
        points = side + (side - 12) * np.array(scene.trail) * (1, -1)
        for age, (older, newer) in enumerate(pairwise(points), 1):
            faded = np.add(rgb(TROUGH), np.subtract(rgb(_MESH), rgb(TROUGH)) * age / len(points))
            pen.line([*older, *newer], tuple(faded.astype(int).tolist()), 4)
        pen.circle(points[-1].tolist(), 11, self._palette.get(scene.label or "", MUTED), INK, 2)
        canvas.picture[y : y + side, x : x + side] = plane.reduce(2)
        text = self._wording.text
        self._fitted(canvas, f"{text['valence']} →", x + side, y + side + 2, 13, side, 1, MUTED)
        self._fitted(canvas, f"↑ {text['arousal']}", x + 4, y + 2, 12, side / 2 - 6, 0, MUTED)

    def _timeline(self, canvas: Canvas, scene: Scene) -> None:
        x, y, width, height = _TIMELINE
        canvas.text(self._wording.text["timeline"], x, y - 21, 14, MUTED)
        if len(scene.history) < 2:
            canvas.fill(*_TIMELINE, TROUGH)
            return
        times_s = np.array([time_s for time_s, _ in scene.history])
        shares = np.array(
            [[own.get(label, 0) for label in self._palette] for _, own in scene.history]
        )
        across = width * (1 - (scene.time_s - times_s) / HISTORY_S)
        tops = height * (1 - shares.cumsum(axis=1).clip(0, 1))
        floor = [(across[-1], height), (across[0], height)]
        strip = Image.new("RGB", (width, height), TROUGH)
        for top, colour in reversed(list(zip(tops.T, self._palette.values(), strict=True))):
            area = np.vstack([np.column_stack([across, top]), floor])
            ImageDraw.Draw(strip).polygon(area.ravel().tolist(), colour)
        canvas.picture[y : y + height, x : x + width] = strip

    @staticmethod
    def _fitted(
        canvas: Canvas,
        words: str,
        x: float,
        y: float,
        size: int,
        room: float,
        align: float = 0.0,
        colour: str = INK,
    ) -> None:
        """Text that shrinks to fit, since a translation may be longer."""
        size = max(min(size, int(size * room / canvas.width_of(words, size))), 8)
        canvas.text(words, x, y, size, colour, align=align)
