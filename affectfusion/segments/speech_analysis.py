"""Run the speaker segmentation network on a window's audio, once for all of its turns."""

from dataclasses import replace

import numpy as np

from affectfusion.core.arrays import Array, find_runs
from affectfusion.people.embeddings import SpeakerStats
from affectfusion.people.lip_sync import predict_articulation
from affectfusion.segments.audio_buffer import AudioBuffer, ticks_to_intervals
from affectfusion.segments.settings import EngineSettings
from affectfusion.voice.segmentation import segment_speakers
from affectfusion.voice.speaker_embedding import speaker_embedding
from affectfusion.voice.vad import TICK, TICK_S, to_ticks


class SpeechAnalysis:
    """What diarization and active speaker detection need from one window's audio.

    Parameters
    ----------
    audio
        The buffer that holds the window.
    first_tick
        The tick (VAD frame) at which the window begins.
    is_speech : (ticks,) array
        Whether each of the window's ticks is speech. At least one must be.
    settings
        The engine's settings.

    Attributes
    ----------
    local_embeddings : (ticks, dimensions) array
        Speaker embeddings for speaker change detection. They are zero more than `speech_context_s`
        before the first word and after the last.
    articulation
        The lip motion that the audio predicts.
    overlap_intervals
        When two people speak at once, in seconds.
    """

    def __init__(
        self, audio: AudioBuffer, first_tick: int, is_speech: Array, settings: EngineSettings
    ) -> None:
        self._settings = settings.speaker_embedding
        self._is_speech = is_speech

        # The network gets only the speech and some context. Its outputs are padded to the window.
        context = to_ticks(self._settings.speech_context_s)
        speech_ticks = np.flatnonzero(is_speech)
        start = max(speech_ticks[0] - context, 0)
        stop = min(speech_ticks[-1] + 1 + context, len(is_speech))
        samples = audio.samples(first_tick, first_tick + stop)
        segmentation = segment_speakers(samples[start * TICK :])
        padding = (start, len(is_speech) - stop)

        self._tick_samples = samples.reshape(-1, TICK)
        self._speaker_features = np.pad(segmentation.speaker, [padding, (0, 0)])
        self.local_embeddings = np.pad(segmentation.local, [padding, (0, 0)])
        self.articulation = predict_articulation(
            segmentation.encoder_features, (first_tick + start) * TICK_S
        )

        overlap_log_odds = np.pad(segmentation.overlap, padding)
        self._is_overlap = is_speech & (overlap_log_odds > settings.overlap.min_overlap_log_odds)
        min_overlap = to_ticks(settings.speaker_change.min_turn_s)
        overlaps = [
            (onset, offset)
            for onset, offset in find_runs(self._is_overlap)
            if offset - onset >= min_overlap
        ]
        self.overlap_intervals = ticks_to_intervals(first_tick, overlaps)

    def embed_speaker(self, start: int, stop: int) -> SpeakerStats:
        """Compute the speaker embedding of the speech in the window's ticks `start` up to `stop`.

        Overlapped speech is left out if enough remains, but still counts in the result's `seconds`.
        """
        settings = self._settings
        speech_ticks = start + np.flatnonzero(self._is_speech[start:stop])
        clean_ticks = speech_ticks[~self._is_overlap[speech_ticks]]
        min_clean = min(to_ticks(settings.min_unoverlapped_s), len(speech_ticks) / 2)
        ticks = clean_ticks if len(clean_ticks) >= min_clean else speech_ticks
        embedding = speaker_embedding(
            self._tick_samples[ticks].ravel(),
            self._speaker_features[ticks],
            settings.resemblyzer_share,
        )
        voice = SpeakerStats.from_embedding(embedding, len(ticks) * TICK_S, settings)
        return replace(voice, seconds=len(speech_ticks) * TICK_S)
