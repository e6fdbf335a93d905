"""What might be speech, tick by tick: by Silero's detector, or as a loud, high call."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.settings import StageSettings, setting
from affectfusion.core.shipped import perception_graph
from affectfusion.media.events import SAMPLE_RATE

TICK = 512
TICK_S = TICK / SAMPLE_RATE
# Silero hears each tick after this many samples of the one before.
_CONTEXT = 64
# Silero hears the sound less its mean over twice this many samples, weighted as a triangle: a
# high-pass filter at about 270 Hz. Rumble and breath would otherwise set the gain, and drown faint
# speech.
_HIGH_PASS = 26


def to_ticks(seconds: float) -> int:
    """Convert a time or a duration to the nearest number of ticks."""
    return round(seconds / TICK_S)


@dataclass(frozen=True)
class VadSettings(StageSettings):
    """Voice activity detection. Silero's detector misses screams and many shouts, so a loud, high,
    periodic sound (a call) may be speech too. Times are rounded to frames of 32 ms."""

    onset_probability: float = setting(0.25, low=0, high=1)
    """Silero's probability above which speech begins. It is lower than usual because sad speech is
    breathy. Raising it finds less speech, and less noise."""
    offset_probability: float = setting(0.1, low=0, high=1)
    """Silero's probability below which speech ends. Raising it ends speech sooner."""
    sure_probability: float = setting(0.9, low=0, high=1)
    """Silero's probability above which a frame is surely speech. Raising it sends more utterances
    to the speech check."""
    min_sure_s: float = setting(0.288, low=0.032, high=10)
    """The sure speech with which an utterance is accepted without the speech check. Raising it
    checks more utterances."""
    min_speech_s: float = setting(0.192, low=0.032, high=10)
    """The length that any other utterance needs. Raising it drops more gasps and single words."""
    min_speech_check_log_odds: float = setting(0.0, low=-50, high=50)
    """The log odds that such an utterance needs from the speech check, which tells a voice from
    barks, sneezes and music. Raising it rejects more noises, and more screams."""
    max_utterance_pause_s: float = setting(0.384, low=0, high=3)
    """The pause up to which frames belong to one utterance, and are accepted or rejected together.
    Raising it lets more noise pass beside real speech."""
    max_breath_s: float = setting(0.75, low=0, high=3)
    """The longest pause that counts as speaking time. Raising it makes the reported stretches of
    speech longer and fewer."""
    onset_delay_s: float = setting(0.064, low=0, high=0.5)
    """How late the detector notices speech. Raising it starts each reported stretch of speech
    earlier."""
    lead_in_s: float = setting(0.128, low=0, high=1)
    """The sound before Silero's onset that the experts also get. Raising it includes more of a soft
    first consonant, and more silence."""
    call_lead_in_s: float = setting(0.064, low=0, high=1)
    """The same before a call, which starts with its first vowel. Raising it includes more
    silence."""
    target_peak: float = setting(0.4, low=0.01, high=1)
    """The peak amplitude, of full scale, to which sound is scaled for Silero. Raising it lets
    Silero hear everything louder."""
    max_gain: float = setting(20.0, low=1, high=1000)
    """The largest factor by which quiet sound is amplified for Silero. Raising it finds fainter
    speech, and more in background noise."""
    peak_half_life_s: float = setting(3.0, low=0.1, high=60)
    """How fast the loudest recent sound is forgotten. Raising it keeps the gain low for longer
    after a bang."""
    min_call_pitch_hz: float = setting(200.0, low=70, high=2000)
    """The lowest pitch of a call. Raising it takes fewer hums and low shouts for calls."""
    min_call_periodicity: float = setting(0.6, low=0, high=2)
    """The autocorrelation that a call needs. Raising it finds fewer calls; 2 finds practically
    none."""
    min_call_rms: float = setting(0.002, low=0, high=1)
    """The RMS level, of full scale, that a call needs. Raising it ignores more distant ones."""
    min_call_share_of_recent: float = setting(0.2, low=0, high=1)
    """The share of the loudest recent level that a call needs. Raising it ignores more calls just
    after louder sound."""
    min_call_share_of_window: float = setting(0.35, low=0, high=1)
    """The share of its whole window's loudest level that a call must reach. Raising it ignores more
    calls just before louder sound."""
    call_hold_s: float = setting(0.128, low=0.032, high=2)
    """How long a call lasts from its last periodic frame. Raising it joins more calls into one."""


class Activity(NamedTuple):
    """Whether Silero finds a tick `likely` speech or is `sure`; whether it is part of a `call`,
    as a bark's or a trumpet's is too; and its RMS level."""

    likely: bool
    sure: bool
    call: bool
    loudness: float


class SpeechDetector:
    """Takes a recording's ticks in turn, any number at a time, at any recording level."""

    def __init__(self, settings: VadSettings) -> None:
        self._settings = settings
        self._peak_decay = 0.5 ** (TICK_S / settings.peak_half_life_s)
        self._state = {name: np.zeros((1, 1, 128), np.float32) for name in "hc"}
        self._peak = self._loudest = 0.0
        self._likely = False
        self._calling = 0
        self._before: Array | None = None
        self._context = np.zeros((1, _CONTEXT), np.float32)

    def __call__(self, ticks: Array) -> list[Activity]:
        """`ticks` has the shape (n, `TICK`)."""
        settings, filtered = self._settings, self._high_passed(ticks)
        peaks, gains = np.abs(filtered).max(axis=1) * ticks.any(axis=1), []
        for peak in peaks.tolist():
            self._peak = max(peak, self._peak * self._peak_decay)
            gains += [min(settings.target_peak / self._peak, settings.max_gain)] if peak else []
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
        settings = self._settings
        self._loudest = max(loudness, self._loudest * self._peak_decay)
        if math.isnan(probability):
            self._likely, self._calling = False, 0
            return Activity(False, False, False, 0.0)
        threshold = settings.offset_probability if self._likely else settings.onset_probability
        self._likely = probability > threshold
        sure = probability > settings.sure_probability
        loud = loudness > max(
            settings.min_call_share_of_recent * self._loudest, settings.min_call_rms
        )
        if (
            not sure
            and loud
            and _periodicity(samples, settings.min_call_pitch_hz) > settings.min_call_periodicity
        ):
            self._calling = to_ticks(settings.call_hold_s)
        else:
            self._calling = max(self._calling - 1, 0)
        return Activity(self._likely, sure, self._calling > 0, loudness)


def _periodicity(samples: Array, min_pitch_hz: float) -> float:
    """The highest autocorrelation at this pitch or above, once it has first been negative."""
    max_lag = int(SAMPLE_RATE / min_pitch_hz)
    power = np.square(np.abs(np.fft.rfft(samples - samples.mean(), 2 * TICK)))
    lags = np.fft.irfft(power)[: max_lag + 1] / (TICK - np.arange(max_lag + 1))
    return float(np.max(lags, where=np.minimum.accumulate(lags) < 0, initial=0) / lags[0])
