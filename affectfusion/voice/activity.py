"""What might be speech, tick by tick: by Silero's detector, or as a loud, high call."""

import math
from typing import NamedTuple

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.shipped import perception_graph
from affectfusion.media.events import SAMPLE_RATE

TICK = 512
TICK_S = TICK / SAMPLE_RATE
# Silero hears each tick after this many samples of the one before.
_CONTEXT = 64
_ON, _OFF = 0.25, 0.1  # Lower than usual: sad speech is breathy.
_SURE = 0.9
_TARGET_PEAK = 0.4
_MAX_GAIN = 20.0
_PEAK_DECAY = 0.5 ** (TICK_S / 3.0)
# Silero misses screams and many shouts. They are loud, and periodic at 200 Hz or more.
_CALL_PERIOD, _CALL_PERIODICITY = SAMPLE_RATE // 200, 0.6
_CALL_SHARE, _CALL_QUIETEST = 0.2, 0.002
_CALL_HOLD = 4
# Silero hears the sound less its mean over twice this many samples, weighted as a triangle: a
# high-pass filter at about 270 Hz. Rumble and breath would otherwise set the gain, and drown faint
# speech.
_HIGH_PASS = 26


class Activity(NamedTuple):
    """Whether Silero finds a tick `likely` speech or is `sure`; whether it is part of a `call`,
    as a bark's or a trumpet's is too; and its RMS level."""

    likely: bool
    sure: bool
    call: bool
    loudness: float


class SpeechDetector:
    """Takes a recording's ticks in turn, any number at a time, at any recording level."""

    def __init__(self) -> None:
        self._state = {name: np.zeros((1, 1, 128), np.float32) for name in "hc"}
        self._peak = self._loudest = 0.0
        self._likely = False
        self._calling = 0
        self._before: Array | None = None
        self._context = np.zeros((1, _CONTEXT), np.float32)

    def __call__(self, ticks: Array) -> list[Activity]:
        """`ticks` has the shape (n, `TICK`)."""
        filtered = self._high_passed(ticks)
        peaks, gains = np.abs(filtered).max(axis=1) * ticks.any(axis=1), []
        for peak in peaks.tolist():
            self._peak = max(peak, self._peak * _PEAK_DECAY)
            gains += [min(_TARGET_PEAK / self._peak, _MAX_GAIN)] if peak else []
        contexts = np.vstack([self._context, filtered[:, -_CONTEXT:]])
        filtered, self._context = np.hstack([contexts[:-1], filtered]), contexts[-1:]
        # Silero never hears digital silence.
        probabilities = np.full(len(ticks), np.nan)
        if gains:
            heard = filtered[peaks > 0] * np.array(gains, np.float32)[:, None]
            found, *state = perception_graph("silero_vad.onnx").run({"ticks": heard, **self._state})
            probabilities[peaks > 0], self._state = found, dict(zip("hc", state, strict=True))
        return [*map(self._judged, ticks, ticks.std(axis=1).tolist(), probabilities.tolist())]

    def _high_passed(self, ticks: Array) -> Array:
        reach = _HIGH_PASS - 1
        before = np.full(2 * reach, ticks[0, 0]) if self._before is None else self._before
        samples = smoothed = np.concatenate([before, ticks.ravel()], dtype=float)
        self._before = samples[-2 * reach :]
        for _ in range(2):
            sums = np.append(0, smoothed.cumsum())
            smoothed = (sums[_HIGH_PASS:] - sums[:-_HIGH_PASS]) / _HIGH_PASS
        return (samples[reach:-reach] - smoothed).astype(np.float32).reshape(ticks.shape)

    def _judged(self, samples: Array, loudness: float, probability: float) -> Activity:
        self._loudest = max(loudness, self._loudest * _PEAK_DECAY)
        if math.isnan(probability):
            self._likely, self._calling = False, 0
            return Activity(False, False, False, 0.0)
        self._likely = probability > (_OFF if self._likely else _ON)
        sure = probability > _SURE
        loud = loudness > max(_CALL_SHARE * self._loudest, _CALL_QUIETEST)
        if not sure and loud and _periodicity(samples) > _CALL_PERIODICITY:
            self._calling = _CALL_HOLD
        else:
            self._calling = max(self._calling - 1, 0)
        return Activity(self._likely, sure, self._calling > 0, loudness)


def _periodicity(samples: Array) -> float:
    """The highest autocorrelation up to `_CALL_PERIOD`, once it has first been negative."""
    power = np.square(np.abs(np.fft.rfft(samples - samples.mean(), 2 * TICK)))
    lags = np.fft.irfft(power)[: _CALL_PERIOD + 1] / (TICK - np.arange(_CALL_PERIOD + 1))
    return float(np.max(lags, where=np.minimum.accumulate(lags) < 0, initial=0) / lags[0])
