"""Scoring one recording."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from affectfusion.core.errors import MediaError
from affectfusion.core.notices import notify
from affectfusion.media.faults import Fault, faults_of
from affectfusion.media.fingerprint import fingerprint
from affectfusion.media.medium import Medium
from affectfusion.media.recording import Recording
from affectfusion.resolver.times import NAME_THE_UNIT, mostly_far_past
from affectfusion.results.prediction import Prediction
from affectfusion.scoring.hindsight import Found
from affectfusion.scoring.packed import Packed
from affectfusion.scoring.passes import ByChannel, Mixed
from affectfusion.scoring.rows import rows_of
from affectfusion.scoring.side_inputs import SideInputs
from affectfusion.scoring.stages import staged
from affectfusion.scoring.task import Task
from affectfusion.segments.records import Span

INTERRUPTED = "scoring was interrupted here."


class Scored(NamedTuple):
    """A recording's rows, and what the sidecar says of it."""

    rows: Packed
    about: dict[str, Any]


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with the rows so far."""

    def __init__(self, rows: Iterable[Prediction]) -> None:
        self.rows = rows


def score_recording(
    medium: Medium,
    task: Task,
    sides: SideInputs,
    reached: Callable[[float], None] = lambda time_s: None,
    *,
    spread: bool = False,
) -> Scored:
    """At least one row. What cannot be read has an `error` row, among those of what could.

    With `spread`, a long video takes several cores, which changes no row.
    """
    file, options = medium.name, task.options
    given = list(sides.intervals)
    begun: set[Span] = set()
    reading: Mixed | ByChannel | None = None

    def scored(faults: list[Fault]) -> Scored:
        found, av_offset_s = reading.decide() if reading else ([], None)
        if task.profile and not options.person:
            _tell_whose_profile(file, map(Found.row, found))
        rows = rows_of(file, options, found, given, faults)
        return Scored(rows, {**_identity(medium, sides.sound), "av_offset_s": av_offset_s})

    try:
        if problem := sides.problem or _far_past_the_end(medium, [span for span, _ in given]):
            raise MediaError(problem)
        spans = list(dict.fromkeys(span for span, _ in given)) or [Span()]
        source = _source(medium, task, sides.sound, max(span.end_s for span in spans))
        count = source.channel_count() if source.split_channels else 0
        reading = ByChannel(task, file, spans, count) if count else Mixed(task, file, spans)
        # Between the user's intervals, nothing is looked at.
        pipeline = None if given else reading.faces.pipeline
        with closing(staged(source, pipeline, spread=spread)) as events:
            for whole, *_ in reading.read(events):
                begun.add(whole.span)
                reached(whole.end_s)
    except MediaError as error:
        return scored(faults_of(error))
    except KeyboardInterrupt:
        given = [(span, cells) for span, cells in given if span in begun]
        raise Interrupted(scored([Fault(INTERRUPTED)]).rows) from None
    return scored([])


def _identity(medium: Medium, sound: Path | None) -> dict[str, Any]:
    """What `RecordingIdentity.of` reads. The path is known only of a file on disk."""
    content = medium.content
    known = {
        "fingerprint": content and fingerprint(content),
        "path": str(content.absolute()) if isinstance(content, Path) else "",
        "sound": str(sound or ""),
        "duration_s": round(medium.stated_duration_s(), 3),
    }
    return {key: value for key, value in known.items() if value}


def _far_past_the_end(medium: Medium, spans: Sequence[Span]) -> str:
    duration_s = medium.stated_duration_s() if spans else 0
    if duration_s and mostly_far_past([span.end_s for span in spans], duration_s):
        return (
            f"most intervals end long after the recording does, at {duration_s:g} s. "
            f"{NAME_THE_UNIT}"
        )
    return ""


def _tell_whose_profile(file: str, rows: Iterable[Prediction]) -> None:
    """A profile holds nothing by which to know its owner in another recording."""
    people = dict.fromkeys(str(one.person) for one in rows if one.details.get("profiled"))
    if people:
        notify(
            f"{file}: the profile was applied to person {' and '.join(people)}. If that is not "
            "its owner, say who is with --person, or score without it."
        )


def _source(medium: Medium, task: Task, sound: Path | None, end_s: float) -> Recording:
    options = task.options
    source = Recording(
        medium,
        picture=task.reads_picture,
        sound=task.reads_sound,
        sound_path=sound,
        audio_stream=options.track,
        split_channels=options.channels == "split",
        end_s=end_s,
        fps=options.fps,
    )
    chosen = options.track or options.channels == "split" or not task.reads_sound
    if not chosen and len(tracks := source.audio_streams()) > 1:
        notify(
            f"{medium.name} has {len(tracks)} sound tracks, and number {next(iter(tracks))} is "
            "read. --track takes another, and --channels split one for each person."
        )
    return source
