"""A buffer of the last few seconds of audio, with voice activity detection (VAD) for each tick.

A tick is one VAD frame of `TICK` samples. Ticks are numbered from the start of the recording.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.media.events import JITTER_S, SAMPLE_RATE, Sound
from affectfusion.segments.utterances import confirm_utterances
from affectfusion.voice.speech_check import speech_log_odds
from affectfusion.voice.vad import TICK, TICK_S, VadSettings, VoiceActivity, VoiceActivityDetector

# A chunk's timestamp may be off by this many samples before that counts as a gap or an overlap.
_JITTER_SAMPLES = round(JITTER_S * SAMPLE_RATE)
# After this many ticks of digital silence (samples that are exactly 0), the next sound is aligned
# to the start of a tick.
_ALIGN_AFTER_SILENT_TICKS = 16


class Speech(NamedTuple):
    """The speech within a range of ticks.

    Attributes
    ----------
    samples : (samples,) array
        The audio from just before the first word to the end of the last, with its pauses.
    start_s
        The time at which `samples` begins.
    is_speech : (ticks,) array
        Whether each tick of the whole range is speech.
    """

    samples: Array
    start_s: float
    is_speech: Array


def ticks_to_intervals(
    first_tick: int, ranges: Iterable[tuple[int, int]]
) -> tuple[tuple[float, float], ...]:
    """Convert (start, stop) pairs of ticks, counted from `first_tick`, to seconds."""
    return tuple(
        ((first_tick + start) * TICK_S, (first_tick + stop) * TICK_S) for start, stop in ranges
    )


class AudioBuffer:
    """Holds audio as ticks, each with its voice activity.

    Parameters
    ----------
    settings
        The settings of voice activity detection.
    first_tick
        The number of the tick at which the buffer begins.
    """

    def __init__(self, settings: VadSettings, first_tick: int = 0) -> None:
        self._settings = settings
        self._detector = VoiceActivityDetector(settings)
        self._first_tick = first_tick
        self._tick_samples: list[Array] = []
        self._tick_activity: list[VoiceActivity] = []
        # The results of `_passes_speech_check`, by range of ticks. Live input often repeats a
        # range.
        self._speech_check_cache: dict[tuple[int, int], bool] = {}
        # The samples that do not fill a tick yet.
        self._pending = np.zeros(0, np.float32)
        # Whether the last chunk lay wholly before the end of the audio that was already buffered.
        self._dropping_overlap = False
        # The state of `_alignment_shift`. The delay is the net number of zeros that it has added.
        self._silent_ticks = _ALIGN_AFTER_SILENT_TICKS
        self._delay_samples = 0
        self._onset_aligned = True

    @property
    def end_tick(self) -> int:
        """The number of the first tick that is not complete yet."""
        return self._first_tick + len(self._tick_samples)

    def add(self, sound: Sound) -> None:
        """Append a chunk of audio at its timestamp, and run VAD on the ticks that it completes.

        A gap before the chunk is filled with zeros, and samples that overlap earlier audio are
        dropped, unless the gap or overlap is within `JITTER_S`.
        """
        expected_start = self.end_tick * TICK + len(self._pending) - self._delay_samples
        gap = round(sound.time_s * SAMPLE_RATE) - expected_start
        if gap > _JITTER_SAMPLES:
            self._append(np.zeros(gap, np.float32))
        # An overlap that spans several chunks is dropped whole, even once the rest is within the
        # jitter. Otherwise the result would depend on the size of the chunks.
        overlap = max(-gap, 0) if gap < -_JITTER_SAMPLES or self._dropping_overlap else 0
        self._dropping_overlap = overlap > len(sound.samples)
        self._append(sound.samples[overlap:])

    def pad_to(self, tick: int) -> None:
        """Append silence until `end_tick` is at least `tick`."""
        while tick > self.end_tick:
            self._append(np.zeros((tick - self.end_tick) * TICK - len(self._pending), np.float32))

    def flush(self) -> None:
        """Complete the last tick with silence."""
        if len(self._pending):
            self.pad_to(self.end_tick + 1)

    def discard_before(self, tick: int) -> None:
        """Free the ticks before this one."""
        count = min(max(tick - self._first_tick, 0), len(self._tick_samples))
        del self._tick_samples[:count], self._tick_activity[:count]
        self._first_tick += count
        if count:
            self._speech_check_cache.clear()

    def activity(self, start: int, stop: int) -> tuple[Array, Array]:
        """Return whether each tick from `start` up to `stop` may be speech, and its RMS level."""
        results = self._tick_activity[self._slice(start, stop)]
        # A "call" is a loud, high-pitched sound, such as a scream, which the VAD network misses.
        maybe_speech = np.array([result.likely or result.call for result in results], bool)
        return maybe_speech, np.array([result.rms for result in results])

    def samples(self, start: int, stop: int) -> Array:
        """Return the audio of the ticks from `start` up to `stop`."""
        return np.concatenate(self._tick_samples[self._slice(start, stop)])

    def detect_speech(self, start: int, stop: int) -> Speech | None:
        """Return the confirmed speech in the ticks from `start` up to `stop`, if there is any."""
        results = self._tick_activity[self._slice(start, stop)]
        if not results:
            return None
        start = max(start, self._first_tick)
        likely, sure, call, loudness = map(np.array, zip(*results, strict=True))
        is_speech, audio_start = confirm_utterances(
            likely,
            sure,
            call,
            loudness,
            lambda first, end: self._passes_speech_check(start + first, start + end),
            self._settings,
        )
        if not is_speech.any():
            return None
        audio_stop = int(np.flatnonzero(is_speech)[-1]) + 1
        samples = np.trim_zeros(self.samples(start + audio_start, start + audio_stop))
        return Speech(samples, (start + audio_start) * TICK_S, is_speech)

    def _passes_speech_check(self, start: int, stop: int) -> bool:
        """Tell whether a second network, `speech_log_odds`, classifies these ticks as a voice."""
        cache = self._speech_check_cache
        if (start, stop) not in cache:
            log_odds = speech_log_odds(np.trim_zeros(self.samples(start, stop)))
            cache[start, stop] = log_odds > self._settings.min_speech_check_log_odds
        return cache[start, stop]

    def _slice(self, start: int, stop: int) -> slice:
        return slice(max(start - self._first_tick, 0), max(stop - self._first_tick, 0))

    def _append(self, samples: Array) -> None:
        """Cut the pending samples and these into ticks, and run the detector on the new ticks."""
        samples = np.concatenate([self._pending, samples], dtype=np.float32)
        while len(samples) >= TICK:
            after_silence = self._silent_ticks >= _ALIGN_AFTER_SILENT_TICKS
            shift = self._alignment_shift(samples[:TICK]) if after_silence else 0
            if shift:
                self._delay_samples += shift
                samples = np.pad(samples, (shift, 0)) if shift > 0 else samples[-shift:]
                continue
            tick_samples, samples = samples[:TICK], samples[TICK:]
            self._silent_ticks = 0 if tick_samples.any() else self._silent_ticks + 1
            self._tick_samples.append(tick_samples)
        new_ticks = self._tick_samples[len(self._tick_activity) :]
        if new_ticks:
            self._tick_activity += self._detector(np.array(new_ticks))
        self._pending = samples

    def _alignment_shift(self, tick_samples: Array) -> int:
        """Return how many zeros to insert so that sound after digital silence starts on a tick.

        A negative number means zeros to drop. With this, the amount of silence before speech does
        not change the result. It moves the sound by half a tick at most, which is undone in the
        next digital silence.
        """
        if not tick_samples.any():
            # While an onset is being aligned, this tick's zeros were just inserted, and must stay.
            return -self._delay_samples if self._onset_aligned else 0
        leading_zeros = int(np.argmax(tick_samples != 0))
        self._onset_aligned = leading_zeros == 0
        return -leading_zeros if leading_zeros < TICK // 2 else TICK - leading_zeros
