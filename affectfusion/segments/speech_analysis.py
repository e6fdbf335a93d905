"""A window's sound through the speech networks, once for all of its turns."""

from dataclasses import replace

import numpy as np

from affectfusion.core.arrays import Array, runs
from affectfusion.people.embeddings import Voice
from affectfusion.people.lip_sync import heard_articulation
from affectfusion.people.speaker_change import SHORTEST
from affectfusion.segments.audio_buffer import AudioBuffer, in_seconds, tick_at
from affectfusion.voice.activity import TICK, TICK_S
from affectfusion.voice.segmentation import segment_speakers
from affectfusion.voice.speaker_embedding import speaker_embedding

# In ticks: the sound that is analysed on either side of the speech, and enough for an embedding.
_CONTEXT, _ENOUGH = tick_at(0.3), tick_at(1.0)
# Above these log odds, two people speak at once. Raising it marks less overlap, and less in error.
_OVERLAP_LOG_ODDS = 0.7


class SpeechAnalysis:
    """Of a window that begins at tick `first`, and is `spoken` or not at each of its ticks.

    `local` has the local embedding at each tick, `articulation` is what the lips should do, and
    `overlapped` is when two speak at once.
    """

    def __init__(self, audio: AudioBuffer, first: int, spoken: Array) -> None:
        ticks = np.flatnonzero(spoken)
        start, stop = max(ticks[0] - _CONTEXT, 0), min(ticks[-1] + 1 + _CONTEXT, len(spoken))
        samples = audio.samples(first, first + stop)
        segmentation = segment_speakers(samples[start * TICK :])
        margins = (start, len(spoken) - stop)
        self._ticks, self._spoken = samples.reshape(-1, TICK), spoken
        self._speaker = np.pad(segmentation.speaker, [margins, (0, 0)])
        self._overlap = spoken & (np.pad(segmentation.overlap, margins) > _OVERLAP_LOG_ODDS)
        self.local = np.pad(segmentation.local, [margins, (0, 0)])
        self.articulation = heard_articulation(segmentation.encoded, (first + start) * TICK_S)
        self.overlapped = in_seconds(
            first, [run for run in runs(self._overlap) if run[1] - run[0] >= SHORTEST]
        )

    def voice(self, start: int, stop: int) -> Voice:
        """Of the speech in these ticks; without what is overlapped, if enough is left."""
        spoken = start + np.flatnonzero(self._spoken[start:stop])
        alone = spoken[~self._overlap[spoken]]
        ticks = alone if len(alone) >= min(_ENOUGH, len(spoken) / 2) else spoken
        embedding = speaker_embedding(self._ticks[ticks].ravel(), self._speaker[ticks])
        return replace(Voice.of(embedding, len(ticks) * TICK_S), seconds=len(spoken) * TICK_S)
