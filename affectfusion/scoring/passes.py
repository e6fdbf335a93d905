"""One pass over a recording: its predictions as they come, and their people with hindsight."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from affectfusion.media.events import Event, Frame, Source, drained
from affectfusion.people.person import OFFSCREEN, Trace
from affectfusion.results.prediction import Prediction
from affectfusion.results.schema import GROUPS
from affectfusion.scoring.packed import Packed
from affectfusion.scoring.scorer import Scorer
from affectfusion.scoring.task import Task
from affectfusion.segments.records import Segment, Span

_OF_THE_VOICE = {*GROUPS["prosody"], "speech_level_db", "speech_s", "overlap_s"}


class Found(NamedTuple):
    """Where a row is kept, and what is needed to decide whose it is. `channel` counts from 1; 0 is
    all sound. `cut_down` leaves out what hindsight does not believe."""

    kept: Packed
    place: int
    person: str | None
    start_s: float
    end_s: float
    span: Span
    trace: Trace | None
    channel: int
    lips_s: float
    cut_down: Callable[[Prediction], Prediction] | None = None

    def row(self) -> Prediction:
        row = replace(self.kept[self.place], person=self.person)
        return self.cut_down(row) if self.cut_down else row


class Mixed:
    """All the sound as one."""

    def __init__(self, task: Task, file: str, spans: list[Span]) -> None:
        self._scorer = Scorer(task, file)
        self._segmenter = self._scorer.segmenter(spans)
        self.faces = self._segmenter.faces

    def read(self, source: Source) -> Iterator[Found]:
        kept = Packed()
        for segment in self._segmenter.run(source):
            yield from _found(kept, self._scorer, segment)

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
        self._kept = Packed()

    def read(self, source: Source) -> Iterator[Found]:
        return self.faces.checked(drained(source, self._push, self._finish))

    def named(self, found: list[Found]) -> list[Found]:
        faceless = [one for one in found if one.channel and not one.trace]
        faces = _renamed([one for one in found if one.trace], self.faces.cast.final_names())
        votes: Counter[tuple[int, str | None]] = Counter()
        for one in faces:
            votes[one.channel, one.person] += round(1000 * one.lips_s)
        owners: dict[int, str | None] = {}
        for (channel, face), _ in (+votes).most_common():
            if face and channel not in owners and face not in owners.values():
                owners[channel] = face
        own = [one for one in faces if one.person == owners.get(one.channel, "")]
        others = [one for one in faces if not one.channel and one.person]
        kept = [one for one in others if one.person not in owners.values()]
        heard = [*own, *_uncovered(faceless, own)]
        return kept + [one._replace(person=f"channel-{one.channel}") for one in heard]

    def _push(self, event: Event) -> Iterator[Found]:
        for channel, segmenter in enumerate(self._segmenters):
            if isinstance(event, Frame) or event.channel == channel:
                for segment in segmenter.push(event):
                    yield from _found(self._kept, self._scorers[channel], segment, channel)

    def _finish(self) -> Iterator[Found]:
        for channel, segmenter in enumerate(self._segmenters):
            for segment in segmenter.finish():
                yield from _found(self._kept, self._scorers[channel], segment, channel)


def _found(kept: Packed, scorer: Scorer, segment: Segment, channel: int = 0) -> Iterator[Found]:
    trace = segment.trace if segment.has("box") or not channel else None
    for index, row in enumerate(scorer.final(segment)):
        lips_s = segment.spoken_s if segment.lips and channel and not index else 0.0
        kept.append(row)
        yield Found(
            kept, len(kept) - 1, row.person, *row.span, segment.span, trace, channel, lips_s
        )


def _renamed(found: list[Found], names: Mapping[Trace, str | None]) -> list[Found]:
    """A picture's rows go, but for an empty one where nothing else covers that time."""
    people, pictures = [], []
    for one in found:
        if name := names[one.trace.whole] if one.trace else one.person:
            people.append(one if name == one.person else one._replace(person=name))
        elif one.row().voice:  # It was given the benefit of the doubt.
            people.append(one._replace(person=OFFSCREEN, cut_down=_faceless))
        else:
            pictures.append(one._replace(person=None, cut_down=_empty))
    gaps = {(one.span, one.start_s, one.end_s): one for one in _uncovered(pictures, people)}
    return [*people, *gaps.values()]


def _faceless(row: Prediction) -> Prediction:
    details = {name: value for name, value in row.details.items() if name in _OF_THE_VOICE}
    return replace(row.voice_alone(), details=details, experts={}, embeddings={})


def _empty(row: Prediction) -> Prediction:
    return Prediction(row.file, row.person, row.start, row.end)


def _uncovered(spare: list[Found], taken: list[Found]) -> Iterator[Found]:
    """The spare rows whose middle no taken row of their span and channel covers."""
    covered = defaultdict(list)
    for one in taken:
        for second in range(int(one.start_s), int(one.end_s) + 1):
            covered[one.span, one.channel, second].append(one)
    for one in spare:
        middle_s = (one.start_s + one.end_s) / 2
        near = covered[one.span, one.channel, int(middle_s)]
        if not any(other.start_s <= middle_s <= other.end_s for other in near):
            yield one
