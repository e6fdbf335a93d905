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
from affectfusion.media.recording import Recording
from affectfusion.media.writing import VideoWriter
from affectfusion.resolver.sounds import scored_sound, separate_sound
from affectfusion.results.prediction import Prediction
from affectfusion.results.timeline import Timeline
from affectfusion.views.colours import colours
from affectfusion.views.drawing import MUTED, PANEL, Canvas, rgb
from affectfusion.views.report import rows_to_show_with

Box = tuple[int, ...]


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
    timeline = rows_to_show_with(timeline, recording)
    if audio:
        sound = separate_sound(recording, Path(audio))
    else:
        sound = scored_sound(recording, next(iter(timeline.files), ""), timeline.about) or recording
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
        _draw(canvas, current, palette)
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


def _draw(canvas: Canvas, current: list[Prediction], palette: dict[str, str]) -> None:
    """Each person's card goes where it covers no face and no other card. Where there is no room
    for one, a line of text will do, and where there is none for that, the box."""
    height, width = canvas.picture.shape[:2]
    row = max(min(height, width) // 30, 11)
    size, taken = round(0.75 * row), [one.box for one in current if one.box]
    for one in current:
        colour = palette[one.label or ""]
        title = f"{one.person}: {one.label} {one.confidence:.0%}"
        if one.box:
            canvas.outline(one.box, colour, max(row // 10, 1))
        line = canvas.width_of(title, size) + row
        sizes = (max(11 * row, line), (len(palette) + 2) * row), (line, round(1.6 * row))
        places = (_free_place(own, one.box, taken, (width, height), row // 2) for own in sizes)
        if not (card := next(filter(None, places), None)):
            continue
        taken.append(card)
        x, y, card_width, card_height = card
        canvas.fill(x, y, card_width, card_height, PANEL)
        canvas.fill(x, y, card_width, row / 6, colour)
        canvas.text(title, x + row / 2, y + 0.4 * row, size)
        if card_height > 2 * row:
            for index, label in enumerate(palette):
                canvas.text(label, x + row / 2, y + (index + 1.6) * row, size, MUTED)
            canvas.bars(one.probabilities, palette, x + 5 * row, y + 1.6 * row, 5.5 * row, row)


def _free_place(
    size: tuple[int, int], face: Box | None, taken: list[Box], within: tuple[int, int], gap: int
) -> Box | None:
    """Beside, below or above the face; or for a voice, along the picture's lower or upper edge."""
    (width, height), right, bottom = size, within[0] - size[0], within[1] - size[1]
    corners = [(x, y) for y in (bottom - gap, gap) for x in range(gap, right + 1, width + gap)]
    if face:
        x, y, across, down = face
        corners = [
            *((left, y) for left in (x + across + gap, x - width - gap)),
            *((x, top) for top in (y + down + gap, y - height - gap)),
        ]
    cards = ((min(max(x, 0), right), min(max(y, 0), bottom), width, height) for x, y in corners)
    fits = (card for card in cards if min(card) >= 0 and not any(_meet(card, t) for t in taken))
    return next(fits, None)


def _meet(a: Box, b: Box) -> bool:
    return all(a[at] < b[at] + b[at + 2] and b[at] < a[at] + a[at + 2] for at in (0, 1))
