"""Scoring one recording."""

from collections.abc import Callable, Iterable
from contextlib import closing
from typing import Any, NamedTuple

from affectfusion.core.errors import MediaError
from affectfusion.core.notices import notify
from affectfusion.media.faults import Fault, faults_of
from affectfusion.media.medium import Medium
from affectfusion.media.paths import sound_beside
from affectfusion.media.recording import Recording
from affectfusion.results.prediction import Prediction
from affectfusion.scoring.hindsight import Found
from affectfusion.scoring.intervals import Intervals
from affectfusion.scoring.options import Options
from affectfusion.scoring.packed import Packed
from affectfusion.scoring.passes import ByChannel, Mixed
from affectfusion.scoring.rows import rows_of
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
    reached: Callable[[float], None] = lambda time_s: None,
    *,
    spread: bool = False,
) -> Scored:
    """At least one row. What cannot be read has an `error` row, among those of what could.

    With `spread`, a long video takes several cores, which changes no row.
    """
    file, options = medium.name, task.options
    given: list[Span] = []
    begun: set[Span] = set()
    reading: Mixed | ByChannel | None = None

    def scored(faults: list[Fault]) -> Scored:
        found, av_offset_s = reading.decide() if reading else ([], None)
        if task.profile and not options.person:
            _tell_whose_profile(file, map(Found.row, found))
        return Scored(rows_of(file, options, found, given, faults), {"av_offset_s": av_offset_s})

    try:
        given = Intervals(options.segments).of(medium.path) if options.segments else []
        spans = given or [Span()]
        source = _source(medium, options, max(span.end_s for span in spans))
        count = source.channel_count() if source.split else 0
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
        given = [span for span in given if span in begun]
        raise Interrupted(scored([Fault(INTERRUPTED)]).rows) from None
    return scored([])


def _tell_whose_profile(file: str, rows: Iterable[Prediction]) -> None:
    """A profile holds nothing by which to know its owner in another recording."""
    people = dict.fromkeys(str(one.person) for one in rows if one.details.get("profiled"))
    if people:
        notify(
            f"{file}: the profile was applied to person {' and '.join(people)}. If that is not "
            "its owner, say who is with --person, or score without it."
        )


def _source(medium: Medium, options: Options, end_s: float) -> Recording:
    source = Recording(
        medium,
        picture=options.only != "voice",
        sound=options.only != "face",
        sound_path=sound_beside(medium.path, options.audio) if options.audio else None,
        track=options.track,
        split=options.channels == "split",
        end_s=end_s,
        fps=options.fps,
    )
    chosen = options.track or options.channels == "split" or options.only == "face"
    if not chosen and len(tracks := source.tracks()) > 1:
        notify(
            f"{medium.name} has {len(tracks)} sound tracks, and number {next(iter(tracks))} is "
            "read. --track takes another, and --channels split one for each person."
        )
    return source
