"""Pitch, intensity, formants and speech rate, measured by Praat."""

import math

import numpy as np
import parselmouth

from affectfusion.core.arrays import Array, runs
from affectfusion.media.events import SAMPLE_RATE
from affectfusion.voice.formants import Method, by_voice

MEASURES = (
    *("intensity_db", "intensity_mean_below_peak_db", "intensity_sd_db"),
    *("intensity_slope_db_s", "intensity_change_db_s"),
    *("pitch_hz", "pitch_peak_hz", "pitch_range_st"),
    *("pitch_slope_st_s", "pitch_final_rise_st", "pitch_change_st_s"),
    *("voiced_share", "periodicity", "speech_rate_hz", "voiced_run_s"),
    *("f1_hz", "f1_sd_hz", "f2_hz", "f2_sd_hz", "f3_hz", "f3_sd_hz"),
)
PITCH_CEILING_HZ, _USUAL_CEILING_HZ = 1400, 600
_STEP_S = 0.02
_SHORTEST = SAMPLE_RATE // 8


def prosody(
    samples: Array, *, pitch_ceiling_hz: float = PITCH_CEILING_HZ, formants: Method = by_voice
) -> dict[str, float]:
    """The `MEASURES` of a stretch of speech; NaN where nothing is voiced.

    Only `intensity_db` (of full scale) depends on the microphone's gain.
    """
    padded = np.pad(samples, (0, max(_SHORTEST - len(samples), 0)))
    sound = parselmouth.Sound(padded.astype(float), SAMPLE_RATE)
    pitch = _pitch(sound, pitch_ceiling_hz)
    times_s, pitch_hz = pitch.xs(), pitch.selected_array["frequency"]
    voiced = pitch_hz > 0
    intensity = sound.to_intensity(100, _STEP_S)
    level_db = np.interp(times_s, intensity.xs(), intensity.values[0])
    level_db = np.maximum(level_db - level_db.max(), -50)
    return {
        "intensity_db": level_dbfs(samples),
        "intensity_mean_below_peak_db": float(-level_db.mean()),
        "intensity_sd_db": float(level_db.std()),
        "intensity_slope_db_s": _slope(times_s, level_db),
        "intensity_change_db_s": float(np.abs(np.diff(level_db)).mean() / _STEP_S),
        **_pitch_measures(times_s, pitch_hz),
        "voiced_share": float(voiced.mean()),
        "periodicity": _mean(pitch.selected_array["strength"][voiced]),
        "speech_rate_hz": syllable_nuclei(level_db, voiced) / sound.duration,
        "voiced_run_s": _mean(np.array([stop - start for start, stop in runs(voiced)])) * _STEP_S,
        **_formant_measures(formants(sound, times_s[voiced][::2], pitch_hz[voiced])),
    }


def level_dbfs(samples: Array) -> float:
    """RMS level in decibels of full scale."""
    return 20 * math.log10(max(float(samples.std()), 1e-9))


def syllable_nuclei(level_db: Array, voiced: Array, *, dip_db: float = 2.0) -> int:
    """How many voiced peaks of intensity stand `dip_db` above the dips on both sides."""
    count, low, peak = 0, -math.inf, None
    for index, level in enumerate([*level_db, -math.inf]):
        if peak is None:
            low = min(low, level)
            peak = index if level >= low + dip_db and level > -math.inf else None
        elif level > level_db[peak]:
            peak = index
        elif level <= level_db[peak] - dip_db:
            count += bool(voiced[peak] and level_db[peak] > level_db.max() - 25)
            low, peak = level, None
    return count


def _pitch(sound: parselmouth.Sound, ceiling_hz: float) -> parselmouth.Pitch:
    """Up to the usual ceiling, unless much of the voice lies above it.

    That ceiling halves a scream, and a high one takes an ordinary voice's formants for its pitch.
    """

    def track(ceiling_hz: float) -> tuple[parselmouth.Pitch, Array]:
        pitch = sound.to_pitch_ac(_STEP_S, pitch_floor=75, pitch_ceiling=ceiling_hz)
        hertz = pitch.selected_array["frequency"]
        return pitch, hertz[hertz > 0]

    usual, voiced_hz = track(min(ceiling_hz, _USUAL_CEILING_HZ))
    if ceiling_hz <= _USUAL_CEILING_HZ or _mean(voiced_hz > 0.45 * _USUAL_CEILING_HZ) < 0.4:
        return usual
    high, voiced_hz = track(ceiling_hz)
    return high if _mean(voiced_hz > _USUAL_CEILING_HZ) > 0.05 else usual


def _pitch_measures(times_s: Array, pitch_hz: Array) -> dict[str, float]:
    voiced = pitch_hz > 0
    semitones = 12 * np.log2(np.where(voiced, pitch_hz, np.nan) / 100)
    tones, times_s = semitones[voiced], times_s[voiced]
    # Percentiles, because one octave error by the tracker would swamp the extremes.
    low, median, high = np.percentile(tones, [5, 50, 95]) if len(tones) else [math.nan] * 3
    steps = np.abs(np.diff(semitones))
    ending = slice(-max(len(tones) // 4, 5), None)
    return {
        "pitch_hz": 100 * 2 ** (median / 12),
        "pitch_peak_hz": 100 * 2 ** (high / 12),
        "pitch_range_st": high - low,
        "pitch_slope_st_s": _slope(times_s, tones),
        "pitch_final_rise_st": _mean(tones[ending]) - median,
        "pitch_change_st_s": _mean(steps[steps < 6]) / _STEP_S,
    }


def _formant_measures(formants_hz: Array) -> dict[str, float]:
    measures = {}
    for number, hertz in enumerate(formants_hz[:3], 1):
        found = hertz[np.isfinite(hertz)]
        measures[f"f{number}_hz"] = _mean(found)
        measures[f"f{number}_sd_hz"] = float(found.std()) if len(found) else math.nan
    return measures


def _mean(values: Array) -> float:
    return float(values.mean()) if len(values) else math.nan


def _slope(times_s: Array, values: Array) -> float:
    return float(np.polyfit(times_s, values, 1)[0]) if len(values) > 2 else math.nan
