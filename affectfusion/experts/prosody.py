"""`prosody`: the classic hand-made features of speech."""

from dataclasses import dataclass

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.networks import Network
from affectfusion.experts.standard import StandardExpert
from affectfusion.segments.segment import Segment
from affectfusion.voice.formants import wideband_formants
from affectfusion.voice.prosody import PITCH_CEILING_HZ, prosody
from affectfusion.voice.spectrum import log_mel_db, mfcc, normalise_level

# Energies further than this below the segment's peak are raised to that floor, so that background
# noise between the words counts for little.
_DYNAMIC_RANGE_DB = 55
# The number of neighbouring mel bands that are averaged into one filter-bank energy.
_MELS_PER_BAND = 5


@dataclass(frozen=True)
class Prosody(StandardExpert):
    """MFCC, filter-bank energies, pitch, intensity, formants and speech rate.

    Attributes
    ----------
    level
        Whether the head also uses the absolute loudness, which is the first feature. That helps
        only if all recordings have the same microphone and gain.
    pitch_ceiling_hz
        The highest pitch that is searched for.
    """

    level: bool = False
    pitch_ceiling_hz: int = PITCH_CEILING_HZ
    modality = "voice"
    needs = ("speech",)
    extract_settings = ("pitch_ceiling_hz",)

    def __post_init__(self) -> None:
        if self.pitch_ceiling_hz < 150:
            raise ValueError("pitch_ceiling_hz must be 150 or more")

    def extract(self, segment: Segment, network: Network | None) -> Array:
        assert segment.speech is not None
        measures = prosody(
            segment.speech, pitch_ceiling_hz=self.pitch_ceiling_hz, formants=wideband_formants
        )
        for name in ("pitch_hz", "pitch_peak_hz"):
            measures[name] = np.log(measures[name])
        decibels = log_mel_db(normalise_level(segment.speech))
        decibels = np.maximum(decibels, decibels.max() - _DYNAMIC_RANGE_DB)
        bands = decibels.reshape(len(decibels), -1, _MELS_PER_BAND).mean(axis=2)
        frames = np.hstack([mfcc(decibels), bands])
        deltas = frames[2:] - frames[:-2]
        spectral = [
            frames.mean(0),
            frames.std(0),
            *np.percentile(frames, [10, 90], 0),
            deltas.std(0),
        ]
        return np.concatenate([list(measures.values()), *spectral])[None]

    def rows(self, features: Array) -> Array:
        return features if self.level else features[:, 1:]

    def columns(self, width: int) -> Array:
        return self.rows(np.arange(width)[None])[0]
