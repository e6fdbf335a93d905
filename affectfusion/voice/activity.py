"""What might be speech, tick by tick: by Silero's detector, or as a loud, high call."""

from typing import NamedTuple

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.shipped import perception_graph
from affectfusion.media.events import SAMPLE_RATE

TICK = 512
TICK_S = TICK / SAMPLE_RATE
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


class Activity(NamedTuple):
    """Whether Silero finds a tick `likely` speech or is `sure`; whether it is part of a `call`,
    as a bark's or a trumpet's is too; and its RMS level."""

    likely: bool
    sure: bool
    call: bool
    loudness: float


class SpeechDetector:
    """Takes each `TICK` of samples in turn, at any recording level."""

    def __init__(self) -> None:
        self._state = np.zeros((2, 1, 128), np.float32)
        self._peak = self._loudest = 0.0
        self._likely = False
        self._calling = 0

    def __call__(self, samples: Array) -> Activity:
        peak, loudness = float(np.abs(samples).max()), float(samples.std())
        self._peak = max(peak, self._peak * _PEAK_DECAY)
        self._loudest = max(loudness, self._loudest * _PEAK_DECAY)
        if peak == 0:
            self._likely, self._calling = False, 0
            return Activity(False, False, False, 0.0)
        gain = min(_TARGET_PEAK / self._peak, _MAX_GAIN)
        probability = self._silero(samples * gain)
        self._likely = probability > (_OFF if self._likely else _ON)
        sure = probability > _SURE
        loud = loudness > max(_CALL_SHARE * self._loudest, _CALL_QUIETEST)
        if not sure and loud and _periodicity(samples) > _CALL_PERIODICITY:
            self._calling = _CALL_HOLD
        else:
            self._calling = max(self._calling - 1, 0)
        return Activity(self._likely, sure, self._calling > 0, loudness)

    def _silero(self, samples: Array) -> float:
        # The thresholds hold for a tick that is its own context, mirrored.
        tick = np.concatenate([samples[_CONTEXT:0:-1], samples], dtype=np.float32)
        inputs: dict[str, Array] = {
            "input": tick[None],
            "state": self._state,
            "sr": np.array(SAMPLE_RATE, np.int64),
        }
        probability, self._state = perception_graph("silero_vad.onnx").run(inputs)
        return float(probability[0, 0])


def _periodicity(samples: Array) -> float:
    """The highest autocorrelation up to `_CALL_PERIOD`, once it has first been negative."""
    power = np.square(np.abs(np.fft.rfft(samples - samples.mean(), 2 * TICK)))
    lags = np.fft.irfft(power)[: _CALL_PERIOD + 1] / (TICK - np.arange(_CALL_PERIOD + 1))
    return float(np.max(lags, where=np.minimum.accumulate(lags) < 0, initial=0) / lags[0])
