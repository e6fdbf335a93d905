"""The incremental engine that files, live input, training and evaluation all run.

`Segmenter.push` buffers frames and audio, and decides where each window ends.
`Segmenter._process_window` then runs the stages that turn a window into candidates.
"""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from affectfusion.core.arrays import Array
from affectfusion.media.events import Frame, MediaEvent, Source, drain_source
from affectfusion.people.assignment import assign_identities
from affectfusion.people.lip_sync import box_heights_px
from affectfusion.people.names import OFFSCREEN
from affectfusion.people.tracklets import Person
from affectfusion.segments.attribution import (
    Attribution,
    attribute_candidates,
    collect_tracklets_and_turns,
)
from affectfusion.segments.audio_buffer import AudioBuffer, Speech
from affectfusion.segments.candidate import Candidate, WindowCandidates
from affectfusion.segments.candidate_generation import generate_candidates
from affectfusion.segments.expression_changes import split_at_expression_changes
from affectfusion.segments.face_buffer import DEFAULT_FPS, FaceBuffer
from affectfusion.segments.intervals import TimeRegion
from affectfusion.segments.segment import Segment
from affectfusion.segments.settings import EngineSettings
from affectfusion.segments.turns import TurnDetector, WindowTurn
from affectfusion.segments.window_boundaries import find_window_length
from affectfusion.voice.vad import TICK_S, to_ticks

# Frames are analysed from this many seconds before a region, so that its faces are already tracked.
_TRACKING_LEAD_S = 1
# The buffers keep this many seconds before the earliest open window, since times round to ticks.
_BUFFER_MARGIN_S = 2 * TICK_S
# A region that starts within this many seconds of the source's end gets no window.
_END_TOLERANCE_S = 1e-3


@dataclass
class _OpenWindow:
    """The window of a region whose end has not been decided yet."""

    region: TimeRegion
    start_s: float


class Segmenter:
    """Cuts a source into windows, and yields each one's candidates as soon as it is complete.

    Only the open windows' data is buffered, so memory does not grow with the source's length.

    Parameters
    ----------
    needs
        The names of the feature series to compute.
    settings
        The engine's settings, where they are not the defaults.
    fps
        How many frames to analyse per second.
    regions
        The parts of the source to segment, each on its own, sorted by start. They may overlap.
    prominent
        Whether to give all the speech to the most prominent face (the one whose height, summed over
        its frames, is greatest) and ignore the others, as a corpus with one label per clip needs. A
        window then has only that person's candidates, and all of them are selected.
    speaker_count
        How many people speak, if the user gave that number. It limits online diarization.
    speaker
        The name of the one person who speaks in all of the audio, if the user gave one.
    faces
        The face buffer of another segmenter that gets the same frames but other audio. Sharing it
        means that each frame is analysed once. `needs` and `fps` are then ignored.
    metadata
        Becomes each segment's `metadata`.

    Attributes
    ----------
    end_s
        The time up to which the source has been read.
    """

    def __init__(
        self,
        needs: Collection[str],
        settings: EngineSettings | None = None,
        *,
        fps: float = DEFAULT_FPS,
        regions: Iterable[TimeRegion] = (TimeRegion(),),
        prominent: bool = False,
        speaker_count: int | None = None,
        speaker: str | None = None,
        faces: FaceBuffer | None = None,
        metadata: Mapping[str, str] | None = None,
    ) -> None:
        self.settings = settings = settings or EngineSettings()
        self.faces = faces or FaceBuffer(needs, fps, speaker_count, settings)
        # This registers the segmenter as a reader that still needs every frame.
        self.faces.discard_before(0, self)
        self.end_s = 0.0
        self._prominent_only = prominent
        self._speaker_count = speaker_count
        self._speaker_name = speaker
        self._metadata = metadata or {}
        self._regions = iter(regions)
        self._next_region = next(self._regions, None)
        self._open_windows: list[_OpenWindow] = []
        # The number of ticks (VAD frames) for which the ends of windows have been looked for.
        self._tick = 0
        self._audio = AudioBuffer(settings.vad)
        self._turn_detector = TurnDetector(self.faces, self._audio, settings)

    def windows(self, source: Source) -> Iterator[WindowCandidates]:
        """Read a whole source, and yield each window's candidates.

        Raises
        ------
        DamagedMediaError
            After the last window, if parts of the source could not be read.
        """
        return self.faces.raise_faults_after(drain_source(source, self.push, self.finish))

    def run(self, source: Source) -> Iterator[Segment]:
        """Yield just the segments of `run_online`, for callers that do not ask whose they are."""
        return (candidate.segment for candidate in self.run_online(source))

    def run_online(self, source: Source) -> Iterator[Candidate]:
        """Read a whole source, and yield the candidates that `select_online` selects."""
        for window in self.windows(source):
            yield from self.select_online(window)

    def run_offline(self, source: Source) -> list[tuple[str, Candidate]]:
        """Read a whole source, assign identities, and then select among all the candidates.

        Every window is kept in memory, so this suits only short sources.

        Returns
        -------
        list of (str, Candidate)
            Each selected candidate in which someone is seen or heard, after that person's final
            name.
        """
        windows = list(self.windows(source))
        tracklets, turns = collect_tracklets_and_turns(windows)
        identities = assign_identities(
            tracklets,
            turns,
            self.settings,
            duration_s=self.end_s,
            speaker_count=self._speaker_count,
        )
        selected = []
        for window in windows:
            attributions = attribute_candidates(
                window, identities.faces.get, identities.speakers.get, self.settings.attribution
            )
            selected += [(part.person, _as_selected(part)) for part in attributions if part.person]
        return selected

    def select_online(self, window: WindowCandidates) -> list[Candidate]:
        """Select among a window's candidates, by the identities that are known so far."""
        if self._prominent_only:
            return window
        attributions = attribute_candidates(
            window,
            self.faces.identities.person_of,
            lambda turn: turn.speaker,
            self.settings.attribution,
        )
        return [replace(_as_selected(part), person=part.person) for part in attributions]

    def push(self, event: MediaEvent) -> Iterator[WindowCandidates]:
        """Take the next frame or chunk of audio, and yield the windows that are then complete.

        This is a generator: the event is taken only if the caller iterates to the end.
        """
        settings = self.settings.segmentation
        if event.time_s > self.end_s + settings.max_recording_gap_s:
            yield from self._skip_gap(event.time_s)
        yield from self._advance_to(event.time_s)
        if isinstance(event, Frame):
            # The duration of the last frame before a gap in the recording includes that gap.
            duration_s = min(event.duration_s, settings.max_frame_s)
            if self._needs_frame_at(event.time_s):
                self.faces.add(event)
        else:
            duration_s = event.duration_s
            self._audio.add(event)
        self.end_s = max(self.end_s, round(event.time_s + duration_s, 9))

    def peek(self) -> list[WindowCandidates]:
        """Return provisional candidates for the open windows, without changing any later result."""
        return self._process_open_windows(final=False)

    def finish(self) -> Iterator[WindowCandidates]:
        """Yield the remaining windows, at the end of the source."""
        self._audio.flush()
        self._audio.pad_to(to_ticks(self.end_s))
        yield from self._advance_to(self.end_s)
        self._open_regions(max(self.end_s - _END_TOLERANCE_S, 0))
        yield from self._process_open_windows(final=True)
        self._open_windows.clear()

    def _process_window(
        self, window: _OpenWindow, end_s: float, *, at_source_end: bool = False, final: bool = True
    ) -> WindowCandidates:
        """Run the stages that turn a window's buffered frames and audio into candidates.

        `at_source_end` means that the window is cut short because no more input has been read. If
        `final` is false, the result is provisional, and the online identities are not updated.
        """
        # The last frame of a source may have a duration of 0, as a still image always has. Such a
        # frame lies exactly at `end_s`, so the window takes everything that is buffered.
        until_s = math.inf if at_source_end and end_s < window.region.end_s else end_s

        # 1. Face identities: freeze the online person of each tracklet in the window.
        if final:
            self.faces.identities.finalise_tracklets(self.faces.tracklets(window.start_s, until_s))

        # 2. Voice activity detection: which ticks are speech.
        stop_tick = self._audio.end_tick if until_s > end_s else to_ticks(end_s)
        speech = self._audio.detect_speech(to_ticks(window.start_s), stop_tick)

        empty_window = self._empty_candidate(window, end_s, at_source_end=at_source_end)
        if self._prominent_only:
            return self._prominent_candidates(empty_window, speech, until_s)

        # 3. Diarization and active speaker detection: the speaker turns, and who said each.
        turns = self._detect_turns(window, speech, until_s, final=final)

        # 4. Candidates: each face with and without each turn's speech, and the speech alone.
        return generate_candidates(empty_window, turns, self.faces, until_s, self.settings)

    def _empty_candidate(
        self, window: _OpenWindow, end_s: float, *, at_source_end: bool
    ) -> Candidate:
        """Make the candidate that covers a whole window, with no face and no speech."""
        segment = Segment(
            window.start_s,
            end_s,
            metadata=self._metadata,
            occlusion=self.settings.occlusion,
            lip_motion=self.settings.lip_motion,
        )
        is_last = at_source_end or end_s >= window.region.end_s
        return Candidate(segment, region=window.region, is_last=is_last)

    def _detect_turns(
        self, window: _OpenWindow, speech: Speech | None, until_s: float, *, final: bool
    ) -> list[WindowTurn]:
        if not speech:
            return []
        if not final:
            return [self._turn_detector.provisional_turn(window.start_s, speech)]
        speaker_name = self._speaker_name or window.region.speaker
        return self._turn_detector.detect_turns(window.start_s, until_s, speech, speaker_name)

    def _prominent_candidates(
        self, empty_window: Candidate, speech: Speech | None, until_s: float
    ) -> WindowCandidates:
        """Give all of a window's speech to its most prominent face, without diarization."""
        segment, person = empty_window.segment, None
        if speech:
            segment = replace(segment, speech=speech.samples, speech_start_s=speech.start_s)
            person = Person(OFFSCREEN)
        series_by_person = self.faces.series_by_person(segment.start_s, until_s)
        summed_heights = {
            person_in_view: box_heights_px(series["box"]).sum()
            for person_in_view, series in series_by_person.items()
        }
        prominent_person = self.faces.identities.most_prominent(summed_heights)
        if prominent_person:
            segment = replace(segment, tracks=series_by_person[prominent_person])
            person = prominent_person
        candidate = replace(
            empty_window, segment=segment, person=person, is_prominent=bool(prominent_person)
        )
        return split_at_expression_changes(candidate, self.settings.expression_change)

    def _process_open_windows(self, *, final: bool) -> list[WindowCandidates]:
        """Process each open window as far as the source has been read."""
        return [
            self._process_window(
                window, min(self.end_s, window.region.end_s), at_source_end=True, final=final
            )
            for window in self._open_windows
        ]

    def _advance_to(self, time_s: float) -> Iterator[WindowCandidates]:
        """Advance `_tick` towards `time_s`, and yield the windows that end on the way.

        It moves one tick at a time, so that the windows do not depend on how the source is chunked.
        It stops where the buffered audio ends, but audio that is more than `max_audio_wait_s`
        behind `time_s` is taken to be silence.
        """
        while (self._tick + 1) * TICK_S <= time_s:
            now_s = (self._tick + 1) * TICK_S
            if now_s < time_s - self.settings.segmentation.max_audio_wait_s:
                self._audio.pad_to(self._tick + 1)
            if self._audio.end_tick <= self._tick:
                return
            self._tick += 1
            self._open_regions(now_s - TICK_S)
            for window in list(self._open_windows):
                yield from self._close_if_complete(window, now_s)
            earliest_s = min((window.start_s for window in self._open_windows), default=now_s)
            self._audio.discard_before(to_ticks(earliest_s - _BUFFER_MARGIN_S))
            self.faces.discard_before(earliest_s - _BUFFER_MARGIN_S, self)

    def _close_if_complete(self, window: _OpenWindow, now_s: float) -> Iterator[WindowCandidates]:
        """Yield a window's candidates if its end is known now, and start its region's next one."""
        if now_s >= window.region.end_s:
            yield self._process_window(window, window.region.end_s)
            self._open_windows.remove(window)
            return
        first_tick = to_ticks(window.start_s)
        maybe_speech, loudness = self._audio.activity(first_tick, self._tick)
        length = find_window_length(maybe_speech, loudness, self.settings.segmentation)
        if length is None:
            return
        end_s = (first_tick + length) * TICK_S
        if not self._prominent_only:
            end_s = self._snap_to_face_change(window.start_s, end_s, now_s, maybe_speech)
        yield self._process_window(window, end_s)
        window.start_s = end_s

    def _snap_to_face_change(
        self, start_s: float, end_s: float, now_s: float, maybe_speech: Array
    ) -> float:
        """Move a window's end to the nearest face change, if little speech lies between them."""
        settings = self.settings.segmentation
        earliest_s = max(end_s - settings.shot_snap_s, start_s + settings.min_snapped_window_s)
        boundaries_s = self.faces.face_change_times_s(earliest_s, now_s)
        if not boundaries_s:
            return end_s
        nearest_s = min(boundaries_s, key=lambda time_s: abs(time_s - end_s))
        first, stop = sorted(to_ticks(time_s) - to_ticks(start_s) for time_s in (end_s, nearest_s))
        in_silence = maybe_speech[first:stop].sum() < to_ticks(settings.max_snapped_speech_s)
        return nearest_s if in_silence and nearest_s < end_s + settings.shot_snap_s else end_s

    def _open_regions(self, until_s: float) -> None:
        """Open the first window of each region that starts by `until_s`."""
        while self._next_region and self._next_region.start_s <= until_s:
            self._open_windows.append(_OpenWindow(self._next_region, self._next_region.start_s))
            self._next_region = next(self._regions, None)

    def _needs_frame_at(self, time_s: float) -> bool:
        """Tell whether a region is open, or about to start."""
        if self._open_windows:
            return True
        region = self._next_region
        return region is not None and time_s > region.start_s - _TRACKING_LEAD_S

    def _skip_gap(self, time_s: float) -> Iterator[WindowCandidates]:
        """Close the open windows, and resume at `time_s`: a gap in the recording has no windows."""
        self._open_regions(self.end_s)
        regions = [window.region for window in self._open_windows]
        if self.end_s:
            yield from self.finish()
        self._open_windows.clear()

        self._tick = int(time_s / TICK_S)
        start_s = self._tick * TICK_S
        self._audio = self._turn_detector.audio = AudioBuffer(self.settings.vad, self._tick)
        self._open_regions(start_s)
        regions += [window.region for window in self._open_windows]
        self._open_windows = [
            _OpenWindow(region, start_s) for region in regions if region.end_s > time_s
        ]


def _as_selected(attribution: Attribution[Candidate, Any]) -> Candidate:
    """Give a candidate the times for which it was selected, and clear `is_alternative`.

    It keeps all its frames and its speech.
    """
    candidate = attribution.candidate
    return replace(
        candidate.with_times(attribution.start_s, attribution.end_s),
        is_last=candidate.is_last and attribution.end_s == candidate.end_s,
        is_alternative=False,
    )
