"""RTTM, in which diarisation tools say who spoke when."""

import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from affectfusion.core.errors import UsageError
from affectfusion.core.limits import read_text
from affectfusion.results.prediction import Prediction
from affectfusion.results.tables import text_file
from affectfusion.segments.records import Span


def recording_id(file: str | Path) -> str:
    """The name without its suffix. Spaces separate the fields, so none may be in one."""
    return _word(Path(file).stem)


def write_rttm(path: Path, predictions: Iterable[Prediction]) -> None:
    """Rows that were read from a table count as spoken from their start to their end."""
    turns: list[tuple[str, str, float, float]] = []
    latest: dict[tuple[str, str], int] = {}
    for one in (one for one in predictions if one.voice_label or one.spoken):
        who = recording_id(one.file), _word(one.details.get("speaker") or one.person or "")
        for start_s, end_s in one.spoken or [one.span]:
            if who in latest and start_s <= turns[latest[who]][3] + 1e-3:
                earlier = turns[latest[who]]
                turns[latest[who]] = (*who, earlier[2], max(end_s, earlier[3]))
            else:
                latest[who] = len(turns)
                turns.append((*who, start_s, end_s))
    with text_file(path) as file:
        file.writelines(
            f"SPEAKER {name} 1 {start_s:.3f} {end_s - start_s:.3f} <NA> <NA> {who} <NA> <NA>\n"
            for name, who, start_s, end_s in turns
        )


def read_rttm(path: Path) -> Iterator[tuple[str, Span]]:
    """Each turn, with its recording's id."""
    for number, fields in enumerate(map(str.split, read_text(path).splitlines()), 1):
        if fields[:1] != ["SPEAKER"]:  # Comments, and records of other kinds.
            continue
        try:
            start_s, length_s, speaker = float(fields[3]), float(fields[4]), fields[7]
            if not (0 <= start_s < math.inf and 0 <= length_s < math.inf):
                raise ValueError
        except (IndexError, ValueError) as error:
            raise UsageError(
                f"{path}, line {number}: not SPEAKER FILE 1 START DURATION <NA> <NA> NAME."
            ) from error
        if length_s:
            yield (
                fields[1],
                Span(start_s, start_s + length_s, None if speaker == "<NA>" else speaker),
            )


def _word(text: str) -> str:
    return re.sub(r"\s+", "_", text) or "<NA>"
