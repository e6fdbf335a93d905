"""Reading subtitles in the SubRip (SRT) and WebVTT formats."""

import re
from pathlib import Path
from typing import NamedTuple

from affectfusion.core.errors import UsageError
from affectfusion.core.limits import read_text

# The suffixes of subtitle files.
SUBTITLE_SUFFIXES = (".srt", ".vtt")
# Matches the arrow between two times, as in "00:01,5 --> 00:02", also where it is mistyped.
_TIMING = re.compile(r"\d:\d\d[.,]\d+\s*-+>\s*\d+:\d\d")


class Caption(NamedTuple):
    """One subtitle.

    Attributes
    ----------
    start_s, end_s
        When it is shown, in seconds.
    text
        Its words, on one line and without markup.
    voice
        Who speaks, where a WebVTT voice tag says so.
    """

    start_s: float
    end_s: float
    text: str
    voice: str | None


def read_subtitles(path: Path) -> list[Caption]:
    """Read the cues of a ``.srt`` or ``.vtt`` file, raising a `UsageError` if it is faulty."""
    import webvtt

    kind = path.suffix.lower().removeprefix(".")
    text = read_text(path)
    if not text.strip():
        raise UsageError(f"{path} is empty.")
    try:
        subtitles = webvtt.from_string(text, strict=kind == "vtt", format=kind)
    except webvtt.WebVTTError as error:
        raise UsageError(f"{path} cannot be read as {kind.upper()}: {error}") from error
    cues = [
        Caption(
            caption.start_in_milliseconds / 1000,
            caption.end_in_milliseconds / 1000,
            " ".join(caption.text.split()),
            caption.voice,
        )
        for caption in subtitles.captions
    ]
    for cue in cues:
        # SRT has no strict reading: a cue with faulty times becomes text of the one before.
        if _TIMING.search(cue.text):
            raise UsageError(
                f"{path}: the cue after {cue.start_s:g} s has faulty times. Write them as "
                "00:01:02,500 --> 00:01:04,000."
            )
        if cue.end_s < cue.start_s:
            raise UsageError(f"{path}: the cue at {cue.start_s:g} s ends before it starts.")
    return cues
