"""Cutting a window's speech into speakers' turns, and gathering the evidence of who said each."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from affectfusion.core.arrays import Array, joined_runs
from affectfusion.people.active_speaker import LipEvidence, lip_evidence, seconds_in_view
from affectfusion.people.embeddings import Voice
from affectfusion.people.records import Track
from affectfusion.people.speaker_change import (
    Cause,
    confirmed_stretches,
    lip_activities,
    speaker_changes,
)
from affectfusion.people.tracklets import SpeakerTurn, Stretches, Tracklet
from affectfusion.segments.audio_buffer import AudioBuffer, Speech, in_seconds
from affectfusion.segments.face_buffer import FaceBuffer
from affectfusion.segments.records import clipped, total_s
from affectfusion.segments.settings import EngineSettings
from affectfusion.segments.speech_analysis import SpeechAnalysis
from affectfusion.voice.activity import TICK_S, VadSettings, to_ticks

_SECOND = to_ticks(1.0)


@dataclass(frozen=True)
class Turn:
    """A speaker's share of a window, which reaches into the silence on either side."""

    start_s: float
    end_s: float
    speech: Speech
    evidence: SpeakerTurn
    vad: VadSettings

    @cached_property
    def spoken(self) -> Stretches:
        """When the words came. A breath is part of them, also the half of one that a cut leaves."""
        breath, delay = to_ticks(self.vad.max_breath_s), to_ticks(self.vad.onset_delay_s)
        spoken = self.speech.spoken.copy()
        first, last = np.flatnonzero(spoken)[[0, -1]]
        spoken[0] |= first <= breath / 2 and self.start_s > 0
        spoken[-1] |= len(spoken) - last <= breath / 2
        stretches = [(max(start - delay, 0), stop) for start, stop in joined_runs(spoken, breath)]
        return in_seconds(to_ticks(self.start_s), stretches)


class TurnTaking:
    """Finds the turns in one soundtrack, window by window."""

    def __init__(self, faces: FaceBuffer, audio: AudioBuffer, settings: EngineSettings) -> None:
        self._settings = settings
        self._faces, self._identities, self.audio = faces, faces.identities, audio
        self._last: SpeakerTurn | None = None
        self._several_voices, self._overlapped_s = False, 0.0
        self._opening: tuple[tuple[int, int], Voice] = (0, 0), Voice()

    def turns(self, start_s: float, end_s: float, speech: Speech, name: str | None) -> list[Turn]:
        """A finished window's turns, each with its speaker so far.

        `end_s` may be infinite, for all that there is. Speech whose speaker has a `name` is one
        turn.
        """
        first, spoken = to_ticks(start_s), speech.spoken
        settings = self._settings
        analysis = SpeechAnalysis(self.audio, first, spoken, settings)
        shots_s = {to_ticks(shot_s) - first: shot_s for shot_s in self._faces.cuts(start_s, end_s)}
        shots = [tick for tick in shots_s if 0 < tick < len(spoken)]
        changes = {} if name else self._changes(start_s, end_s, spoken, analysis.local, shots)
        edges_s = {tick: shots_s.get(tick, (first + tick) * TICK_S) for tick in changes}
        edges_s |= {0: start_s, len(spoken): end_s}
        turns: list[Turn] = []
        stretches = confirmed_stretches(
            changes,
            len(spoken),
            analysis.voice,
            settings.speaker_change,
            settings.speaker_embedding,
        )
        for start, stop, voice in stretches:
            times_s = edges_s[start], edges_s[stop]
            turn = self._turn(*times_s, spoken[start:stop], voice, analysis.articulation)
            evidence = turn.evidence
            evidence.name, evidence.overlapped = name, clipped(analysis.overlapped, *times_s)
            voice_changed = changes.get(start) in (Cause.PLAIN_VOICE, Cause.FAINT_VOICE)
            evidence.continues &= not voice_changed
            same_voice = self._identities.hear(evidence)
            self._several_voices |= voice_changed or self._identities.voice_count > 1
            if turns and same_voice and self._is_one_speaker(turns[-1].evidence, evidence):
                turn = self._joined(turns.pop(), turn)
            turns.append(turn)
            self._last = turn.evidence
        self._overlapped_s += total_s(analysis.overlapped)
        if not self._several_voices and self._overlapped_s < settings.overlap.min_unexplained_s:
            # So little overlap beside the only voice is likelier its own echo than someone else.
            for turn in turns:
                turn.evidence.overlapped = ()
        return turns if len(turns) > 1 else [replace(turns[0], speech=speech)]

    def so_far(self, start_s: float, speech: Speech) -> Turn:
        """The open window as one turn, with its likeliest speaker. Live input asks five times a
        second, so the lips are judged by their motion, and the voice by its first second or two."""
        first, spoken = to_ticks(start_s), speech.spoken
        max_seconds = self._settings.speaker_embedding.live_embedding_s
        seconds = min(int(spoken.sum()) // _SECOND, max_seconds)
        if self._opening[0] != (first, seconds) or not self._opening[1].seconds:
            opening = spoken & (spoken.cumsum() <= max(seconds, 1) * _SECOND)
            voice = SpeechAnalysis(self.audio, first, opening, self._settings).voice(
                0, len(opening)
            )
            self._opening = (first, seconds), voice
        voice = replace(self._opening[1], seconds=float(spoken.sum() * TICK_S))
        turn = self._turn(start_s, np.inf, spoken, voice, None)
        turn.evidence.speaker = self._identities.likely_speaker(turn.evidence)
        return replace(turn, speech=speech)

    def _changes(
        self, start_s: float, end_s: float, spoken: Array, local: Array, shots: list[int]
    ) -> dict[int, Cause]:
        first, faces = to_ticks(start_s), self._faces.between(start_s, end_s)
        settings, ticks_s = self._settings, _middles_s(first, len(spoken))
        activity = lip_activities(
            [*faces.values()], ticks_s, settings.active_speaker, settings.lip_motion
        )
        loudness = self.audio.activity(first, first + len(spoken))[1]
        return speaker_changes(local, activity, spoken, loudness, shots, settings.speaker_change)

    def _turn(
        self, start_s: float, end_s: float, spoken: Array, voice: Voice, heard: Track | None
    ) -> Turn:
        first = to_ticks(start_s)
        ticks = Track(_middles_s(first, len(spoken)), spoken)
        said = np.flatnonzero(spoken)
        first_word_s, last_word_s = (first + said[0]) * TICK_S, (first + said[-1] + 1) * TICK_S
        min_break_s = to_ticks(self._settings.speaker_change.min_break_s) * TICK_S
        unbroken = bool(self._last and abs(first_word_s - self._last.end_s) < min_break_s)
        lips = self._lips(start_s, end_s, ticks, heard)
        evidence = SpeakerTurn(first_word_s, last_word_s, voice, lips, continues=unbroken)
        return Turn(start_s, end_s, self._speech(first, spoken), evidence, self._settings.vad)

    def _lips(
        self, start_s: float, end_s: float, ticks: Track, heard: Track | None
    ) -> dict[Tracklet, LipEvidence]:
        """The evidence of each face that was in view."""
        faces, frames_s = self._faces.between(start_s, end_s), self._faces.times_s(start_s, end_s)
        if not faces:
            return {}
        boxes = [tracks["box"] for tracks in faces.values()]
        shares_s = seconds_in_view(boxes, frames_s, ticks.times_s[ticks.values], TICK_S)
        active_speaker, lip_motion = self._settings.active_speaker, self._settings.lip_motion
        return {
            tracklet: lip_evidence(tracks, ticks, heard, float(share_s), active_speaker, lip_motion)
            for (tracklet, tracks), share_s in zip(faces.items(), shares_s, strict=True)
            if share_s
        }

    def _is_one_speaker(self, earlier: SpeakerTurn, later: SpeakerTurn) -> bool:
        """Two voices without faces may seem one person's now, and two with hindsight."""
        same = earlier.speaker is later.speaker
        return same and (later.continues or bool(later.speaker and later.speaker.seen))

    def _joined(self, earlier: Turn, later: Turn) -> Turn:
        spoken = np.concatenate([earlier.speech.spoken, later.speech.spoken])
        speech = self._speech(to_ticks(earlier.start_s), spoken)
        evidence = earlier.evidence + later.evidence
        return replace(earlier, end_s=later.end_s, speech=speech, evidence=evidence)

    def _speech(self, first: int, spoken: Array) -> Speech:
        ticks = np.flatnonzero(spoken)
        lead_in = to_ticks(self._settings.vad.lead_in_s)
        start, stop = first + max(ticks[0] - lead_in, 0), first + ticks[-1] + 1
        return Speech(np.trim_zeros(self.audio.samples(start, stop)), start * TICK_S, spoken)


def _middles_s(first: int, count: int) -> Array:
    """The times of so many ticks from tick `first` on."""
    return (first + np.arange(count) + 0.5) * TICK_S
