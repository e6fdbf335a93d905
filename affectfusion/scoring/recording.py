"""Scoring one recording."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace

from affectfusion.core.errors import MediaError
from affectfusion.core.notices import notify
from affectfusion.media.faults import Fault, faults_of
from affectfusion.media.medium import Medium
from affectfusion.media.paths import sound_beside
from affectfusion.media.recording import Recording
from affectfusion.people.person import name_order
from affectfusion.results.merging import per_person, per_span
from affectfusion.results.prediction import Prediction
from affectfusion.scoring.intervals import Intervals
from affectfusion.scoring.options import Options
from affectfusion.scoring.passes import ByChannel, Found, Mixed
from affectfusion.scoring.stages import staged
from affectfusion.scoring.task import Task
from affectfusion.segments.grid import step_at
from affectfusion.segments.records import Span

INTERRUPTED = "scoring was interrupted here."


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with the rows so far."""

    def __init__(self, rows: list[Prediction]) -> None:
        self.rows = rows


def score_recording(
    medium: Medium,
    task: Task,
    reached: Callable[[float], None] = lambda time_s: None,
    *,
    spread: bool = False,
) -> list[Prediction]:
    """At least one row. What cannot be read has an `error` row, among those of what could.

    With `spread`, a long video takes several cores, which changes no row.
    """
    file, options = medium.name, task.options
    found: list[Found] = []
    given: list[Span] = []
    reading: Mixed | ByChannel | None = None

    def rows(faults: list[Fault]) -> list[Prediction]:
        named = reading.named(found) if reading else []
        _tell_whose_profile(file, options, [one.prediction for one in named])
        return _rows(file, options, named, given, faults)

    try:
        given = Intervals(options.segments).of(medium.path) if options.segments else []
        spans = given or [Span()]
        source = _source(medium, options, max(span.end_s for span in spans))
        count = source.channel_count() if source.split else 0
        reading = ByChannel(task, file, spans, count) if count else Mixed(task, file, spans)
        # Between the user's intervals, nothing is looked at.
        watcher = None if given else reading.faces.watcher
        with closing(staged(source, watcher, spread=spread)) as events:
            for one in reading.read(events):
                found.append(one)
                reached(one.prediction.span[1])
    except MediaError as error:
        return rows(faults_of(error))
    except KeyboardInterrupt:
        begun = {one.span for one in found}
        given = [span for span in given if span in begun]
        raise Interrupted(rows([Fault(INTERRUPTED)])) from None
    return rows([])


def _tell_whose_profile(file: str, options: Options, rows: list[Prediction]) -> None:
    """A profile holds nothing by which to know its owner in another recording."""
    people = dict.fromkeys(str(one.person) for one in rows if one.details.get("profiled"))
    if people and not options.person:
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


def _rows(
    file: str, options: Options, named: list[Found], given: list[Span], faults: list[Fault]
) -> list[Prediction]:
    found: dict[Span, list[Prediction]] = defaultdict(list)
    named = sorted(
        named, key=lambda one: (one.prediction.span[0], name_order(one.prediction.person))
    )
    for row, span, *_ in named:
        found[step_at(row.span[0], options.every) if options.every else span].append(row)
    rows = [one.prediction for one in named]
    end_s = max((one.span[1] for one in rows), default=None)
    stretches = [fault for fault in faults if fault.start_s <= (end_s or 0)]

    def lost(row: Prediction) -> str | None:
        """Why nothing was read here, unless nothing was there."""
        start, end = row.span
        over = (f for f in stretches if (f.start_s < end and start < f.end_s) or f[1:] == row.span)
        return next(map(str, over), None) if row.status == "no_signal" else None

    if options.per == "file":
        rows = per_person(_by_given_names([one for one in named if not lost(one.prediction)]))
    elif options.per == "segment" and (options.every or given) and (rows or not faults):
        rows = per_span(file, given or sorted(found), found, everyone=not given)
        if options.every:
            rows = [replace(one, end=min(one.span[1], end_s or 0.0)) for one in rows]
        rows = [replace(one, error=lost(one)) for one in rows]
    else:
        rows = [one for one in rows if not lost(one)]
    for fault in faults:
        times = fault[1:] if fault.start_s < float("inf") else (end_s, end_s)
        rows.append(Prediction(file, None, *times, error=str(fault)))
    if stretches and options.per != "file":
        rows.sort(key=lambda one: one.span[0])
    return rows or [Prediction(file, None, 0.0, 0.0)]


def _by_given_names(found: list[Found]) -> Iterator[Prediction]:
    """Each person under the name that the user's intervals mostly give their voice."""
    said: dict[str | None, Counter[str]] = defaultdict(Counter)
    for row, span, *_ in found:
        if span.speaker and row.voice:
            said[row.person][span.speaker] += round(1000 * (row.span[1] - row.span[0]))
    for row, *_ in found:
        name = next((name for name, _ in said[row.person].most_common(1)), None)
        yield replace(row, person=name, details={**row.details, "speaker": name}) if name else row
