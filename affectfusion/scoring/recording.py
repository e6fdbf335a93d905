"""Scoring one recording."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

from affectfusion.core.errors import MediaError
from affectfusion.media.medium import Medium
from affectfusion.media.paths import sound_beside
from affectfusion.media.recording import Recording
from affectfusion.people.records import OFFSCREEN
from affectfusion.results.merging import per_person, per_span
from affectfusion.results.prediction import Prediction
from affectfusion.scoring.intervals import Intervals
from affectfusion.scoring.scorer import Scorer
from affectfusion.scoring.task import Task
from affectfusion.segments.grid import step_at
from affectfusion.segments.records import Span
from affectfusion.segments.segmenter import Segmenter

_CONVINCING_LEAD = 8


def score_recording(
    medium: Medium, task: Task, reached: Callable[[float], None] = lambda time_s: None
) -> list[Prediction]:
    """At least one row. What cannot be read ends in an `error` row, after what could."""
    file, path, options = medium.name, medium.path, task.options
    found: dict[Span, list[Prediction]] = defaultdict(list)
    given: list[Span] = []
    problem = None
    try:
        given = Intervals(options.segments).of(path) if options.segments else []
        spans = given or [Span()]
        source = Recording(
            medium,
            picture=options.only != "voice",
            sound=options.only != "face",
            sound_path=sound_beside(path, options.audio) if options.audio else None,
            end_s=max(span.end_s for span in spans),
        )

        def scorer() -> Scorer:
            return Scorer(task, file)

        split = options.channels == "split"
        for span, prediction in (_by_channel if split else _mixed)(source, scorer, spans):
            step = step_at(prediction.span[0], options.every) if options.every else span
            found[step].append(prediction)
            reached(prediction.span[1])
    except MediaError as error:
        problem = str(error)

    rows = sorted((one for own in found.values() for one in own), key=lambda one: one.span[0])
    end_s = max((one.span[1] for one in rows), default=None)
    if rows and options.per == "file":
        rows = per_person(rows)
    elif rows and options.per == "segment" and (options.every or given):
        rows = per_span(file, given or sorted(found), found, everyone=not given)
        if options.every:
            rows = [replace(one, end=min(one.span[1], end_s or 0.0)) for one in rows]
    elif not rows and not problem:
        rows = per_span(file, given, {}, everyone=False) or [Prediction(file)]
    return [*rows, Prediction(file, None, end_s, end_s, error=problem)] if problem else rows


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
    damage = None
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
            damage = error
    if damage:
        raise damage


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
