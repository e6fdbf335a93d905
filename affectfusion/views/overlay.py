"""Rendering a recording as a video with each person's box, label and bars drawn on it."""

from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.errors import MediaError
from affectfusion.core.outputs import Output, require_suffix
from affectfusion.core.progress import Progress, no_progress
from affectfusion.media.events import Frame
from affectfusion.media.recording import Recording
from affectfusion.media.writing import VideoWriter
from affectfusion.resolver.sounds import find_scored_audio, match_audio_file
from affectfusion.results.prediction import Prediction
from affectfusion.results.timeline import Timeline
from affectfusion.views.colours import label_colours
from affectfusion.views.drawing import MUTED, PANEL, Box, Canvas, rgb
from affectfusion.views.report import select_recording_rows

# A recording without video is drawn on blank frames of this height and width, in pixels.
_BLANK_SHAPE = (360, 640)
# The seconds between two such frames.
_BLANK_STEP_S = 0.1


def render(
    recording: str | Path,
    timeline: Timeline,
    output: str | Path,
    *,
    audio: str | Path | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> None:
    """Write the video with each person's box, label and bars, and the sound that was scored.

    Parameters
    ----------
    recording
        The file that was scored. One without video is drawn on a blank picture.
    timeline
        Results that include this recording's. The boxes move with the faces if it was scored with
        `follow_faces`.
    output
        The .mp4 file to write.
    audio
        Separately recorded sound, or its folder. By default, the sound that the results name.
    overwrite
        Whether to replace a file that `render` did not write.
    progress
        Called with a description, the seconds rendered, and the total seconds.

    Raises
    ------
    UsageError
        If the results are of another recording, or the output cannot be written.
    MediaError
        If the recording cannot be read.
    """
    recording = Path(recording)
    audio_stream = timeline.about.get("settings", {}).get("track")
    timeline = select_recording_rows(timeline, recording)
    if audio:
        audio_path = match_audio_file(recording, Path(audio))
    else:
        scored_name = next(iter(timeline.files), "")
        audio_path = find_scored_audio(recording, scored_name, timeline.about) or recording
    _check_decodable(recording)

    def write(draft: Path) -> None:
        with VideoWriter(draft, audio_path, audio_stream) as writer:
            for time_s, picture in _annotated_frames(recording, timeline, progress):
                writer.add(time_s, picture)

    with render_output(Path(output), overwrite, [recording, audio_path]).claim() as claimed:
        claimed.write(write)


def render_output(path: Path, overwrite: bool, inputs: Collection[Path]) -> Output:
    """Check the suffix, and return the video's `Output`. A command locks it before scoring."""
    require_suffix(path, [".mp4"])
    return Output(path, "render", overwrite, inputs)


def _check_decodable(recording: Path) -> None:
    """Decode the first frame or sound, so that a bad file fails before anything is written."""
    try:
        next(iter(Recording(recording)), None)
    except MediaError as error:
        raise MediaError(f"{recording}: {error}") from error


def _annotated_frames(
    recording: Path, timeline: Timeline, progress: Progress
) -> Iterator[tuple[float, Array]]:
    """Yield each frame's time in seconds, and its picture with the rows of that time drawn on."""
    _, duration_s = timeline.overall.span
    palette = label_colours(timeline.columns.labels)
    upcoming = deque(sorted((row for row in timeline if row.label), key=lambda row: row.span))
    current: list[Prediction] = []
    for time_s, picture in _read_frames(recording, duration_s):
        while upcoming and (upcoming[0].start or 0.0) <= time_s:
            current.append(upcoming.popleft())
        current = [row for row in current if _is_shown_at(row, time_s)]
        canvas = Canvas(picture.copy())
        _draw_rows(canvas, current, palette)
        yield time_s, canvas.picture
        progress("Rendering", time_s, max(time_s, duration_s))


def _is_shown_at(row: Prediction, time_s: float) -> bool:
    """Return whether a row covers a time. One without length, as a picture's, covers its start."""
    start_s, end_s = row.span
    return start_s <= time_s < end_s or start_s == time_s


def _read_frames(recording: Path, duration_s: float) -> Iterator[tuple[float, Array]]:
    """Yield each frame's time and RGB picture, or blank ones if the recording has no video."""
    has_video = False
    with suppress(MediaError):  # The results already have a damaged file's error.
        for frame in Recording(recording, sound=False):
            assert isinstance(frame, Frame)
            has_video = True
            yield frame.time_s, frame.rgb()
    if not has_video:
        blank = np.full((*_BLANK_SHAPE, 3), rgb(PANEL), np.uint8)
        for time_s in np.arange(0, duration_s + _BLANK_STEP_S, _BLANK_STEP_S):
            yield time_s, blank


def _draw_rows(canvas: Canvas, rows: list[Prediction], palette: dict[str, str]) -> None:
    """Draw each row's face box, and a card with its label that covers no face and no other card.

    A card includes the probability bars if they fit. It is left out if not even its title fits.
    """
    height, width = canvas.picture.shape[:2]
    # Every size is a multiple of this, so that cards grow with the picture.
    line_height = max(min(height, width) // 30, 11)
    font_size = round(0.75 * line_height)
    occupied = [Box(*row.box) for row in rows if row.box]
    for row in rows:
        colour = palette[row.label or ""]
        # A label that someone typed into a row without probabilities has no confidence.
        confidence = "" if row.confidence is None else f" {row.confidence:.0%}"
        title = f"{row.person}: {row.label}{confidence}"
        face = Box(*row.box) if row.box else None
        if face:
            canvas.outline(face, colour, thickness=max(line_height // 10, 1))
        title_width = canvas.text_width(title, font_size) + line_height
        full_size = max(11 * line_height, title_width), (len(palette) + 2) * line_height
        title_size = title_width, round(1.6 * line_height)
        place = partial(_place_card, face, occupied, (width, height), gap=line_height // 2)
        full_card = place(full_size)
        card = full_card or place(title_size)
        if card is None:
            continue
        occupied.append(card)
        text_x = card.x + line_height / 2
        canvas.fill(*card, PANEL)
        canvas.fill(card.x, card.y, card.width, line_height / 6, colour)
        canvas.text(title, text_x, card.y + 0.4 * line_height, font_size)
        if full_card:
            for index, label in enumerate(palette):
                canvas.text(label, text_x, card.y + (index + 1.6) * line_height, font_size, MUTED)
            bars_x, bars_y = card.x + 5 * line_height, card.y + 1.6 * line_height
            canvas.bars(row.probabilities, palette, bars_x, bars_y, 5.5 * line_height, line_height)


def _place_card(
    face: Box | None,
    occupied: list[Box],
    picture_size: tuple[int, int],
    card_size: tuple[int, int],
    *,
    gap: int,
) -> Box | None:
    """Return the first place for a card that overlaps nothing. Sizes are (width, height).

    It tries to the right of the face, to its left, below it and above it. Without a face, it tries
    along the picture's lower edge and then its upper one.
    """
    width, height = card_size
    picture_width, picture_height = picture_size
    max_x, max_y = picture_width - width, picture_height - height
    if max_x < 0 or max_y < 0:
        return None
    if face:
        corners = [
            (face.x + face.width + gap, face.y),
            (face.x - width - gap, face.y),
            (face.x, face.y + face.height + gap),
            (face.x, face.y - height - gap),
        ]
    else:
        lefts = range(gap, max_x + 1, width + gap)
        corners = [(x, max_y - gap) for x in lefts] + [(x, gap) for x in lefts]
    for x, y in corners:
        card = Box(min(max(x, 0), max_x), min(max(y, 0), max_y), width, height)
        if not any(card.overlaps(other) for other in occupied):
            return card
    return None
