"""The incremental engine that files, live input, training and evaluation all run."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

from affectfusion.media.events import Event, Frame, Source, drained
from affectfusion.people.cast import Cast
from affectfusion.people.person import OFFSCREEN, Person
from affectfusion.segments.changes import divided
from affectfusion.segments.cuts import next_cut
from affectfusion.segments.faces import DEFAULT_FPS, Faces, Presence
from affectfusion.segments.records import Segment, Span
from affectfusion.segments.soundtrack import Soundtrack, tick_at
from affectfusion.segments.speaking import Speaking, Turn
from affectfusion.voice.activity import TICK_S

# Sound that has not come this long after the picture is taken to be missing.
_SOUND_PATIENCE_S = 0.5
_LONGEST_GAP_S, _LONGEST_FRAME_S = 10.0, 3.0
# A cut in a silence moves this far to meet one in the picture.
_SNAP_S = 1.0
_SLIVER_S, _BLANK_S = 0.4, 1.0


@dataclass
class _Open:
    """The segment that is growing within a span."""

    span: Span
    start_s: float


class Segmenter:
    """Takes events in order of time, and gives each segment as soon as it is complete.

    `needs` names the tracks to compute. Each of `spans`, sorted by start, is segmented on its
    own; they may overlap. Only the open segments' data is kept. Several segmenters, each with its
    own sound, may share their `faces`.

    `voice` says who gets the speech: its "speaker"; the most "prominent" face, with all others
    ignored, as a corpus's label assumes; or "everyone", for the caller to choose among.
    `speakers` is how many people are said to speak.
    """

    def __init__(
        self,
        needs: Collection[str],
        *,
        fps: float = DEFAULT_FPS,
        spans: Iterable[Span] = (Span(),),
        voice: Literal["speaker", "prominent", "everyone"] = "speaker",
        speakers: int | None = None,
        faces: Faces | None = None,
        metadata: Mapping[str, str] | None = None,
    ) -> None:
        self.faces = faces or Faces(needs, fps, Cast(speakers))
        self.faces.forget_before(0, self)
        self.end_s = 0.0
        self._voice, self._metadata = voice, metadata or {}
        self._spans = iter(spans)
        self._upcoming = next(self._spans, None)
        self._open: list[_Open] = []
        self._tick = 0
        self._soundtrack = Soundtrack()
        self._speaking = Speaking(self.faces, self._soundtrack)

    def run(self, source: Source) -> Iterator[Segment]:
        """All of a source's segments. One that is damaged gives what it has, then its error."""
        return self.faces.checked(drained(source, self.push, self.finish))

    def push(self, event: Event) -> Iterator[Segment]:
        """Take one event, and yield the segments that it completes."""
        if event.time_s > self.end_s + _LONGEST_GAP_S:
            yield from self._skip_to(event.time_s)
        yield from self._advance(event.time_s)
        lasts_s = event.duration_s
        if not isinstance(event, Frame):
            self._soundtrack.add(event)
        else:
            # The frame before a pause in the recording is said to last all through it.
            lasts_s = min(lasts_s, _LONGEST_FRAME_S)
            if self._open or (self._upcoming and event.time_s > self._upcoming.start_s - 1):
                self.faces.add(event)
        self.end_s = max(self.end_s, round(event.time_s + lasts_s, 9))

    def peek(self) -> list[Segment]:
        """The open segments, as far as they have come. Asking changes nothing."""
        return self._rest(final=False)

    def finish(self) -> Iterator[Segment]:
        """Close what is open, at the end of the source."""
        self._soundtrack.flush()
        self._soundtrack.pad_to(tick_at(self.end_s))
        yield from self._advance(self.end_s)
        self._open_spans(max(self.end_s - 1e-3, 0))
        yield from self._rest(final=True)
        self._open.clear()

    def _rest(self, *, final: bool) -> list[Segment]:
        found = []
        for one in self._open:
            end_s = min(self.end_s, one.span.end_s)
            found += self._segments(one, end_s, closing=True, final=final)
        return found

    def _skip_to(self, time_s: float) -> Iterator[Segment]:
        """Where nothing was recorded there are no segments."""
        self._open_spans(self.end_s)
        spans = [one.span for one in self._open]
        yield from self.finish() if self.end_s else ()
        self._open.clear()
        self._tick = int(time_s / TICK_S)
        self._soundtrack = self._speaking.soundtrack = Soundtrack(self._tick)
        self._open_spans(start_s := self._tick * TICK_S)
        spans += [one.span for one in self._open]
        self._open = [_Open(span, start_s) for span in spans if span.end_s > time_s]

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
            self.faces.forget_before(keep_s, self)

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
        speaking, loudness = self._soundtrack.activity(first, self._tick)
        if (length := next_cut(speaking, loudness)) is None:
            return
        end_s = (first + length) * TICK_S
        shots_s = self._shots(max(end_s - _SNAP_S, current.start_s + _SLIVER_S), now_s)
        for shot_s in sorted(shots_s, key=lambda shot_s: abs(shot_s - end_s))[:1]:
            between = speaking[slice(*sorted((length, tick_at(shot_s) - first)))]
            end_s = shot_s if shot_s < end_s + _SNAP_S and between.sum() < 6 else end_s
        yield from self._segments(current, end_s)
        current.start_s = end_s

    def _shots(self, start_s: float, end_s: float) -> list[float]:
        return [] if self._voice == "prominent" else self.faces.cuts(start_s, end_s)

    def _segments(
        self, current: _Open, end_s: float, *, closing: bool = False, final: bool = True
    ) -> list[Segment]:
        # The last frame of a source may have no duration, and a picture never has.
        until_s = math.inf if closing and end_s < current.span.end_s else end_s
        everyone = self.faces.between(current.start_s, until_s)
        if final:
            self.faces.cast.settle([own for one in everyone.values() for own in one.appearances])
        stop = self._soundtrack.end_tick if until_s > end_s else tick_at(end_s)
        whole = Turn(
            current.start_s, end_s, self._soundtrack.speech(tick_at(current.start_s), stop)
        )
        shots_s = self._shots(current.start_s, end_s)
        # A moment without faces at either end, such as a black one, is no shot.
        if shots_s and self._is_blank(current.start_s, shots_s[0]):
            del shots_s[0]
        if shots_s and self._is_blank(shots_s[-1], end_s):
            del shots_s[-1]
        turns = [whole]
        if whole.speech and self._voice == "speaker" and not current.span.speaker:
            turns = (
                self._speaking.turns(whole, until_s, shots_s)
                if final
                else [self._speaking.so_far(whole, until_s)]
            )
        elif whole.speech and self._voice != "prominent":
            turns = [self._speaking.one_turn(whole, until_s, current.span.speaker)]
        found: list[Segment] = []
        for turn in turns:
            inner_s = [shot_s for shot_s in shots_s if turn.start_s < shot_s < turn.end_s]
            for start_s, stop_s in pairwise([turn.start_s, *inner_s, turn.end_s]):
                ending = stop_s == end_s
                people = everyone
                if len(turns) > 1 or inner_s:
                    people = self.faces.between(start_s, until_s if ending else stop_s)
                last = ending and (closing or end_s >= current.span.end_s)
                empty = Segment(None, start_s, stop_s, {}, None, self._metadata, current.span)
                found += self._in_shot(replace(empty, last=last), people, turn, bool(inner_s))
        return sorted((part for one in found for part in divided(one)), key=lambda s: s.start_s)

    def _is_blank(self, start_s: float, end_s: float) -> bool:
        return end_s - start_s < _BLANK_S and not self.faces.between(start_s, end_s)

    def _in_shot(
        self, empty: Segment, people: dict[Person, Presence], turn: Turn, shared: bool
    ) -> Iterator[Segment]:
        """A segment for each face, and for a speaker who has none. With other shots, a turn's
        speech is `shared`, and read whole."""
        cast = self.faces.cast
        pictures = set(filter(cast.is_picture, people))
        sizes = {person: one.tracks["box"].values[:, 3].sum() for person, one in people.items()}
        prominent = max(people, key=lambda one: (one not in pictures, sizes[one]), default=None)
        said = replace(empty, spoken=turn.spoken, overlapped=turn.overlapped)
        speech = turn.speech if not shared or said.spoken_s >= _SLIVER_S / 2 else None
        if speech:
            said = replace(said, speech=speech.samples, speech_start_s=speech.start_s)
        speaker = turn.speaker if speech else None
        if self._voice == "prominent":
            people = {prominent: people[prominent]} if prominent else {}
            speaker = (prominent or cast.named(OFFSCREEN)) if speech else None
        for person, (appearances, tracks) in people.items():
            yield replace(
                said if speech and (person is speaker or self._voice == "everyone") else empty,
                person=person,
                trace=appearances[0].trace,
                tracks=tracks,
                prominent=person is prominent,
                company=tuple(other for other in people if other is not person),
                picture=person in pictures,
                lips=person is speaker,
            )
        company = tuple(person for person in people if person not in pictures)
        if self._voice == "everyone":
            yield replace(said if speech else empty, person=cast.named(OFFSCREEN), company=company)
        elif speaker and speaker not in people:
            yield replace(said, person=speaker, trace=turn.trace, company=company)
        elif not people:
            yield empty
