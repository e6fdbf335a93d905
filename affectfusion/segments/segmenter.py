"""The incremental engine that files, live input, training and evaluation all run."""

import math
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.errors import MediaError
from affectfusion.face.tracks import ALWAYS, FACE_TRACKS
from affectfusion.media.events import Event, Frame, Source, drained
from affectfusion.media.faults import Damaged, Fault, note
from affectfusion.people.records import OFFSCREEN, Track
from affectfusion.people.speakers import find_speaker
from affectfusion.people.tracker import CROWDED, Tracker
from affectfusion.segments.changes import divided
from affectfusion.segments.cuts import next_cut
from affectfusion.segments.records import Segment, Span
from affectfusion.segments.soundtrack import Soundtrack, Speech, tick_at
from affectfusion.voice.activity import TICK_S

DEFAULT_FPS = 10.0
# Sound that has not come this long after the picture is taken to be missing.
_SOUND_PATIENCE_S = 0.5
_FRAGMENT_S = 0.8
_LONGEST_GAP_S, _LONGEST_FRAME_S = 10.0, 3.0
_People = dict[str, dict[str, Track]]


@dataclass
class _Open:
    """The segment that is growing within a span."""

    span: Span
    start_s: float


class Segmenter:
    """Takes events in order of time, and gives each segment as soon as it is complete.

    `needs` names the tracks to compute. Each of `spans`, sorted by start, is segmented on its
    own; they may overlap. With `one_person`, the most prominent face has the voice and others
    are ignored, as a corpus's label assumes. Only the open segments' data is kept.
    """

    def __init__(
        self,
        needs: Collection[str],
        *,
        fps: float = DEFAULT_FPS,
        spans: Iterable[Span] = (Span(),),
        one_person: bool = False,
        metadata: Mapping[str, str] | None = None,
    ) -> None:
        self._tracks = sorted({*ALWAYS, *needs} - {"speech"})
        self._fps = fps
        self._one_person = one_person
        self._metadata = metadata or {}
        self._spans = iter(spans)
        self._upcoming = next(self._spans, None)
        self._open: list[_Open] = []
        self._tick = 0
        self._soundtrack = Soundtrack()
        self._tracker = Tracker()
        self._faces: deque[tuple[float, str, dict[str, Array | None]]] = deque()
        self._slot = -1
        self._last_speaker = ""
        self.end_s = 0.0
        self.faults: list[Fault] = []
        # Set this where one person is known to do all the speaking.
        self.speaker: str | None = None
        # The meshes in the newest analysed frame, in pixels, for display.
        self.in_view: dict[int, Array] = {}

    def run(self, source: Source) -> Iterator[Segment]:
        """All of a source's segments. One that is damaged gives what it has, then its error."""
        try:
            yield from drained(source, self.push, self.finish)
        except Damaged as error:
            raise Damaged([*error.faults, *self.faults]) from None
        if self.faults:
            raise Damaged(self.faults)

    def push(self, event: Event) -> Iterator[Segment]:
        """Take one event, and yield the segments that it completes."""
        if event.time_s > self.end_s + _LONGEST_GAP_S:
            yield from self._skip_to(event.time_s)
        yield from self._advance(event.time_s)
        # The frame before a pause in the recording is said to last all through it.
        lasts_s = _LONGEST_FRAME_S if isinstance(event, Frame) else math.inf
        if isinstance(event, Frame):
            self._see(event)
        else:
            self._soundtrack.add(event)
        self.end_s = max(self.end_s, event.time_s + min(event.duration_s, lasts_s))

    def peek(self) -> list[Segment]:
        """The open segments, as far as they have come."""
        return [
            segment
            for current in self._open
            for segment in self._segments(
                current, min(self.end_s, current.span.end_s), closing=True
            )
        ]

    def finish(self) -> Iterator[Segment]:
        """Close what is open, at the end of the source."""
        self._soundtrack.flush()
        self._soundtrack.pad_to(tick_at(self.end_s))
        yield from self._advance(self.end_s)
        self._open_spans(max(self.end_s - 1e-3, 0))
        yield from self.peek()
        self._open.clear()

    def _skip_to(self, time_s: float) -> Iterator[Segment]:
        """Where nothing was recorded there are no segments."""
        self._open_spans(self.end_s)
        spans = [one.span for one in self._open]
        yield from self.finish() if self.end_s else ()
        self._open.clear()
        self._tick = int(time_s / TICK_S)
        self._soundtrack, start_s = Soundtrack(self._tick), self._tick * TICK_S
        self._open_spans(start_s)
        spans += [one.span for one in self._open]
        self._open = [_Open(span, start_s) for span in spans if span.end_s > time_s]

    def _see(self, frame: Frame) -> None:
        slot = math.floor(frame.time_s * self._fps + 0.25)
        wanted = self._open or (self._upcoming and frame.time_s > self._upcoming.start_s - 1)
        if slot <= self._slot or not wanted:
            return
        self._slot = slot
        try:
            faces = self._tracker.update(frame.time_s, frame.rgb())
            problem = CROWDED if self._tracker.crowded else None
        except MediaError as error:
            faces, problem = {}, str(error)
        if problem:
            note(self.faults, Fault(problem, frame.time_s, frame.time_s + frame.duration_s))
        self.in_view = {person: face.points for person, face in faces.items()}
        for person, face in faces.items():
            values = {name: FACE_TRACKS[name](face) for name in self._tracks}
            self._faces.append((frame.time_s, str(person), values))

    def _advance(self, time_s: float) -> Iterator[Segment]:
        """Decide tick by tick, so that the cuts do not depend on how the source is chunked."""
        while (self._tick + 1) * TICK_S <= time_s:
            now_s = (self._tick + 1) * TICK_S
            if now_s < time_s - _SOUND_PATIENCE_S:
                self._soundtrack.pad_to(self._tick + 1)
            if self._soundtrack.end_tick <= self._tick:
                return
            self._tick += 1
            self._open_spans(now_s - TICK_S)
            for current in list(self._open):
                yield from self._cut(current, now_s)
            keep_s = min((current.start_s for current in self._open), default=now_s) - 2 * TICK_S
            self._soundtrack.forget_before(tick_at(keep_s))
            while self._faces and self._faces[0][0] < keep_s:
                self._faces.popleft()

    def _open_spans(self, until_s: float) -> None:
        while self._upcoming and self._upcoming.start_s <= until_s:
            self._open.append(_Open(self._upcoming, self._upcoming.start_s))
            self._upcoming = next(self._spans, None)

    def _cut(self, current: _Open, now_s: float) -> Iterator[Segment]:
        if now_s >= current.span.end_s:
            yield from self._segments(current, current.span.end_s)
            self._open.remove(current)
            return
        first = tick_at(current.start_s)
        length = next_cut(*self._soundtrack.activity(first, self._tick))
        if length is not None:
            yield from self._segments(current, (first + length) * TICK_S)
            current.start_s = (first + length) * TICK_S

    def _segments(self, current: _Open, end_s: float, *, closing: bool = False) -> list[Segment]:
        # The last frame of a source may have no duration, and a picture never has.
        last = closing and end_s < current.span.end_s
        people = self._people(current.start_s, math.inf if last else end_s)
        prominent = max(people, key=lambda one: people[one]["box"].values[:, 3].sum(), default="")
        if self._one_person and people:
            people = {prominent: people[prominent]}
        ticks = tick_at(current.start_s), self._soundtrack.end_tick if last else tick_at(end_s)
        speech = self._soundtrack.speech(*ticks)
        speaker = None if speech is None else self._speaker(current.span, people, ticks, speech)
        if not closing:
            self._last_speaker = speaker or ""
        present: list[str | None] = [*sorted(people, key=int)]
        if speaker not in present and (speaker or not present):
            present.append(speaker)
        whole = [
            Segment(
                person,
                current.start_s,
                end_s,
                people.get(person or "", {}),
                speech.samples if speech and person == speaker else None,
                self._metadata,
                current.span,
                prominent=person == prominent,
                last=closing or end_s >= current.span.end_s,
                company=tuple(other for other in people if other != person),
                speech_start_s=speech.start_s if speech else 0.0,
            )
            for person in present
        ]
        return sorted((part for one in whole for part in divided(one)), key=lambda s: s.start_s)

    def _speaker(self, span: Span, people: _People, ticks: tuple[int, int], speech: Speech) -> str:
        if self.speaker:
            return self.speaker
        named = span.speaker or ""
        if self._one_person:
            return next(iter(people), OFFSCREEN)
        # Anything else, such as a participant's code 02, is only a name.
        if named == OFFSCREEN or named in map(str, range(1, self._tracker.count + 1)):
            return named
        speaking = speech.spoken
        found = find_speaker(people, ticks[0] * TICK_S, speaking, self._soundtrack.samples(*ticks))
        # The end of a word that a cut left over has no movement of the lips to show for it.
        left_over = speaking[0] and speaking.sum() * TICK_S < _FRAGMENT_S
        if found == OFFSCREEN and left_over and self._last_speaker in people:
            return self._last_speaker
        return named if named and found == OFFSCREEN else found

    def _people(self, start_s: float, end_s: float) -> _People:
        seen: dict[str, dict[str, list[tuple[float, Array]]]] = defaultdict(
            lambda: defaultdict(list)
        )
        for time_s, person, values in self._faces:
            for name, value in values.items():
                if start_s <= time_s < end_s and value is not None:
                    seen[person][name].append((time_s, value))
        return {
            person: {
                name: Track(*map(np.array, zip(*steps, strict=True)))
                for name, steps in tracks.items()
            }
            for person, tracks in seen.items()
        }
