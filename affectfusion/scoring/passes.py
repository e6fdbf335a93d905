"""One pass over a recording: its predictions as they come, and their people with hindsight."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from affectfusion.media.events import Event, Frame, Source, drained
from affectfusion.people.person import OFFSCREEN, Trace
from affectfusion.results.prediction import Prediction
from affectfusion.results.schema import GROUPS
from affectfusion.scoring.scorer import Scorer
from affectfusion.scoring.task import Task
from affectfusion.segments.records import Segment, Span

_OF_THE_VOICE = {*GROUPS["prosody"], "speech_level_db", "speech_s", "overlap_s"}


class Found(NamedTuple):
    """A prediction, and what is kept of its segment. `channel` counts from 1; 0 is all sound."""

    prediction: Prediction
    span: Span
    trace: Trace | None
    channel: int = 0
    lips_s: float = 0.0


class Mixed:
    """All the sound as one."""

    def __init__(self, task: Task, file: str, spans: list[Span]) -> None:
        self._scorer = Scorer(task, file)
        self._segmenter = self._scorer.segmenter(spans)
        self.faces = self._segmenter.faces

    def read(self, source: Source) -> Iterator[Found]:
        for segment in self._segmenter.run(source):
            yield from _found(self._scorer, segment)

    def named(self, found: list[Found]) -> list[Found]:
        return _renamed(found, self.faces.cast.final_names())


class ByChannel:
    """Each channel is a person, with the face that mostly moves to it. Other faces keep their
    numbers. Which face that is shows only in the end, so until then each is read with each channel.
    """

    def __init__(self, task: Task, file: str, spans: list[Span], count: int) -> None:
        self._scorers = [Scorer(task, file) for _ in range(count + 1)]
        unheard = self._scorers[0].segmenter(spans)
        self.faces = unheard.faces
        heard = (one.segmenter(spans, everyone=self.faces) for one in self._scorers[1:])
        self._segmenters = [unheard, *heard]

    def read(self, source: Source) -> Iterator[Found]:
        return self.faces.checked(drained(source, self._push, self._finish))

    def named(self, found: list[Found]) -> list[Found]:
        faceless = [one for one in found if one.channel and not one.trace]
        faces = _renamed([one for one in found if one.trace], self.faces.cast.final_names())
        votes: Counter[tuple[int, str | None]] = Counter()
        for one in faces:
            votes[one.channel, one.prediction.person] += round(1000 * one.lips_s)
        owners: dict[int, str | None] = {}
        for (channel, face), _ in (+votes).most_common():
            if face and channel not in owners and face not in owners.values():
                owners[channel] = face
        own = [one for one in faces if one.prediction.person == owners.get(one.channel, "")]
        others = [one for one in faces if not one.channel and one.prediction.person]
        kept = [one for one in others if one.prediction.person not in owners.values()]
        return kept + [
            one._replace(prediction=replace(one.prediction, person=f"channel-{one.channel}"))
            for one in [*own, *_uncovered(faceless, own)]
        ]

    def _push(self, event: Event) -> Iterator[Found]:
        for channel, segmenter in enumerate(self._segmenters):
            if isinstance(event, Frame) or event.channel == channel:
                for segment in segmenter.push(event):
                    yield from _found(self._scorers[channel], segment, channel)

    def _finish(self) -> Iterator[Found]:
        for channel, segmenter in enumerate(self._segmenters):
            for segment in segmenter.finish():
                yield from _found(self._scorers[channel], segment, channel)


def _found(scorer: Scorer, segment: Segment, channel: int = 0) -> Iterator[Found]:
    trace = segment.trace if segment.has("box") or not channel else None
    for index, prediction in enumerate(scorer.final(segment)):
        lips_s = segment.spoken_s if segment.lips and channel and not index else 0.0
        yield Found(prediction, segment.span, trace, channel, lips_s)


def _renamed(found: list[Found], names: Mapping[Trace, str | None]) -> list[Found]:
    """A picture's rows go, but for an empty one where nothing else covers that time."""
    people, pictures = [], []
    for one in found:
        row = one.prediction
        if name := names[one.trace.whole] if one.trace else row.person:
            people.append(one._replace(prediction=replace(row, person=name)))
        elif row.voice:  # It was given the benefit of the doubt.
            people.append(one._replace(prediction=_faceless(row)))
        else:
            pictures.append(one._replace(prediction=Prediction(row.file, None, row.start, row.end)))
    return people + list(
        {(one.span, one.prediction.span): one for one in _uncovered(pictures, people)}.values()
    )


def _faceless(row: Prediction) -> Prediction:
    details = {name: value for name, value in row.details.items() if name in _OF_THE_VOICE}
    return replace(row.voice_alone(), person=OFFSCREEN, details=details, experts={}, embeddings={})


def _uncovered(spare: list[Found], taken: list[Found]) -> Iterator[Found]:
    """The spare rows whose middle no taken row of their span and channel covers."""
    covered = defaultdict(list)
    for one in taken:
        start_s, end_s = one.prediction.span
        for second in range(int(start_s), int(end_s) + 1):
            covered[one.span, one.channel, second].append((start_s, end_s))
    for one in spare:
        middle_s = sum(one.prediction.span) / 2
        if not any(a <= middle_s <= b for a, b in covered[one.span, one.channel, int(middle_s)]):
            yield one
