"""Formants, by Praat's Burg analysis.

Each method takes the sound, the times to measure at, and the pitch of the voiced frames. It gives
the first four formants in hertz as (4, times), with NaN where one is not found.
"""

from collections.abc import Callable

import numpy as np
import parselmouth

from affectfusion.core.arrays import Array

Method = Callable[[parselmouth.Sound, Array, Array], Array]
# Praat's manual ("Sound: To Formant (burg)") seeks five formants below one of these.
_MEN_CEILING_HZ, _WOMEN_CEILING_HZ = 5000, 5500
# A median pitch below the first tells a long vocal tract. In a raised voice, a median fourth
# formant below the second still does.
_LOW_PITCH_HZ, _LOW_F4_HZ = 165, 3650
_STEP_S = 0.04


def by_voice(sound: parselmouth.Sound, times_s: Array, pitch_hz: Array) -> Array:
    """With the ceiling that Praat's manual gives for a voice such as this."""
    if len(pitch_hz) and np.median(pitch_hz) >= _LOW_PITCH_HZ:
        formants_hz = _burg(sound, times_s, 5, _WOMEN_CEILING_HZ)
        fourth_hz = formants_hz[3, np.isfinite(formants_hz[3])]
        if not len(fourth_hz) or np.median(fourth_hz) >= _LOW_F4_HZ:
            return formants_hz
    return _burg(sound, times_s, 5, _MEN_CEILING_HZ)


def wideband(sound: parselmouth.Sound, times_s: Array, pitch_hz: Array) -> Array:
    """Seven up to the Nyquist frequency, for any voice, which puts men's too high.

    As a classifier's features they need only be consistent. They are also quicker, since Praat need
    not resample.
    """
    return _burg(sound, times_s, 7, sound.sampling_frequency / 2)


def _burg(sound: parselmouth.Sound, times_s: Array, count: int, ceiling_hz: float) -> Array:
    formants = sound.to_formant_burg(_STEP_S, count, ceiling_hz)
    return np.array(
        [[formants.get_value_at_time(number, at_s) for at_s in times_s] for number in (1, 2, 3, 4)]
    )
