"""A window's sound through the speech networks, once for all of its turns."""

from dataclasses import replace

import numpy as np

from affectfusion.core.arrays import Array, runs
from affectfusion.people.embeddings import Voice
from affectfusion.people.lip_sync import heard_articulation
from affectfusion.segments.audio_buffer import AudioBuffer, in_seconds
from affectfusion.segments.settings import EngineSettings
from affectfusion.voice.activity import TICK, TICK_S, to_ticks
from affectfusion.voice.segmentation import segment_speakers
from affectfusion.voice.speaker_embedding import speaker_embedding


class SpeechAnalysis:
    """Of a window that begins at tick `first`, and is `spoken` or not at each of its ticks.

    `local` has the local embedding at each tick, `articulation` is what the lips should do, and
    `overlapped` is when two speak at once.
    """

    def __init__(
        self, audio: AudioBuffer, first: int, spoken: Array, settings: EngineSettings
    ) -> None:
        self._settings = settings.speaker_embedding
        context = to_ticks(self._settings.speech_context_s)
        min_overlap = to_ticks(settings.speaker_change.min_turn_s)
        ticks = np.flatnonzero(spoken)
        start, stop = max(ticks[0] - context, 0), min(ticks[-1] + 1 + context, len(spoken))
        samples = audio.samples(first, first + stop)
        segmentation = segment_speakers(samples[start * TICK :])
        margins = (start, len(spoken) - stop)
        self._ticks, self._spoken = samples.reshape(-1, TICK), spoken
        self._speaker = np.pad(segmentation.speaker, [margins, (0, 0)])
        overlap_log_odds = np.pad(segmentation.overlap, margins)
        self._overlap = spoken & (overlap_log_odds > settings.overlap.min_overlap_log_odds)
        self.local = np.pad(segmentation.local, [margins, (0, 0)])
        self.articulation = heard_articulation(segmentation.encoded, (first + start) * TICK_S)
        self.overlapped = in_seconds(
            first, [run for run in runs(self._overlap) if run[1] - run[0] >= min_overlap]
        )

    def voice(self, start: int, stop: int) -> Voice:
        """Of the speech in these ticks; without what is overlapped, if enough is left."""
        spoken = start + np.flatnonzero(self._spoken[start:stop])
        alone = spoken[~self._overlap[spoken]]
        settings = self._settings
        enough = to_ticks(settings.min_unoverlapped_s)
        ticks = alone if len(alone) >= min(enough, len(spoken) / 2) else spoken
        embedding = speaker_embedding(
            self._ticks[ticks].ravel(), self._speaker[ticks], settings.resemblyzer_share
        )
        voice = Voice.of(embedding, len(ticks) * TICK_S, settings)
        return replace(voice, seconds=len(spoken) * TICK_S)
