"""The last few seconds of sound, on the recording's clock."""

import numpy as np

from affectfusion.arrays import Array, runs
from affectfusion.media.events import SAMPLE_RATE, Sound
from affectfusion.voice.activity import TICK, TICK_S, SpeechDetector

# Containers round their time stamps, so only a larger step is a real gap or overlap.
_JITTER = SAMPLE_RATE // 25
_SHORTEST_SPEECH = 6
_LONG_SILENCE = 16
# The detector starts a little late, and stops late too.
_LEAD_IN = 4


def tick_at(time_s: float) -> int:
    return round(time_s / TICK_S)


class Soundtrack:
    """Sound cut into ticks, each marked as speech or not. Gaps become silence."""

    def __init__(self) -> None:
        self._detector = SpeechDetector()
        self._first = 0
        self._ticks: list[Array] = []
        self._speaking: list[bool] = []
        self._loudness: list[float] = []
        self._pending = np.zeros(0, np.float32)
        self._silent_ticks = _LONG_SILENCE
        self._delay, self._settled = 0, True

    @property
    def end_tick(self) -> int:
        return self._first + len(self._ticks)

    def add(self, sound: Sound) -> None:
        held = self.end_tick * TICK + len(self._pending) - self._delay
        gap = round(sound.time_s * SAMPLE_RATE) - held
        if gap > _JITTER:
            self._append(np.zeros(gap, np.float32))
        self._append(sound.samples[-gap:] if gap < -_JITTER else sound.samples)

    def pad_to(self, tick: int) -> None:
        """Assume silence up to `tick`, where no sound has come."""
        while tick > self.end_tick:
            self._append(np.zeros((tick - self.end_tick) * TICK - len(self._pending), np.float32))

    def flush(self) -> None:
        """Complete the last tick with silence."""
        self.pad_to(self.end_tick + bool(len(self._pending)))

    def forget_before(self, tick: int) -> None:
        count = min(max(tick - self._first, 0), len(self._ticks))
        del self._ticks[:count], self._speaking[:count], self._loudness[:count]
        self._first += count

    def activity(self, start: int, stop: int) -> tuple[Array, Array]:
        """For each tick of the range, whether it is speech, and its RMS level."""
        part = self._slice(start, stop)
        return np.array(self._speaking[part], bool), np.array(self._loudness[part])

    def samples(self, start: int, stop: int) -> Array:
        return np.concatenate(self._ticks[self._slice(start, stop)])

    def speech(self, start: int, stop: int) -> Array | None:
        """The samples from the first word in the range to the last; None without speech."""
        part = self._slice(start, stop)
        spoken = runs(np.array(self._speaking[part], bool))
        if sum(last - first for first, last in spoken) < _SHORTEST_SPEECH:
            return None
        ticks = self._ticks[part][max(spoken[0][0] - _LEAD_IN, 0) : spoken[-1][1]]
        return np.trim_zeros(np.concatenate(ticks))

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
            self._speaking.append(self._detector(tick))
            self._loudness.append(float(np.sqrt(tick @ tick / TICK)))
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
