"""Diarization within a window: split its speech into speaker turns, with evidence of who said each.

The evidence is a speaker embedding, and each visible face's lips for active speaker detection.
A tick is one VAD frame.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from affectfusion.core.arrays import Array, find_merged_runs
from affectfusion.people.active_speaker import LipEvidence, lip_evidence, seconds_in_view
from affectfusion.people.embeddings import SpeakerStats
from affectfusion.people.feature_series import FeatureSeries
from affectfusion.people.speaker_change import (
    ChangeCause,
    detect_speaker_changes,
    lip_activity_matrix,
    split_at_changes,
)
from affectfusion.people.tracklets import Intervals, SpeakerTurn, Tracklet
from affectfusion.segments.audio_buffer import AudioBuffer, Speech, ticks_to_intervals
from affectfusion.segments.face_buffer import FaceBuffer
from affectfusion.segments.intervals import clip_intervals, total_duration_s
from affectfusion.segments.settings import EngineSettings
from affectfusion.segments.speech_analysis import SpeechAnalysis
from affectfusion.voice.vad import TICK_S, VadSettings, to_ticks

# The number of ticks in a second, rounded.
_TICKS_PER_SECOND = to_ticks(1.0)


@dataclass(frozen=True)
class WindowTurn:
    """The part of a window that belongs to one speaker turn, with its audio.

    Attributes
    ----------
    start_s, end_s
        The turn's times. They include the silence on either side, so that a window's turns cover
        all of it. The last turn's end may be infinite.
    speech
        The turn's audio and voice activity.
    evidence
        The turn's record for identity assignment: its speaker embedding, lips and online speaker.
        Only this is kept after the window.
    vad
        The settings that `speech_intervals` applies.
    """

    start_s: float
    end_s: float
    speech: Speech
    evidence: SpeakerTurn
    vad: VadSettings

    @cached_property
    def speech_intervals(self) -> Intervals:
        """When the words were spoken, in seconds, with pauses for breath counted as speech."""
        max_breath = to_ticks(self.vad.max_breath_s)
        onset_delay = to_ticks(self.vad.onset_delay_s)
        is_speech = self.speech.is_speech.copy()
        first, last = np.flatnonzero(is_speech)[[0, -1]]
        # Turns meet in the middle of a pause. So a silence of up to half of `max_breath` at either
        # edge is part of a pause for breath, unless the recording starts there.
        is_speech[0] |= first <= max_breath / 2 and self.start_s > 0
        is_speech[-1] |= len(is_speech) - last <= max_breath / 2
        # VAD reports an onset late, so each run of speech is moved to begin that much earlier.
        ranges = [
            (max(start - onset_delay, 0), stop)
            for start, stop in find_merged_runs(is_speech, max_breath)
        ]
        return ticks_to_intervals(to_ticks(self.start_s), ranges)


class TurnDetector:
    """Finds the speaker turns in one audio stream, window by window.

    Parameters
    ----------
    faces
        The buffered faces, whose online identities are updated with each finished turn.
    audio
        The buffered audio. The segmenter replaces this attribute after a gap in the recording.
    settings
        The engine's settings.
    """

    def __init__(self, faces: FaceBuffer, audio: AudioBuffer, settings: EngineSettings) -> None:
        self.audio = audio
        self._faces = faces
        self._identities = faces.identities
        self._settings = settings
        self._previous_turn: SpeakerTurn | None = None
        self._has_several_voices = False
        self._total_overlap_s = 0.0
        # The open window's speaker embedding, and the (first tick, seconds) that it was made from.
        self._provisional_voice = SpeakerStats()
        self._provisional_key = (0, 0)

    def detect_turns(
        self, start_s: float, end_s: float, speech: Speech, speaker_name: str | None
    ) -> list[WindowTurn]:
        """Split a finished window into turns, and assign each its speaker online.

        Parameters
        ----------
        start_s, end_s
            The window. An infinite `end_s` takes everything that is buffered.
        speech
            The window's speech.
        speaker_name
            The user's name for the speaker. If it is given, the window is one turn.

        Returns
        -------
        list of WindowTurn
            At least one, in order of time.
        """
        settings = self._settings
        first_tick, is_speech = to_ticks(start_s), speech.is_speech
        analysis = SpeechAnalysis(self.audio, first_tick, is_speech, settings)

        # Speaker change detection. Where the faces change too, it gets that exact time.
        shot_times_s = {
            to_ticks(time_s) - first_tick: time_s
            for time_s in self._faces.face_change_times_s(start_s, end_s)
        }
        changes: dict[int, ChangeCause] = {}
        if not speaker_name:
            changes = self._propose_changes(start_s, end_s, is_speech, analysis, shot_times_s)
        edges_s = {tick: shot_times_s.get(tick, (first_tick + tick) * TICK_S) for tick in changes}
        edges_s |= {0: start_s, len(is_speech): end_s}
        confirmed_turns = split_at_changes(
            changes,
            len(is_speech),
            analysis.embed_speaker,
            settings.speaker_change,
            settings.speaker_embedding,
        )

        # Gather each turn's evidence, assign its speaker, and merge neighbours with one speaker.
        turns: list[WindowTurn] = []
        for start, stop, voice in confirmed_turns:
            turn = self._make_turn(
                edges_s[start], edges_s[stop], is_speech[start:stop], voice, analysis.articulation
            )
            voice_changed = changes.get(start) in (
                ChangeCause.STRONG_EMBEDDING_CHANGE,
                ChangeCause.WEAK_EMBEDDING_CHANGE,
            )
            evidence = turn.evidence
            evidence.name = speaker_name
            evidence.overlapped = clip_intervals(
                analysis.overlap_intervals, turn.start_s, turn.end_s
            )
            evidence.continues &= not voice_changed
            same_voice_as_before = self._identities.add_turn(evidence)
            self._has_several_voices |= voice_changed or self._identities.voice_count > 1
            if turns and same_voice_as_before and _can_merge(turns[-1].evidence, evidence):
                turn = self._merge(turns.pop(), turn)
            turns.append(turn)
            self._previous_turn = turn.evidence

        # While only one voice is known and the recording has had little overlap, that overlap is
        # probably an echo, and is discarded.
        self._total_overlap_s += total_duration_s(analysis.overlap_intervals)
        little_overlap = self._total_overlap_s < settings.overlap.min_unexplained_s
        if little_overlap and not self._has_several_voices:
            for turn in turns:
                turn.evidence.overlapped = ()
        # A lone turn gets the window's audio, whose lead-in `confirm_utterances` chose.
        return turns if len(turns) > 1 else [replace(turns[0], speech=speech)]

    def provisional_turn(self, start_s: float, speech: Speech) -> WindowTurn:
        """Return the open window from `start_s` as one turn, with its most probable speaker.

        Live input asks several times a second, so this takes shortcuts: the lips are judged by
        their motion without synchrony, and the voice by at most its first `live_embedding_s`
        seconds. That embedding is made again only when another whole second of speech has arrived.
        """
        first_tick, is_speech = to_ticks(start_s), speech.is_speech
        max_seconds = self._settings.speaker_embedding.live_embedding_s
        whole_seconds = min(int(is_speech.sum()) // _TICKS_PER_SECOND, max_seconds)
        if (
            self._provisional_key != (first_tick, whole_seconds)
            or not self._provisional_voice.seconds
        ):
            max_ticks = max(whole_seconds, 1) * _TICKS_PER_SECOND
            is_opening = is_speech & (is_speech.cumsum() <= max_ticks)
            analysis = SpeechAnalysis(self.audio, first_tick, is_opening, self._settings)
            self._provisional_voice = analysis.embed_speaker(0, len(is_opening))
            self._provisional_key = (first_tick, whole_seconds)
        voice = replace(self._provisional_voice, seconds=float(is_speech.sum() * TICK_S))
        turn = self._make_turn(start_s, np.inf, is_speech, voice, articulation=None)
        turn.evidence.speaker = self._identities.guess_speaker(turn.evidence)
        return replace(turn, speech=speech)

    def _propose_changes(
        self,
        start_s: float,
        end_s: float,
        is_speech: Array,
        analysis: SpeechAnalysis,
        shot_times_s: Mapping[int, float],
    ) -> dict[int, ChangeCause]:
        """Find the window's ticks at which the speaker may change, by the voice or the lips."""
        settings, first_tick = self._settings, to_ticks(start_s)
        lip_activity = lip_activity_matrix(
            list(self._faces.series_by_tracklet(start_s, end_s).values()),
            _tick_centres_s(first_tick, len(is_speech)),
            settings.active_speaker,
            settings.lip_motion,
        )
        _, loudness = self.audio.activity(first_tick, first_tick + len(is_speech))
        shot_ticks = [tick for tick in shot_times_s if 0 < tick < len(is_speech)]
        return detect_speaker_changes(
            analysis.local_embeddings,
            lip_activity,
            is_speech,
            loudness,
            shot_ticks,
            settings.speaker_change,
        )

    def _make_turn(
        self,
        start_s: float,
        end_s: float,
        is_speech: Array,
        voice: SpeakerStats,
        articulation: FeatureSeries | None,
    ) -> WindowTurn:
        """Make a turn with its audio and its evidence, but no speaker yet."""
        first_tick = to_ticks(start_s)
        speech_ticks = np.flatnonzero(is_speech)
        speech_start_s = (first_tick + speech_ticks[0]) * TICK_S
        speech_end_s = (first_tick + speech_ticks[-1] + 1) * TICK_S
        min_break_s = to_ticks(self._settings.speaker_change.min_break_s) * TICK_S
        previous = self._previous_turn
        continues = bool(previous and abs(speech_start_s - previous.end_s) < min_break_s)

        voice_activity = FeatureSeries(_tick_centres_s(first_tick, len(is_speech)), is_speech)
        lips = self._lip_evidence(start_s, end_s, voice_activity, articulation)
        evidence = SpeakerTurn(speech_start_s, speech_end_s, voice, lips, continues=continues)
        speech = self._extract_speech(first_tick, is_speech)
        return WindowTurn(start_s, end_s, speech, evidence, self._settings.vad)

    def _lip_evidence(
        self,
        start_s: float,
        end_s: float,
        voice_activity: FeatureSeries,
        articulation: FeatureSeries | None,
    ) -> dict[Tracklet, LipEvidence]:
        """Measure the lips of each face that was in view during a turn's speech."""
        faces = self._faces.series_by_tracklet(start_s, end_s)
        if not faces:
            return {}
        visible_seconds = seconds_in_view(
            [series["box"] for series in faces.values()],
            self._faces.frame_times_s(start_s, end_s),
            voice_activity.times_s[voice_activity.values],
            TICK_S,
        )
        evidence = {}
        for (tracklet, series), visible_s in zip(faces.items(), visible_seconds, strict=True):
            if visible_s:
                evidence[tracklet] = lip_evidence(
                    series,
                    voice_activity,
                    articulation,
                    float(visible_s),
                    self._settings.active_speaker,
                    self._settings.lip_motion,
                )
        return evidence

    def _merge(self, earlier: WindowTurn, later: WindowTurn) -> WindowTurn:
        is_speech = np.concatenate([earlier.speech.is_speech, later.speech.is_speech])
        speech = self._extract_speech(to_ticks(earlier.start_s), is_speech)
        evidence = earlier.evidence + later.evidence
        return replace(earlier, end_s=later.end_s, speech=speech, evidence=evidence)

    def _extract_speech(self, first_tick: int, is_speech: Array) -> Speech:
        """Take a turn's audio from the buffer, from just before its first word to its last."""
        speech_ticks = np.flatnonzero(is_speech)
        lead_in = to_ticks(self._settings.vad.lead_in_s)
        start = first_tick + max(speech_ticks[0] - lead_in, 0)
        stop = first_tick + speech_ticks[-1] + 1
        return Speech(np.trim_zeros(self.audio.samples(start, stop)), start * TICK_S, is_speech)


def _can_merge(earlier: SpeakerTurn, later: SpeakerTurn) -> bool:
    """Tell whether two neighbouring turns have the same online speaker, and may become one.

    The turns of a speaker without a face stay apart unless the later one `continues` the earlier,
    because offline clustering may yet find two speakers where online clustering found one.
    """
    if earlier.speaker is not later.speaker:
        return False
    return later.continues or bool(later.speaker and later.speaker.has_appearance)


def _tick_centres_s(first_tick: int, count: int) -> Array:
    """Return the times of the middles of `count` ticks, from `first_tick` on."""
    return (first_tick + np.arange(count) + 0.5) * TICK_S
