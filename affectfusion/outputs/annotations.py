"""One recording's predictions as ELAN, Praat and WebVTT files."""

import html
import mimetypes
import os
from collections import defaultdict
from pathlib import Path

from affectfusion.descriptions.reasons import active_units
from affectfusion.descriptions.states import STATES
from affectfusion.timeline import Timeline

_Interval = tuple[float, float, str]


def tiers(timeline: Timeline) -> dict[tuple[str, str], list[_Interval]]:
    """Intervals by person and kind. Within a tier none overlap; those that would, spill over
    into a numbered tier, since neither ELAN nor Praat allows it."""
    found: dict[tuple[str, str], list[_Interval]] = defaultdict(list)
    for one in timeline:
        words = {
            "emotion": one.label,
            "face": one.face_label,
            "voice": one.voice_label,
            "action units": " ".join(active_units(one.details)),
            **{name: one.details.get(name) for name in (*STATES, "compound", "cue", "reason")},
            "error": one.error,
        }
        intervals = [(kind, *one.span, text) for kind, text in words.items() if text]
        intervals += [("events", event.start, event.end, event.kind) for event in one.events]
        for kind, start, end, text in intervals:
            found[one.person or "file", kind].append((round(start, 3), round(end, 3), text))
    spread: dict[tuple[str, str], list[_Interval]] = defaultdict(list)
    for (person, kind), own in found.items():
        for start, end, text in sorted(set(own)):
            name, number = kind, 1
            while spread[person, name] and spread[person, name][-1][1] > start:
                number += 1
                name = f"{kind} {number}"
            spread[person, name].append((start, max(end, round(start + 0.001, 3)), text))
    return spread


def write_elan(path: Path, timeline: Timeline) -> None:
    from pympi import Eaf

    document = Eaf(author="affectfusion")
    document.remove_tier("default")
    media = Path(timeline[0].file).resolve()
    relative = Path(os.path.relpath(media, path.resolve().parent)).as_posix()
    kind = mimetypes.guess_type(media.name)[0] or "video/*"
    document.add_linked_file(media.as_uri(), f"./{relative}", kind)
    for (person, name), intervals in tiers(timeline).items():
        document.add_tier(f"{person} {name}", part=person)
        for start, end, text in intervals:
            document.add_annotation(
                f"{person} {name}", round(start * 1000), round(end * 1000), text
            )
    path.unlink(missing_ok=True)  # Or pympi would keep it as a backup.
    document.to_file(str(path))


def write_textgrid(path: Path, timeline: Timeline) -> None:
    from praatio import textgrid

    found = tiers(timeline) or {("file", "emotion"): []}
    end_s = max(0.001, timeline.overall.span[1], *(own[-1][1] for own in found.values() if own))
    grid = textgrid.Textgrid(0, end_s)
    for (person, name), intervals in found.items():
        grid.addTier(textgrid.IntervalTier(f"{person} {name}", intervals, 0, end_s))
    grid.save(str(path), "long_textgrid", includeBlankSpaces=True)


def write_webvtt(path: Path, timeline: Timeline) -> None:
    cues = ["WEBVTT"]
    for one in timeline:
        if one.label:
            start, end = one.span
            person, label = (
                html.escape(" ".join(str(text).split())) for text in (one.person, one.label)
            )
            times = f"{_clock(start)} --> {_clock(max(end, start + 0.001))}"
            cues.append(f"{times}\n<v {person}>{person}: {label} ({one.confidence:.0%})")
    path.write_text("\n\n".join(cues) + "\n", "utf-8")


def _clock(seconds: float) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
