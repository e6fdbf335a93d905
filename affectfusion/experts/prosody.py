"""`prosody`: the classic hand-made features of speech."""

from dataclasses import dataclass

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.networks import Network
from affectfusion.experts.standard import StandardExpert
from affectfusion.segments.records import Segment
from affectfusion.voice.formants import wideband
from affectfusion.voice.prosody import PITCH_CEILING_HZ, prosody
from affectfusion.voice.spectrum import levelled, mel_db, mfcc


@dataclass(frozen=True)
class Prosody(StandardExpert):
    """MFCC, filter-bank energies, pitch, intensity, formants and speech rate.

    `level` uses the absolute loudness too, which helps only with one microphone and gain.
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
            segment.speech, pitch_ceiling_hz=self.pitch_ceiling_hz, formants=wideband
        )
        for name in ("pitch_hz", "pitch_peak_hz"):
            measures[name] = np.log(measures[name])
        decibels = mel_db(levelled(segment.speech))
        # A floor, so that the room's noise between the words counts for little.
        decibels = np.maximum(decibels, decibels.max() - 55)
        bands = decibels.reshape(len(decibels), -1, 5).mean(axis=2)
        frames = np.hstack([mfcc(decibels), bands])
        change = frames[2:] - frames[:-2]
        spectral = [
            frames.mean(0),
            frames.std(0),
            *np.percentile(frames, [10, 90], 0),
            change.std(0),
        ]
        return np.concatenate([list(measures.values()), *spectral])[None]

    def rows(self, features: Array) -> Array:
        return features if self.level else features[:, 1:]

    def columns(self, width: int) -> Array:
        return self.rows(np.arange(width)[None])[0]
