"""The last few seconds of sound, on the recording's clock."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.media.events import JITTER_S, SAMPLE_RATE, Sound
from affectfusion.segments.utterances import spoken_ticks
from affectfusion.voice.activity import TICK, TICK_S, Activity, SpeechDetector, VadSettings
from affectfusion.voice.speech_check import speech_log_odds

_JITTER = round(JITTER_S * SAMPLE_RATE)
_LONG_SILENCE = 16


class Speech(NamedTuple):
    """The `samples` from a range's first word to its last, their time, and for each tick of the
    range whether it is `spoken`."""

    samples: Array
    start_s: float
    spoken: Array


def in_seconds(first: int, ticks: Iterable[tuple[int, int]]) -> tuple[tuple[float, float], ...]:
    """Of (start, stop) pairs that count from tick `first`."""
    return tuple(((first + start) * TICK_S, (first + stop) * TICK_S) for start, stop in ticks)


class AudioBuffer:
    """Sound cut into ticks, each with what the detector made of it. Gaps become silence."""

    def __init__(self, settings: VadSettings, first_tick: int = 0) -> None:
        self._settings, self._detector = settings, SpeechDetector(settings)
        self._first = first_tick
        self._ticks: list[Array] = []
        self._activity: list[Activity] = []
        # Live input asks about an open segment again and again.
        self._checked: dict[tuple[int, int], bool] = {}
        self._pending = np.zeros(0, np.float32)
        self._silent_ticks = _LONG_SILENCE
        self._delay, self._settled, self._overlapping = 0, True, False

    @property
    def end_tick(self) -> int:
        return self._first + len(self._ticks)

    def add(self, sound: Sound) -> None:
        held = self.end_tick * TICK + len(self._pending) - self._delay
        gap = round(sound.time_s * SAMPLE_RATE) - held
        if gap > _JITTER:
            self._append(np.zeros(gap, np.float32))
        # All of an overlap goes, however many pieces it comes in.
        repeated = max(-gap, 0) if gap < -_JITTER or self._overlapping else 0
        self._overlapping = repeated > len(sound.samples)
        self._append(sound.samples[repeated:])

    def pad_to(self, tick: int) -> None:
        """Assume silence up to `tick`, where no sound has come."""
        while tick > self.end_tick:
            self._append(np.zeros((tick - self.end_tick) * TICK - len(self._pending), np.float32))

    def flush(self) -> None:
        """Complete the last tick with silence."""
        self.pad_to(self.end_tick + bool(len(self._pending)))

    def forget_before(self, tick: int) -> None:
        count = min(max(tick - self._first, 0), len(self._ticks))
        del self._ticks[:count], self._activity[:count]
        self._first += count
        if count:
            self._checked.clear()

    def activity(self, start: int, stop: int) -> tuple[Array, Array]:
        """For each tick of the range, whether it might be speech, and its RMS level."""
        part = self._activity[self._slice(start, stop)]
        possible = np.array([tick.likely or tick.call for tick in part], bool)
        return possible, np.array([tick.loudness for tick in part])

    def samples(self, start: int, stop: int) -> Array:
        return np.concatenate(self._ticks[self._slice(start, stop)])

    def speech(self, start: int, stop: int) -> Speech | None:
        part = self._activity[self._slice(start, stop)]
        if not part:
            return None
        start = max(start, self._first)

        def samples(first: int, last: int) -> Array:
            return np.trim_zeros(self.samples(start + first, start + last))

        def check(first: int, last: int) -> bool:
            if (key := (start + first, start + last)) not in self._checked:
                log_odds = speech_log_odds(samples(first, last))
                self._checked[key] = log_odds > self._settings.min_speech_check_log_odds
            return self._checked[key]

        likely, sure, call, loudness = map(np.array, zip(*part, strict=True))
        spoken, first = spoken_ticks(likely, sure, call, loudness, check, self._settings)
        if not spoken.any():
            return None
        last = int(np.flatnonzero(spoken)[-1]) + 1
        return Speech(samples(first, last), (start + first) * TICK_S, spoken)

    def _slice(self, start: int, stop: int) -> slice:
        return slice(max(start - self._first, 0), max(stop - self._first, 0))

    def _append(self, samples: Array) -> None:
        samples = np.concatenate([self._pending, samples], dtype=np.float32)
        while len(samples) >= TICK:
            if self._silent_ticks >= _LONG_SILENCE and (shift := self._shift(samples[:TICK])):
                self._delay += shift
                samples = np.pad(samples, (shift, 0)) if shift > 0 else samples[-shift:]
                continue
            tick, samples = samples[:TICK], samples[TICK:]
            self._silent_ticks = 0 if tick.any() else self._silent_ticks + 1
            self._ticks.append(tick)
        if new := self._ticks[len(self._activity) :]:
            self._activity += self._detector(np.array(new))
        self._pending = samples

    def _shift(self, tick: Array) -> int:
        """How many zeros to add (or drop) so that sound after digital silence starts on a tick.

        The amount of silence before speech then changes nothing. It moves the sound by half a
        tick at most, which the next silence gives back.
        """
        if not tick.any():
            # A tick of zeros that only this has put here must stay.
            return -self._delay if self._settled else 0
        zeros = int(np.argmax(tick != 0))
        self._settled = zeros == 0
        return -zeros if zeros < TICK // 2 else TICK - zeros
