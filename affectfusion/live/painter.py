"""Drawing the live window as one RGB array. Positions and font sizes are in pixels.

The camera's picture is at the upper left, with the timeline below it. The sidebar on the right has
the label, the bars, the notes, and the valence-arousal plane.
"""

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
from affectfusion.results.prediction import Probabilities
from affectfusion.views.colours import label_colours
from affectfusion.views.drawing import INK, MUTED, PANEL, TROUGH, Box, Canvas, rgb

# The size at which the window is drawn. It is scaled afterwards if the user resizes it.
WIDTH = 1280
HEIGHT = 720
_MARGIN = 24
_CAMERA_BOX = Box(x=_MARGIN, y=56, width=800, height=500)
_TIMELINE_BOX = Box(x=_MARGIN, y=604, width=1032, height=92)
_PLANE_BOX = Box(x=1112, y=552, width=144, height=144)
_SIDEBAR_X = 856
_SIDEBAR_WIDTH = WIDTH - _MARGIN - _SIDEBAR_X
# The top of the first label's row of bars.
_BARS_Y = 212
# The width that the branches' columns of bars share, with a gap after each.
_BRANCHES_WIDTH = 168
# The height of the banner that names a missing device.
_BANNER_HEIGHT = 34
_NOTES_PER_LINE = 3
_MIN_FONT_SIZE = 8

_NO_PICTURE_COLOUR = "#0b0e14"
_RECORDING_COLOUR = "#ff5a5a"
_WARNING_COLOUR = "#f0c419"
_MESH_COLOUR = "#8be9fd"
_AXIS_COLOUR = "#46506a"


class Painter:
    """Draws the window. It redraws the panels, and rescales a frame, only when they have changed.

    Parameters
    ----------
    labels
        The model's labels, in the order of their bars.
    wording
        The window's texts and font.
    mirrored
        Whether to flip the camera's picture from left to right.
    branches
        The model's branches, each of which gets a column of bars.
    """

    def __init__(
        self,
        labels: Sequence[str],
        wording: Wording,
        *,
        mirrored: bool,
        branches: Sequence[Branch] = BUILT_IN_BRANCHES,
    ) -> None:
        self._branches = branches
        self._palette = label_colours(labels)
        self._wording = wording
        self._mirrored = mirrored
        self._background = np.full((HEIGHT, WIDTH, 3), rgb(PANEL), np.uint8)
        Canvas(self._background).text("●", _MARGIN, 14, 20, _RECORDING_COLOUR)
        # The panels are cached by the scene's time, and the scaled picture by its original.
        self._panels = self._background
        self._panels_time_s: float | None = None
        self._scaled_picture = Image.Image()
        self._unscaled_picture: Array | None = None

    def paint(self, picture: Array | None, scene: Scene, missing_devices: Iterable[str]) -> Array:
        """Draw the whole window.

        Parameters
        ----------
        picture : (height, width, 3) array or None
            The camera's latest RGB frame, of any size.
        scene
            The results to show. Scenes with the same `time_s` are taken to differ only in mesh.
        missing_devices
            Which of "camera" and "microphone" are not working.

        Returns
        -------
        (HEIGHT, WIDTH, 3) uint8 array
            A new RGB picture.
        """
        if self._panels_time_s != scene.time_s:
            self._panels, self._panels_time_s = self._draw_panels(scene), scene.time_s
        canvas, text = Canvas(self._panels.copy(), self._wording.font), self._wording.text
        x, y, width, height = _CAMERA_BOX
        if picture is not None:
            self._draw_camera(canvas, picture, scene.mesh)
        if scene.person is None:
            canvas.picture[y : y + height, x : x + width] //= 3  # Dim it behind the idle text.
            centre_x = x + width / 2
            _fit_text(canvas, text["idle"], centre_x, y + 225, size=34, width=width - 40, align=0.5)
        for index, device in enumerate(missing_devices):
            top = y + _BANNER_HEIGHT * index
            canvas.fill(x, top, width, _BANNER_HEIGHT, PANEL)
            canvas.text(text[device], x + 12, top + 6, 18, _WARNING_COLOUR)
        return canvas.picture

    def _draw_camera(self, canvas: Canvas, picture: Array, mesh: Array | None) -> None:
        """Draw the frame with the face mesh on it, as large as fits its box."""
        box = _CAMERA_BOX
        height, width = picture.shape[:2]
        scale = min(box.width / width, box.height / height)
        if self._unscaled_picture is not picture:
            new_width, new_height = (max(round(side * scale), 1) for side in (width, height))
            # FFmpeg scales in a third of Pillow's time.
            frame = av.VideoFrame.from_ndarray(picture).reformat(new_width, new_height, threads=1)
            self._scaled_picture = Image.fromarray(frame.to_ndarray())
            self._unscaled_picture = picture
        image = self._scaled_picture.copy()
        if mesh is not None:
            points, pen = mesh[:, :2] * scale, ImageDraw.Draw(image)
            for outline in OUTLINES:
                pen.line(points[outline].ravel().tolist(), _MESH_COLOUR)
            pen.point(points.ravel().tolist(), _MESH_COLOUR)
        if self._mirrored:
            image = image.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
        left = box.x + (box.width - image.width) // 2
        top = box.y + (box.height - image.height) // 2
        canvas.picture[top : top + image.height, left : left + image.width] = image

    def _draw_panels(self, scene: Scene) -> Array:
        """Return the window without the camera's picture."""
        canvas = Canvas(self._background.copy(), self._wording.font)
        _fit_text(canvas, self._wording.text["notice"], 48, 17, size=18, width=WIDTH - 72)
        canvas.fill(*_CAMERA_BOX, _NO_PICTURE_COLOUR)
        self._draw_label(canvas, scene)
        self._draw_bars(canvas, scene)
        self._draw_notes(canvas, scene)
        self._draw_timeline(canvas, scene)
        self._draw_valence_arousal(canvas, scene)
        return canvas.picture

    def _draw_label(self, canvas: Canvas, scene: Scene) -> None:
        """Draw the label, a line in its colour, and the caveat."""
        x, width, text = _SIDEBAR_X, _SIDEBAR_WIDTH, self._wording.text
        if scene.person:
            label = self._wording.word(scene.label) if scene.label else text["unsure"]
            _fit_text(canvas, label, x, 52, size=56, width=width)
        canvas.fill(x, 128, width, 6, self._palette.get(scene.label or "", TROUGH))
        _fit_text(canvas, text["caveat"], x, 142, size=15, width=width, colour=MUTED)

    def _draw_bars(self, canvas: Canvas, scene: Scene) -> None:
        """Draw a row for each label, with a column for each branch and a wider one for fusion."""
        row_height = min(36, 260 / len(self._palette))
        font_size = round(row_height / 2.1)
        for index, label in enumerate(self._palette):
            name, y = self._wording.word(label), _BARS_Y + (index + 0.2) * row_height
            colour = INK if label == scene.label else MUTED
            _fit_text(canvas, name, _SIDEBAR_X, y, size=font_size, width=104, colour=colour)

        def draw_column(name: str, probabilities: Probabilities, x: int, width: int) -> None:
            _fit_text(canvas, self._wording.heading(name), x, 186, size=16, width=width)
            canvas.bars(probabilities, self._palette, x, _BARS_Y, width, row_height)

        column_step = _BRANCHES_WIDTH // len(self._branches)
        for index, branch in enumerate(self._branches):
            x = _SIDEBAR_X + 112 + index * column_step
            draw_column(branch.name, scene.branches.get(branch.name, {}), x, width=column_step - 10)
        draw_column(FUSED, scene.fused, _SIDEBAR_X + 286, width=114)

    def _draw_notes(self, canvas: Canvas, scene: Scene) -> None:
        """Draw the action units and notes below the bars, and the reason below the picture."""
        translate = self._wording.word
        notes = [f"{translate(name)}: {translate(value)}" for name, value in scene.notes.items()]
        lines = ["  ".join(scene.units)]
        for first in range(0, len(notes), _NOTES_PER_LINE):
            lines.append("   ".join(notes[first : first + _NOTES_PER_LINE]))
        for index, line in enumerate(lines):
            y = 476 + 21 * index
            _fit_text(canvas, line, _SIDEBAR_X, y, size=15, width=_SIDEBAR_WIDTH, colour=MUTED)
        width = _TIMELINE_BOX.width
        _fit_text(canvas, scene.reason, _MARGIN, 560, size=13, width=width, colour=MUTED)

    def _draw_timeline(self, canvas: Canvas, scene: Scene) -> None:
        """Draw the history as a stacked area chart, with the present at its right edge."""
        x, y, width, height = _TIMELINE_BOX
        canvas.text(self._wording.text["timeline"], x, y - 21, 14, MUTED)
        if len(scene.history) < 2:
            canvas.fill(*_TIMELINE_BOX, TROUGH)
            return
        times_s = np.array([time_s for time_s, _ in scene.history])
        probabilities = np.array(
            [[fused.get(label, 0) for label in self._palette] for _, fused in scene.history]
        )
        xs = width * (1 - (scene.time_s - times_s) / HISTORY_S)
        tops = height * (1 - probabilities.cumsum(axis=1).clip(0, 1))
        baseline = [(xs[-1], height), (xs[0], height)]
        chart = Image.new("RGB", (width, height), TROUGH)
        # Each area reaches down to the baseline, so the highest is drawn first.
        for ys, colour in reversed(list(zip(tops.T, self._palette.values(), strict=True))):
            area = np.vstack([np.column_stack([xs, ys]), baseline])
            ImageDraw.Draw(chart).polygon(area.ravel().tolist(), colour)
        canvas.picture[y : y + height, x : x + width] = chart

    def _draw_valence_arousal(self, canvas: Canvas, scene: Scene) -> None:
        """Draw the fading trail of valence, to the right, and arousal, upwards."""
        if not scene.trail:
            return
        x, y, side, _ = _PLANE_BOX
        # It is drawn at twice the size and then reduced, for anti-aliasing.
        plane = Image.new("RGB", (2 * side, 2 * side), TROUGH)
        pen = ImageDraw.Draw(plane)
        pen.line((0, side, 2 * side, side), _AXIS_COLOUR, width=2)
        pen.line((side, 0, side, 2 * side), _AXIS_COLOUR, width=2)
        points = side + (side - 12) * np.array(scene.trail) * (1, -1)
        contrast = np.subtract(rgb(_MESH_COLOUR), rgb(TROUGH))
        for step, (older, newer) in enumerate(pairwise(points), 1):
            faded = np.add(rgb(TROUGH), contrast * step / len(points))
            pen.line([*older, *newer], tuple(faded.astype(int).tolist()), width=4)
        colour = self._palette.get(scene.label or "", MUTED)
        pen.circle(points[-1].tolist(), radius=11, fill=colour, outline=INK, width=2)
        canvas.picture[y : y + side, x : x + side] = plane.reduce(2)
        x_title = f"{self._wording.text['valence']} →"
        y_title = f"↑ {self._wording.text['arousal']}"
        right, bottom = x + side, y + side
        _fit_text(canvas, x_title, right, bottom + 2, size=13, width=side, align=1, colour=MUTED)
        _fit_text(canvas, y_title, x + 4, y + 2, size=12, width=side / 2 - 6, colour=MUTED)


def _fit_text(
    canvas: Canvas,
    text: str,
    x: float,
    y: float,
    *,
    size: int,
    width: float,
    align: float = 0.0,
    colour: str = INK,
) -> None:
    """Draw text, in a smaller font if it would be wider than `width`, as a translation may be."""
    fitting_size = int(size * width / canvas.text_width(text, size))
    canvas.text(text, x, y, max(min(size, fitting_size), _MIN_FONT_SIZE), colour, align=align)
