"""A recording with its predictions drawn on it."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from affectfusion.arrays import Array
from affectfusion.errors import MediaError
from affectfusion.media.events import Frame
from affectfusion.media.files import Recording
from affectfusion.media.writing import VideoWriter
from affectfusion.outputs.colours import colours
from affectfusion.outputs.drawing import MUTED, PANEL, Canvas, rgb
from affectfusion.prediction import Prediction
from affectfusion.timeline import Timeline


def render(
    recording: Path,
    timeline: Timeline,
    output: Path,
    *,
    sound: Path | None = None,
    reached: Callable[[float], None] = lambda time_s: None,
) -> None:
    """Write the video with its sound, and each person's box, label and confidence bars."""
    palette = colours(timeline.columns.labels)
    waiting = deque(sorted((one for one in timeline if one.label), key=lambda one: one.span))
    current: list[Prediction] = []
    with VideoWriter(output, sound_from=sound or recording) as writer:
        for time_s, picture in _pictures(recording, timeline.overall.span[1]):
            while waiting and waiting[0].span[0] <= time_s:
                current.append(waiting.popleft())
            current = [one for one in current if one.span[1] > time_s or one.span[0] == time_s]
            canvas = Canvas(picture.copy())
            for prediction in current:
                _draw(canvas, prediction, palette)
            writer.add(time_s, canvas.picture)
            reached(time_s)


def _pictures(recording: Path, duration_s: float) -> Iterator[tuple[float, Array]]:
    """The recording's frames; for sound alone, a blank picture."""
    blank = True
    with suppress(MediaError):  # The timeline already says where a damaged file stopped.
        for frame in Recording(recording, sound=False):
            assert isinstance(frame, Frame)
            blank = False
            yield frame.time_s, frame.rgb()
    if blank:
        picture = np.full((360, 640, 3), rgb(PANEL), np.uint8)
        yield from ((time_s, picture) for time_s in np.arange(0, duration_s + 0.1, 0.1))


def _draw(canvas: Canvas, prediction: Prediction, palette: dict[str, str]) -> None:
    height, width = canvas.picture.shape[:2]
    row = max(min(height, width) // 30, 11)
    size, card_width, card_height = round(0.75 * row), 11 * row, (len(palette) + 2) * row
    colour = palette[prediction.label or ""]
    x, y = row, height - card_height - row
    if prediction.box:
        left, top, box_width, _ = prediction.box
        canvas.outline(prediction.box, colour, max(row // 10, 1))
        beside = left + box_width + row // 2
        x = beside if beside + card_width <= width else max(left - card_width - row // 2, 0)
        y = max(min(top, height - card_height), 0)
    canvas.fill(x, y, card_width, card_height, PANEL)
    canvas.fill(x, y, card_width, row / 6, colour)
    title = f"{prediction.person}: {prediction.label} {prediction.confidence:.0%}"
    canvas.text(title, x + row / 2, y + 0.4 * row, size)
    for index, label in enumerate(palette):
        canvas.text(label, x + row / 2, y + (index + 1.6) * row, size, MUTED)
    canvas.bars(prediction.probabilities, palette, x + 5 * row, y + 1.6 * row, 5.5 * row, row)
