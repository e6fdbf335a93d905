"""Prosodic features of an utterance, by Praat: pitch (F0), intensity, speech rate and formants."""

import math

import numpy as np
import parselmouth

from affectfusion.core.arrays import Array, find_runs
from affectfusion.media.events import SAMPLE_RATE
from affectfusion.voice.formants import FormantMethod, adaptive_formants

# The keys of the result of `prosody`, in order. docs/columns.md defines each. A name ends in its
# unit: "st" is semitones, and "db_s" and "st_s" are per second.
PROSODY_MEASURES = (
    *("intensity_db", "intensity_mean_below_peak_db", "intensity_sd_db"),
    *("intensity_slope_db_s", "intensity_change_db_s"),
    *("pitch_hz", "pitch_peak_hz", "pitch_range_st"),
    *("pitch_slope_st_s", "pitch_final_rise_st", "pitch_change_st_s"),
    *("voiced_share", "periodicity", "speech_rate_hz", "voiced_run_s"),
    *("f1_hz", "f1_sd_hz", "f2_hz", "f2_sd_hz", "f3_hz", "f3_sd_hz"),
)
# The highest pitch that is sought, which only screams come near.
PITCH_CEILING_HZ = 1400
# Praat's default range of pitch, which suits ordinary speech.
_PITCH_FLOOR_HZ = 75
_USUAL_CEILING_HZ = 600
# A pitch just above that ceiling is tracked at about half of it, which is above this.
_MAYBE_HALVED_HZ = 0.45 * _USUAL_CEILING_HZ
# The share of such frames from which pitch is tracked again, under the higher ceiling.
_MIN_HALVED_SHARE = 0.4
# The share of frames that must then lie above the usual ceiling, for the second result to count.
_MIN_HIGH_SHARE = 0.05
# The pitch that is 0 semitones.
_REFERENCE_PITCH_HZ = 100
# A jump of this many semitones from one frame to the next is taken for an error of the tracker.
_MAX_PITCH_STEP_ST = 6
# The time between the frames of the pitch and intensity contours, in seconds.
_STEP_S = 0.02
# Shorter audio is padded with silence to this many samples, to fill Praat's analysis windows.
_MIN_SAMPLES = SAMPLE_RATE // 8
# The intensity contour is floored this far below its peak.
_INTENSITY_RANGE_DB = 50
# A syllable nucleus must be within this many decibels of the utterance's peak.
_NUCLEUS_RANGE_DB = 25


def prosody(
    samples: Array,
    *,
    pitch_ceiling_hz: float = PITCH_CEILING_HZ,
    formants: FormantMethod | None = adaptive_formants,
) -> dict[str, float]:
    """Measure the prosody of an utterance.

    Parameters
    ----------
    samples : (n,) array
        16 kHz audio.
    pitch_ceiling_hz
        The highest pitch that is sought. A ceiling above 600 Hz is used only if a first pass at
        600 Hz suggests a higher voice, such as a scream.
    formants
        How formants are measured. None leaves their six measures out, which saves much of the time.

    Returns
    -------
    dict
        The `PROSODY_MEASURES`. Those that need voicing are NaN where nothing is voiced. Only
        "intensity_db" (of full scale) depends on the microphone's gain.
    """
    padded = np.pad(samples, (0, max(_MIN_SAMPLES - len(samples), 0)))
    sound = parselmouth.Sound(padded.astype(float), SAMPLE_RATE)
    pitch = _track_pitch(sound, pitch_ceiling_hz)
    times_s, pitch_hz = pitch.xs(), pitch.selected_array["frequency"]
    voiced = pitch_hz > 0
    voiced_run_frames = np.array([stop - start for start, stop in find_runs(voiced)])
    intensity = sound.to_intensity(minimum_pitch=100, time_step=_STEP_S)
    level_db = np.interp(times_s, intensity.xs(), intensity.values[0])
    level_db = np.maximum(level_db - level_db.max(), -_INTENSITY_RANGE_DB)
    values = {
        "intensity_db": level_dbfs(samples),
        "intensity_mean_below_peak_db": float(-level_db.mean()),
        "intensity_sd_db": float(level_db.std()),
        "intensity_slope_db_s": _slope(times_s, level_db),
        "intensity_change_db_s": float(np.abs(np.diff(level_db)).mean() / _STEP_S),
        **_pitch_measures(times_s, pitch_hz),
        "voiced_share": float(voiced.mean()),
        "periodicity": _mean(pitch.selected_array["strength"][voiced]),
        "speech_rate_hz": count_syllable_nuclei(level_db, voiced) / sound.duration,
        "voiced_run_s": _mean(voiced_run_frames) * _STEP_S,
    }
    if formants is not None:
        # Formant frames are twice as far apart as pitch frames, so every second time is enough.
        values |= _formant_measures(formants(sound, times_s[voiced][::2], pitch_hz[voiced]))
    return values


def level_dbfs(samples: Array) -> float:
    """Measure the RMS level of (n,) samples in decibels of full scale, ignoring a DC offset."""
    return 20 * math.log10(max(float(samples.std()), 1e-9))


def count_syllable_nuclei(level_db: Array, voiced: Array, *, dip_db: float = 2.0) -> int:
    """Count syllables as the voiced peaks of intensity, after de Jong and Wempe (2009).

    Parameters
    ----------
    level_db : (frames,) array
        The intensity contour.
    voiced : (frames,) bool array
        Which frames have a pitch.
    dip_db
        How far a peak must stand above the dips on both sides. The contour's end counts as a dip.
    """
    count = 0
    trough_db = -math.inf
    # The highest frame of the present rise, or None while a rise is awaited.
    peak: int | None = None
    for frame, frame_db in enumerate([*level_db, -math.inf]):
        if peak is None:
            trough_db = min(trough_db, frame_db)
            if frame_db >= trough_db + dip_db and frame_db > -math.inf:
                peak = frame
        elif frame_db > level_db[peak]:
            peak = frame
        elif frame_db <= level_db[peak] - dip_db:
            if voiced[peak] and level_db[peak] > level_db.max() - _NUCLEUS_RANGE_DB:
                count += 1
            trough_db, peak = frame_db, None
    return count


def _track_pitch(sound: parselmouth.Sound, ceiling_hz: float) -> parselmouth.Pitch:
    """Track pitch by autocorrelation, under the usual ceiling unless the voice exceeds it.

    The usual ceiling halves a scream's pitch (an octave error), whereas a high ceiling takes an
    ordinary voice's formants for its pitch.
    """

    def track_below(limit_hz: float) -> tuple[parselmouth.Pitch, Array]:
        pitch = sound.to_pitch_ac(_STEP_S, pitch_floor=_PITCH_FLOOR_HZ, pitch_ceiling=limit_hz)
        pitch_hz = pitch.selected_array["frequency"]
        return pitch, pitch_hz[pitch_hz > 0]

    usual, voiced_hz = track_below(min(ceiling_hz, _USUAL_CEILING_HZ))
    # Where nothing is voiced the share is NaN, and the second pass runs, in case it is a scream.
    share_maybe_halved = _mean(voiced_hz > _MAYBE_HALVED_HZ)
    if ceiling_hz <= _USUAL_CEILING_HZ or share_maybe_halved < _MIN_HALVED_SHARE:
        return usual
    high, voiced_hz = track_below(ceiling_hz)
    share_above_usual = _mean(voiced_hz > _USUAL_CEILING_HZ)
    return high if share_above_usual > _MIN_HIGH_SHARE else usual


def _pitch_measures(times_s: Array, pitch_hz: Array) -> dict[str, float]:
    """Summarise a (frames,) pitch contour, in which unvoiced frames are 0."""
    voiced = pitch_hz > 0
    contour_st = 12 * np.log2(np.where(voiced, pitch_hz, np.nan) / _REFERENCE_PITCH_HZ)
    voiced_st = contour_st[voiced]
    # These are percentiles, because one octave error by the tracker would swamp the extremes.
    low, median, high = np.percentile(voiced_st, [5, 50, 95]) if len(voiced_st) else [math.nan] * 3
    steps_st = np.abs(np.diff(contour_st))
    # The ending is the last quarter of the voiced frames, and at least five of them.
    ending_st = voiced_st[-max(len(voiced_st) // 4, 5) :]
    return {
        "pitch_hz": _REFERENCE_PITCH_HZ * 2 ** (median / 12),
        "pitch_peak_hz": _REFERENCE_PITCH_HZ * 2 ** (high / 12),
        "pitch_range_st": high - low,
        "pitch_slope_st_s": _slope(times_s[voiced], voiced_st),
        "pitch_final_rise_st": _mean(ending_st) - median,
        "pitch_change_st_s": _mean(steps_st[steps_st < _MAX_PITCH_STEP_ST]) / _STEP_S,
    }


def _formant_measures(formants_hz: Array) -> dict[str, float]:
    """Give the mean and standard deviation of F1 to F3, from (4, times) hertz with NaN in gaps."""
    values = {}
    for number, contour_hz in enumerate(formants_hz[:3], 1):
        finite_hz = contour_hz[np.isfinite(contour_hz)]
        values[f"f{number}_hz"] = _mean(finite_hz)
        values[f"f{number}_sd_hz"] = float(finite_hz.std()) if len(finite_hz) else math.nan
    return values


def _mean(values: Array) -> float:
    """Return the mean, or NaN, without NumPy's warning, if there are no values."""
    return float(values.mean()) if len(values) else math.nan


def _slope(times_s: Array, values: Array) -> float:
    """Return the least-squares slope per second, or NaN for fewer than three values."""
    return float(np.polyfit(times_s, values, 1)[0]) if len(values) > 2 else math.nan
