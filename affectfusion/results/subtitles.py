"""Reading SRT and WebVTT."""

import re
from pathlib import Path
from typing import NamedTuple

from affectfusion.core.errors import UsageError
from affectfusion.core.limits import read_text

SUBTITLES = (".srt", ".vtt")
_TIMING = re.compile(r"\d:\d\d[.,]\d+\s*-+>\s*\d+:\d\d")


class Cue(NamedTuple):
    """`voice` is who speaks, where a WebVTT voice tag says so."""

    start_s: float
    end_s: float
    text: str
    voice: str | None


def read_subtitles(path: Path) -> list[Cue]:
    """The cues, each with its words on one line and without markup."""
    import webvtt

    form = path.suffix.lower().removeprefix(".")
    try:
        subtitles = webvtt.from_string(read_text(path), strict=form == "vtt", format=form)
    except webvtt.WebVTTError as error:
        raise UsageError(f"{path} cannot be read as {form.upper()}: {error}") from error
    cues = [
        Cue(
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
