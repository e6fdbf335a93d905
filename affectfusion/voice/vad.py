"""Voice activity detection (VAD): Silero's network, and a rule for the screams that it misses.

The unit of time is the VAD frame of 512 samples, or 32 ms. The code calls it a *tick*, to keep it
apart from a video frame. A *call* is a loud, high-pitched, periodic sound, such as a scream or a
shout, but also a bark. This module only marks single ticks; `affectfusion.segments` groups them
into utterances, and accepts or rejects those.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.settings import StageSettings, setting
from affectfusion.core.shipped import perception_graph
from affectfusion.media.events import SAMPLE_RATE

# The length of a VAD frame, in samples and in seconds.
TICK = 512
TICK_S = TICK / SAMPLE_RATE
# Each tick is given to Silero with this many samples of the previous tick in front of it.
_CONTEXT_SAMPLES = 64
# The shape of the hidden state and of the cell state of Silero's LSTM.
_STATE_SHAPE = (1, 1, 128)
# The length, in samples, of the moving average in the high-pass filter. This puts the cut-off at
# about 270 Hz.
_MOVING_AVERAGE_SAMPLES = 26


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
    """The total length of frames above `sure_probability` with which an utterance is accepted
    without the speech check. Raising it checks more utterances."""
    min_speech_s: float = setting(0.192, low=0.032, high=10)
    """The length that an utterance needs if it has less sure speech than `min_sure_s`. Raising it
    drops more gasps and single words."""
    min_speech_check_log_odds: float = setting(0.0, low=-50, high=50)
    """The log odds that such an utterance needs from the speech check, which tells a voice from
    barks, sneezes and music. Raising it rejects more noises, and more screams."""
    max_utterance_pause_s: float = setting(0.384, low=0, high=3)
    """The pause up to which frames belong to one utterance, and are accepted or rejected together.
    Raising it lets more noise pass beside real speech."""
    max_breath_s: float = setting(0.75, low=0, high=3)
    """The longest pause that counts as speaking time. Raising it makes the reported intervals of
    speech longer and fewer."""
    onset_delay_s: float = setting(0.064, low=0, high=0.5)
    """How late the detector notices speech. Raising it starts each reported interval of speech
    earlier."""
    lead_in_s: float = setting(0.128, low=0, high=1)
    """The sound before Silero's onset that the experts also get. Raising it includes more of a soft
    first consonant, and more silence."""
    call_lead_in_s: float = setting(0.064, low=0, high=1)
    """The same before a call, which starts with its first vowel. Raising it includes more
    silence."""
    target_peak: float = setting(0.4, low=0.01, high=1)
    """The peak amplitude, of full scale, to which sound is scaled for Silero. Raising it makes
    Silero's input louder."""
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


class VoiceActivity(NamedTuple):
    """The VAD's result for one tick.

    Attributes
    ----------
    likely
        Whether Silero finds speech, with hysteresis between the onset and offset probabilities.
    sure
        Whether Silero's probability passes `sure_probability`.
    call
        Whether the tick is part of a call: a loud, high, periodic sound such as a scream or a bark.
    rms
        The RMS level of the unfiltered samples, of full scale.
    """

    likely: bool
    sure: bool
    call: bool
    rms: float


class VoiceActivityDetector:
    """A streaming voice activity detector for one recording, at any recording level.

    The audio passes a high-pass filter and automatic gain control before Silero. The detector keeps
    its state between batches of ticks, so they must be consecutive.
    """

    def __init__(self, settings: VadSettings) -> None:
        self._settings = settings
        self._decay_per_tick = 0.5 ** (TICK_S / settings.peak_half_life_s)
        # The last samples that the high-pass filter got, and the last that it gave.
        self._filter_history: Array | None = None
        self._context = np.zeros((1, _CONTEXT_SAMPLES), np.float32)
        self._lstm_state = {name: np.zeros(_STATE_SHAPE, np.float32) for name in ("h", "c")}
        # Decaying maxima: of the filtered amplitude, for the gain, and of the RMS level, for calls.
        self._recent_peak = 0.0
        self._recent_rms = 0.0
        self._in_speech = False
        self._call_ticks_left = 0

    def __call__(self, ticks: Array) -> list[VoiceActivity]:
        """Detect voice activity in the next ticks of the recording.

        Parameters
        ----------
        ticks : (n, 512) array
            One or more consecutive VAD frames.

        Returns
        -------
        list of VoiceActivity
            One for each tick.
        """
        probabilities = self._speech_probabilities(ticks).tolist()
        levels = ticks.std(axis=1).tolist()
        return [
            self._classify(samples, rms, probability)
            for samples, rms, probability in zip(ticks, levels, probabilities, strict=True)
        ]

    def _speech_probabilities(self, ticks: Array) -> Array:
        """Run Silero, giving (n,) probabilities. It skips digital silence, which gets NaN."""
        filtered = self._high_pass(ticks)
        # A silent tick gets a peak of zero, even if the filter's delay carries sound into it.
        peaks = np.abs(filtered).max(axis=1) * ticks.any(axis=1)
        audible = peaks > 0
        gains = self._automatic_gains(peaks)
        tails = np.vstack([self._context, filtered[:, -_CONTEXT_SAMPLES:]])
        with_context = np.hstack([tails[:-1], filtered])
        self._context = tails[-1:]

        probabilities = np.full(len(ticks), np.nan)
        if gains:
            amplified = with_context[audible] * np.array(gains, np.float32)[:, None]
            inputs = {"ticks": amplified, **self._lstm_state}
            probabilities[audible], hidden, cell = perception_graph("silero_vad.onnx").run(inputs)
            self._lstm_state = {"h": hidden, "c": cell}
        return probabilities

    def _automatic_gains(self, peaks: Array) -> list[float]:
        """Update `_recent_peak` from the ticks' (n,) peaks, and give each nonzero one's gain."""
        settings = self._settings
        gains = []
        for peak in peaks.tolist():
            self._recent_peak = max(peak, self._recent_peak * self._decay_per_tick)
            if peak:
                gains.append(min(settings.target_peak / self._recent_peak, settings.max_gain))
        return gains

    def _high_pass(self, ticks: Array) -> Array:
        """Subtract a triangular moving average, computed as two box filters in a row.

        Rumble and breath would otherwise set the gain, and drown faint speech. The result has the
        shape of `ticks`, and is 25 samples late.
        """
        width = _MOVING_AVERAGE_SAMPLES
        delay = width - 1
        history = self._filter_history
        if history is None:
            history = np.full(2 * delay, ticks[0, 0])
        samples = np.concatenate([history, ticks.ravel()], dtype=float)
        self._filter_history = samples[-2 * delay :]
        low_passed = samples
        for _ in range(2):
            sums = np.append(0, low_passed.cumsum())
            low_passed = (sums[width:] - sums[:-width]) / width
        return (samples[delay:-delay] - low_passed).astype(np.float32).reshape(ticks.shape)

    def _classify(self, samples: Array, rms: float, probability: float) -> VoiceActivity:
        """Classify the next tick, and update the state. A NaN `probability` is digital silence."""
        settings = self._settings
        self._recent_rms = max(rms, self._recent_rms * self._decay_per_tick)
        if math.isnan(probability):
            self._in_speech = False
            self._call_ticks_left = 0
            return VoiceActivity(likely=False, sure=False, call=False, rms=0.0)

        threshold = settings.offset_probability if self._in_speech else settings.onset_probability
        self._in_speech = probability > threshold
        sure = probability > settings.sure_probability
        if not sure and self._is_call(samples, rms):
            self._call_ticks_left = to_ticks(settings.call_hold_s)
        else:
            self._call_ticks_left = max(self._call_ticks_left - 1, 0)
        return VoiceActivity(self._in_speech, sure, self._call_ticks_left > 0, rms)

    def _is_call(self, samples: Array, rms: float) -> bool:
        """Tell whether a tick is loud, and periodic at a high pitch."""
        settings = self._settings
        min_rms = max(settings.min_call_share_of_recent * self._recent_rms, settings.min_call_rms)
        return (
            rms > min_rms
            and _periodicity(samples, settings.min_call_pitch_hz) > settings.min_call_periodicity
        )


def _periodicity(samples: Array, min_pitch_hz: float) -> float:
    """Return a tick's highest normalised autocorrelation, at lags up to this pitch's period.

    Only lags from the first negative value on count, which leaves out the peak around lag zero.
    """
    max_lag = int(SAMPLE_RATE / min_pitch_hz)
    power = np.square(np.abs(np.fft.rfft(samples - samples.mean(), 2 * TICK)))
    autocorrelation = np.fft.irfft(power)[: max_lag + 1] / (TICK - np.arange(max_lag + 1))
    past_first_dip = np.minimum.accumulate(autocorrelation) < 0
    return float(np.max(autocorrelation, where=past_first_dip, initial=0) / autocorrelation[0])
