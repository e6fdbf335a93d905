"""A recording with its predictions drawn on it."""

from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.errors import MediaError
from affectfusion.core.outputs import Output, require_suffix
from affectfusion.core.progress import Progress, unreported
from affectfusion.media.events import Frame
from affectfusion.media.paths import sound_beside
from affectfusion.media.recording import Recording
from affectfusion.media.writing import VideoWriter
from affectfusion.results.prediction import Prediction
from affectfusion.results.timeline import Timeline
from affectfusion.views.colours import colours
from affectfusion.views.drawing import MUTED, PANEL, Canvas, rgb


def render(
    recording: str | Path,
    timeline: Timeline,
    output: str | Path,
    *,
    audio: str | Path | None = None,
    overwrite: bool = False,
    progress: Progress = unreported,
) -> None:
    """Write the video with each person's box, label and bars, and the sound that was scored.

    The boxes move with the faces where the timeline was scored with `follow_faces`.
    """
    recording, settings = Path(recording), timeline.about.get("settings", {})
    audio = audio or settings.get("audio")
    sound = sound_beside(recording, Path(audio)) if audio else recording
    timeline = timeline.select(file=recording) if len(timeline.files) > 1 else timeline
    try:
        next(iter(Recording(recording)), None)
    except MediaError as error:
        raise MediaError(f"{recording}: {error}") from error

    def write(draft: Path) -> None:
        with VideoWriter(draft, sound, settings.get("track")) as writer:
            for time_s, picture in _drawn(recording, timeline, progress):
                writer.add(time_s, picture)

    with render_output(Path(output), overwrite, [recording, sound]).claimed() as claimed:
        claimed.write(write)


def render_output(path: Path, overwrite: bool, inputs: Collection[Path]) -> Output:
    require_suffix(path, [".mp4"])
    return Output(path, "render", overwrite, inputs)


def _drawn(
    recording: Path, timeline: Timeline, progress: Progress
) -> Iterator[tuple[float, Array]]:
    length_s = timeline.overall.span[1]
    palette = colours(timeline.columns.labels)
    waiting = deque(sorted((one for one in timeline if one.label), key=lambda one: one.span))
    current: list[Prediction] = []
    for time_s, picture in _pictures(recording, length_s):
        while waiting and waiting[0].span[0] <= time_s:
            current.append(waiting.popleft())
        current = [one for one in current if one.span[1] > time_s or one.span[0] == time_s]
        canvas = Canvas(picture.copy())
        for prediction in current:
            _draw(canvas, prediction, palette)
        yield time_s, canvas.picture
        progress("Rendering", time_s, max(time_s, length_s))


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
