"""Scoring one recording."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

from affectfusion.core.errors import MediaError
from affectfusion.core.notices import notify
from affectfusion.media.faults import Damaged, Fault, faults_of
from affectfusion.media.medium import Medium
from affectfusion.media.paths import sound_beside
from affectfusion.media.recording import Recording
from affectfusion.people.records import OFFSCREEN
from affectfusion.results.merging import per_person, per_span
from affectfusion.results.prediction import Prediction
from affectfusion.scoring.intervals import Intervals
from affectfusion.scoring.options import Options
from affectfusion.scoring.scorer import Scorer
from affectfusion.scoring.task import Task
from affectfusion.segments.grid import step_at
from affectfusion.segments.records import Span
from affectfusion.segments.segmenter import Segmenter

INTERRUPTED = "scoring was interrupted here."
_CONVINCING_LEAD = 8
_Found = dict[Span, list[Prediction]]


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with the rows so far."""

    def __init__(self, rows: list[Prediction]) -> None:
        self.rows = rows


def score_recording(
    medium: Medium, task: Task, reached: Callable[[float], None] = lambda time_s: None
) -> list[Prediction]:
    """At least one row. What cannot be read has an `error` row, among those of what could."""
    file, options = medium.name, task.options
    found: _Found = defaultdict(list)
    given: list[Span] = []
    try:
        given = Intervals(options.segments).of(medium.path) if options.segments else []
        spans = given or [Span()]
        source = _source(medium, options, max(span.end_s for span in spans))
        reader = _by_channel if options.channels == "split" else _mixed
        for span, prediction in reader(source, lambda: Scorer(task, file), spans):
            step = step_at(prediction.span[0], options.every) if options.every else span
            found[step].append(prediction)
            reached(prediction.span[1])
    except MediaError as error:
        return _rows(file, options, found, given, faults_of(error))
    except KeyboardInterrupt:
        begun = [span for span in given if span in found]
        raise Interrupted(_rows(file, options, found, begun, [Fault(INTERRUPTED)])) from None
    return _rows(file, options, found, given, [])


def _source(medium: Medium, options: Options, end_s: float) -> Recording:
    source = Recording(
        medium,
        picture=options.only != "voice",
        sound=options.only != "face",
        sound_path=sound_beside(medium.path, options.audio) if options.audio else None,
        track=options.track,
        end_s=end_s,
    )
    chosen = options.track or options.channels == "split" or options.only == "face"
    if not chosen and len(tracks := source.tracks()) > 1:
        notify(
            f"{medium.name} has {len(tracks)} sound tracks, and number {next(iter(tracks))} is "
            "read. --track takes another, and --channels split one for each person."
        )
    return source


def _rows(
    file: str, options: Options, found: _Found, given: list[Span], faults: list[Fault]
) -> list[Prediction]:
    rows = sorted((one for own in found.values() for one in own), key=lambda one: one.span[0])
    end_s = max((one.span[1] for one in rows), default=None)
    stretches = [fault for fault in faults if fault.start_s <= (end_s or 0)]

    def lost(row: Prediction) -> str | None:
        """Why nothing was read here, unless nothing was there."""
        start, end = row.span
        over = (f for f in stretches if (f.start_s < end and start < f.end_s) or f[1:] == row.span)
        return next(map(str, over), None) if row.status == "no_signal" else None

    if options.per == "file":
        rows = per_person(one for one in rows if not lost(one))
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


def _mixed(
    source: Recording, scorer: Callable[[], Scorer], spans: list[Span]
) -> Iterator[tuple[Span, Prediction]]:
    own = scorer()
    for segment in own.segmenter(spans).run(source):
        for prediction in own.final(segment):
            yield segment.span, prediction


def _by_channel(
    source: Recording, scorer: Callable[[], Scorer], spans: list[Span]
) -> Iterator[tuple[Span, Prediction]]:
    """Each channel is a person, with the face that mostly moves to it. Other faces keep their
    numbers."""
    count = source.channel_count()
    if not count:
        yield from _mixed(source, scorer, spans)
    channels = [replace(source, channel=channel) for channel in range(count)]
    owners = [_owner(channel) for channel in channels]
    faults: list[Fault] = []
    for number, (channel, owner) in enumerate(zip(channels, owners, strict=True), 1):
        own = scorer()
        segmenter = own.segmenter(spans)
        segmenter.speaker = owner
        try:
            for segment in segmenter.run(channel):
                if segment.person in (owner, None):
                    for prediction in own.final(segment):
                        yield segment.span, replace(prediction, person=f"channel-{number}")
                elif number == 1 and segment.person not in owners:
                    yield from ((segment.span, one) for one in own.final(segment))
        except MediaError as error:
            faults += faults_of(error)
    if faults:
        raise Damaged(faults)


def _owner(channel: Recording) -> str:
    turns: Counter[str] = Counter()
    try:
        for segment in Segmenter([]).run(channel):
            if segment.person and segment.has("speech"):
                turns[segment.person] += 1
                if 2 * turns[segment.person] - turns.total() >= _CONVINCING_LEAD:
                    break
    except MediaError:
        pass  # The pass that scores this channel meets the same damage, and reports it.
    return max(turns, key=lambda person: turns[person], default=OFFSCREEN)
