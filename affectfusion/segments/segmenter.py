"""The incremental engine that files, live input, training and evaluation all run."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from affectfusion.media.events import Event, Frame, Source, drained
from affectfusion.people.assignment import assign_identities
from affectfusion.people.names import OFFSCREEN
from affectfusion.people.tracklets import Person
from affectfusion.segments.attribution import Attributed, attribute, tracklets_and_turns
from affectfusion.segments.audio_buffer import AudioBuffer, Speech
from affectfusion.segments.candidates import candidates
from affectfusion.segments.changes import divided
from affectfusion.segments.cuts import next_cut
from affectfusion.segments.face_buffer import DEFAULT_FPS, FaceBuffer
from affectfusion.segments.records import Segment, Span
from affectfusion.segments.settings import EngineSettings
from affectfusion.segments.turns import TurnTaking
from affectfusion.voice.activity import TICK_S, to_ticks

# The candidates for the segments between two cuts.
Window = list[Segment]


@dataclass
class _Open:
    """The window that is growing within a span."""

    span: Span
    start_s: float


class Segmenter:
    """Takes events in order of time, and gives each window as soon as it is complete.

    `needs` names the tracks to compute. Each of `spans`, sorted by start, is segmented on its
    own; they may overlap. Only the open windows' data is kept. Several segmenters, each with its
    own sound, may share their `faces`. `speakers` is how many people are said to speak, and
    `speaker` names the one who says all of this sound.

    With `prominent`, the largest face gets all the speech and any others are ignored, as a
    corpus's label assumes. A window is then that person's segments, with nothing left to choose.
    """

    def __init__(
        self,
        needs: Collection[str],
        settings: EngineSettings | None = None,
        *,
        fps: float = DEFAULT_FPS,
        spans: Iterable[Span] = (Span(),),
        prominent: bool = False,
        speakers: int | None = None,
        speaker: str | None = None,
        faces: FaceBuffer | None = None,
        metadata: Mapping[str, str] | None = None,
    ) -> None:
        self.settings = settings = settings or EngineSettings()
        self.faces = faces or FaceBuffer(needs, fps, speakers, settings)
        self.faces.forget_before(0, self)
        self.end_s = 0.0
        self._prominent, self._speaker, self._metadata = prominent, speaker, metadata or {}
        self._spans = iter(spans)
        self._upcoming = next(self._spans, None)
        self._open: list[_Open] = []
        self._tick = 0
        self._audio = AudioBuffer(settings.vad)
        self._turn_taking = TurnTaking(self.faces, self._audio, settings)

    def windows(self, source: Source) -> Iterator[Window]:
        """All of a source's windows. One that is damaged gives what it has, then its error."""
        return self.faces.checked(drained(source, self.push, self.finish))

    def run(self, source: Source) -> Iterator[Segment]:
        """All of a source's segments, each as it was `believed` at the time."""
        return (segment for window in self.windows(source) for segment in self.believed(window))

    def with_hindsight(self, source: Source) -> list[tuple[str, Segment]]:
        """All of a short source's people's segments, each with its person's final name."""
        windows = list(self.windows(source))
        tracklets, turns = tracklets_and_turns(windows)
        identities = assign_identities(tracklets, turns, self.settings, duration_s=self.end_s)
        return [
            (part.person, _cut_down(part))
            for window in windows
            for part in attribute(
                window, identities.faces.get, identities.speakers.get, self.settings.attribution
            )
            if part.person
        ]

    def believed(self, window: Window) -> list[Segment]:
        """A window's segments, by what is known so far of who is who."""
        if self._prominent:
            return window
        parts = attribute(
            window,
            self.faces.identities.person_of,
            lambda turn: turn.speaker,
            self.settings.attribution,
        )
        return [replace(_cut_down(part), person=part.person) for part in parts]

    def push(self, event: Event) -> Iterator[Window]:
        """Take one event, and yield the windows that it completes."""
        if event.time_s > self.end_s + self.settings.segmentation.max_recording_gap_s:
            yield from self._skip_to(event.time_s)
        yield from self._advance(event.time_s)
        lasts_s = event.duration_s
        if not isinstance(event, Frame):
            self._audio.add(event)
        else:
            # The frame before a pause in the recording is said to last all through it.
            lasts_s = min(lasts_s, self.settings.segmentation.max_frame_s)
            if self._open or (self._upcoming and event.time_s > self._upcoming.start_s - 1):
                self.faces.add(event)
        self.end_s = max(self.end_s, round(event.time_s + lasts_s, 9))

    def peek(self) -> list[Window]:
        """The open windows, as far as they have come. Asking changes nothing."""
        return self._rest(final=False)

    def finish(self) -> Iterator[Window]:
        """Close what is open, at the end of the source."""
        self._audio.flush()
        self._audio.pad_to(to_ticks(self.end_s))
        yield from self._advance(self.end_s)
        self._open_spans(max(self.end_s - 1e-3, 0))
        yield from self._rest(final=True)
        self._open.clear()

    def _rest(self, *, final: bool) -> list[Window]:
        return [
            self._window(current, min(self.end_s, current.span.end_s), closing=True, final=final)
            for current in self._open
        ]

    def _skip_to(self, time_s: float) -> Iterator[Window]:
        """Where nothing was recorded there are no windows."""
        self._open_spans(self.end_s)
        spans = [one.span for one in self._open]
        yield from self.finish() if self.end_s else ()
        self._open.clear()
        self._tick = int(time_s / TICK_S)
        self._audio = self._turn_taking.audio = AudioBuffer(self.settings.vad, self._tick)
        self._open_spans(start_s := self._tick * TICK_S)
        spans += [one.span for one in self._open]
        self._open = [_Open(span, start_s) for span in spans if span.end_s > time_s]

    def _advance(self, time_s: float) -> Iterator[Window]:
        """Decide tick by tick, so that the cuts do not depend on how the source is chunked."""
        while (self._tick + 1) * TICK_S <= time_s:
            now_s = (self._tick + 1) * TICK_S
            if now_s < time_s - self.settings.segmentation.max_audio_wait_s:
                self._audio.pad_to(self._tick + 1)
            if self._audio.end_tick <= self._tick:
                return
            self._tick += 1
            self._open_spans(now_s - TICK_S)
            for current in list(self._open):
                yield from self._cut(current, now_s)
            keep_s = min((current.start_s for current in self._open), default=now_s) - 2 * TICK_S
            self._audio.forget_before(to_ticks(keep_s))
            self.faces.forget_before(keep_s, self)

    def _open_spans(self, until_s: float) -> None:
        while self._upcoming and self._upcoming.start_s <= until_s:
            self._open.append(_Open(self._upcoming, self._upcoming.start_s))
            self._upcoming = next(self._spans, None)

    def _cut(self, current: _Open, now_s: float) -> Iterator[Window]:
        if now_s >= current.span.end_s:
            yield self._window(current, current.span.end_s)
            self._open.remove(current)
            return
        first = to_ticks(current.start_s)
        speaking, loudness = self._audio.activity(first, self._tick)
        settings = self.settings.segmentation
        if (length := next_cut(speaking, loudness, settings)) is None:
            return
        end_s = (first + length) * TICK_S
        earliest_s = max(
            end_s - settings.shot_snap_s, current.start_s + settings.min_snapped_window_s
        )
        if not self._prominent and (shots_s := self.faces.cuts(earliest_s, now_s)):
            shot_s = min(shots_s, key=lambda time_s: abs(time_s - end_s))
            between = speaking[slice(*sorted((length, to_ticks(shot_s) - first)))]
            in_silence = between.sum() < to_ticks(settings.max_snapped_speech_s)
            if in_silence and shot_s < end_s + settings.shot_snap_s:
                end_s = shot_s
        yield self._window(current, end_s)
        current.start_s = end_s

    def _window(
        self, current: _Open, end_s: float, *, closing: bool = False, final: bool = True
    ) -> Window:
        start_s, span = current.start_s, current.span
        # The last frame of a source may have no duration, and a picture never has.
        until_s = math.inf if closing and end_s < span.end_s else end_s
        if final:
            self.faces.identities.settle(self.faces.tracklets(start_s, until_s))
        speech = self._audio.speech(
            to_ticks(start_s), self._audio.end_tick if until_s > end_s else to_ticks(end_s)
        )
        last = closing or end_s >= span.end_s
        whole = Segment(
            None,
            start_s,
            end_s,
            metadata=self._metadata,
            span=span,
            last=last,
            occlusion=self.settings.occlusion,
            lip_motion=self.settings.lip_motion,
        )
        if self._prominent:
            segment = self._of_the_prominent(whole, speech, until_s)
            return divided(segment, self.settings.expression_change)
        turns = []
        if speech and final:
            turns = self._turn_taking.turns(start_s, until_s, speech, self._speaker or span.speaker)
        elif speech:
            turns = [self._turn_taking.so_far(start_s, speech)]
        return candidates(whole, turns, self.faces, until_s, self.settings)

    def _of_the_prominent(self, whole: Segment, speech: Speech | None, until_s: float) -> Segment:
        if speech:
            whole = replace(
                whole,
                person=Person(OFFSCREEN),
                speech=speech.samples,
                speech_start_s=speech.start_s,
            )
        people = self.faces.grouped(whole.start_s, until_s, lambda tracklet: tracklet.person)
        sizes = {person: tracks["box"].values[:, 3].sum() for person, tracks in people.items()}
        if person := self.faces.identities.most_prominent(sizes):
            return replace(whole, person=person, tracks=people[person], prominent=True)
        return whole


def _cut_down(part: Attributed[Segment, Any]) -> Segment:
    last = part.candidate.last and part.end_s == part.candidate.end_s
    return replace(
        part.candidate, start_s=part.start_s, end_s=part.end_s, last=last, alternative=False
    )
