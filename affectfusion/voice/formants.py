"""Formant tracking, by Praat's linear prediction with Burg's method."""

from collections.abc import Callable

import numpy as np
import parselmouth

from affectfusion.core.arrays import Array

# A function with the parameters and the result of `adaptive_formants`.
FormantMethod = Callable[[parselmouth.Sound, Array, Array], Array]
# Praat's manual ("Sound: To Formant (burg)") seeks five formants below one of these ceilings.
_MEN_CEILING_HZ = 5000
_WOMEN_CEILING_HZ = 5500
# A median pitch below this indicates a long vocal tract, which needs the lower ceiling.
_LOW_PITCH_HZ = 165
# A median fourth formant below this indicates the same, even in a raised voice.
_LOW_F4_HZ = 3650
# The time between Praat's analysis frames, in seconds.
_STEP_S = 0.04


def adaptive_formants(sound: parselmouth.Sound, times_s: Array, pitch_hz: Array) -> Array:
    """Measure formants under a ceiling that suits the voice, as Praat's manual advises.

    The ceiling is 5000 Hz if the pitch or F4 is low, or nothing is voiced, and otherwise 5500 Hz.

    Parameters
    ----------
    sound
        The speech.
    times_s : (times,) array
        When to measure, in seconds from the sound's start.
    pitch_hz : (voiced frames,) array
        The pitch of the voiced frames, which helps to choose the ceiling.

    Returns
    -------
    (4, times) array
        F1 to F4 in hertz, with NaN where one is not found.
    """
    if len(pitch_hz) and np.median(pitch_hz) >= _LOW_PITCH_HZ:
        formants_hz = _burg(sound, times_s, 5, _WOMEN_CEILING_HZ)
        f4_hz = formants_hz[3, np.isfinite(formants_hz[3])]
        if not len(f4_hz) or np.median(f4_hz) >= _LOW_F4_HZ:
            return formants_hz
    return _burg(sound, times_s, 5, _MEN_CEILING_HZ)


def wideband_formants(sound: parselmouth.Sound, times_s: Array, pitch_hz: Array) -> Array:
    """Measure formants by seeking seven below the Nyquist frequency, whatever the voice.

    This puts men's formants too high, but a classifier's features need only be consistent. The
    `prosody` expert keeps this method because it classifies no worse with it: its UAR was measured
    to be within 0.005 of that with `adaptive_formants`, on EmoDB and on CREMA-D. It is also
    quicker, since Praat need not resample.

    Parameters
    ----------
    sound, times_s, pitch_hz
        As for `adaptive_formants`. The pitch is not used.

    Returns
    -------
    (4, times) array
        F1 to F4 in hertz, with NaN where one is not found.
    """
    return _burg(sound, times_s, 7, sound.sampling_frequency / 2)


def _burg(sound: parselmouth.Sound, times_s: Array, count: int, ceiling_hz: float) -> Array:
    """Seek `count` formants below the ceiling, and give the first four as (4, times) hertz."""
    formants = sound.to_formant_burg(_STEP_S, count, ceiling_hz)
    return np.array(
        [[formants.get_value_at_time(number, at_s) for at_s in times_s] for number in (1, 2, 3, 4)]
    )
