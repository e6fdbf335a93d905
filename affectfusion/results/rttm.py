"""Reading and writing RTTM (NIST's Rich Transcription Time Marked), the format of diarization.

Each line is one speaker turn: ``SPEAKER FILE 1 START DURATION <NA> <NA> NAME <NA> <NA>``.
"""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from affectfusion.core.errors import UsageError
from affectfusion.core.limits import read_text
from affectfusion.results.prediction import Prediction
from affectfusion.results.table_writers import open_text_output
from affectfusion.segments.intervals import TimeRegion

# RTTM's mark for an empty field.
_EMPTY_FIELD = "<NA>"
# Speech of one speaker is joined into one turn across a gap of up to this many seconds.
_MAX_GAP_S = 1e-3


@dataclass
class _Turn:
    recording: str
    speaker: str
    start_s: float
    end_s: float


def recording_id(file: str | Path) -> str:
    """Return a recording's id in RTTM: its name without the suffix, with underscores for spaces."""
    return _to_field(Path(file).stem)


def write_rttm(path: Path, predictions: Iterable[Prediction]) -> None:
    """Write who spoke when, joining a speaker's consecutive rows into turns.

    Rows that were read from a table have no `spoken`. If they have a voice, they count as spoken
    from their start to their end.
    """
    turns: list[_Turn] = []
    last_turns: dict[tuple[str, str], _Turn] = {}
    for row in predictions:
        if not (row.voice_label or row.spoken):
            continue
        recording = recording_id(row.file)
        speaker = _to_field(row.details.get("speaker") or row.person or "")
        for start_s, end_s in row.spoken or [row.span]:
            last_turn = last_turns.get((recording, speaker))
            if last_turn and start_s <= last_turn.end_s + _MAX_GAP_S:
                last_turn.end_s = max(end_s, last_turn.end_s)
            else:
                turns.append(_Turn(recording, speaker, start_s, end_s))
                last_turns[recording, speaker] = turns[-1]
    with open_text_output(path) as file:
        file.writelines(
            f"SPEAKER {turn.recording} 1 {turn.start_s:.3f} {turn.end_s - turn.start_s:.3f} "
            f"<NA> <NA> {turn.speaker} <NA> <NA>\n"
            for turn in turns
        )


def read_rttm(path: Path) -> Iterator[tuple[str, TimeRegion]]:
    """Read the speaker turns of an RTTM file, skipping those that last no time.

    Yields
    ------
    recording : str
        The recording's id.
    turn : TimeRegion
        The turn's times in seconds, and its speaker if it names one.

    Raises
    ------
    UsageError
        If a SPEAKER line is faulty.
    """
    for number, line in enumerate(read_text(path).splitlines(), 1):
        fields = line.split()
        if fields[:1] != ["SPEAKER"]:  # It is a comment, or a record of another kind.
            continue
        try:
            _, recording, _channel, start, duration, _, _, speaker, *_ = fields
            start_s, duration_s = float(start), float(duration)
            if not (0 <= start_s < math.inf and 0 <= duration_s < math.inf):
                raise ValueError
        except ValueError as error:
            raise UsageError(
                f"{path}, line {number}: not SPEAKER FILE 1 START DURATION <NA> <NA> NAME."
            ) from error
        if duration_s:
            name = None if speaker == _EMPTY_FIELD else speaker
            yield recording, TimeRegion(start_s, start_s + duration_s, name)


def _to_field(text: str) -> str:
    """Make text fit in a field. Spaces separate the fields, so none may be in one."""
    return re.sub(r"\s+", "_", text) or _EMPTY_FIELD
