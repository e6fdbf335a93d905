"""Spectra, prosody and the VAD's input, against librosa, Praat and known signals."""

from itertools import pairwise

import librosa
import numpy as np
import parselmouth
import pytest

from affectfusion.core.graphs import Graph
from affectfusion.media.recording import read_sound
from affectfusion.sample import SPEECH
from affectfusion.voice.prosody import PROSODY_MEASURES, prosody
from affectfusion.voice.spectrum import log_mel_db, mfcc
from affectfusion.voice.vad import VadSettings, VoiceActivityDetector
from tests.kit import take


def test_spectrum_and_mfcc_equal_librosa():
    speech = take(SPEECH).sound[8000:30_000]
    power = np.abs(librosa.stft(speech, n_fft=400, hop_length=160, pad_mode="reflect")) ** 2
    expected = librosa.power_to_db(librosa.filters.mel(sr=16_000, n_fft=400, n_mels=80) @ power)
    assert log_mel_db(speech) == pytest.approx(expected.T, abs=0.01)
    assert mfcc(log_mel_db(speech)) == pytest.approx(librosa.feature.mfcc(S=expected).T, abs=0.02)


def syllables(start_hz, end_hz, per_second):
    time = np.arange(32_000) / 16_000
    phase = 2 * np.pi * np.cumsum(np.geomspace(start_hz, end_hz, len(time))) / 16_000
    buzz = sum(np.sin(k * phase) / k for k in range(1, 12))
    return 0.1 * buzz * (0.1 + np.sin(np.pi * per_second * time) ** 2)


@pytest.mark.parametrize(("start_hz", "end_hz", "rate"), [(120, 240, 3), (300, 150, 5)])
def test_prosody_finds_a_known_melody_and_rate(start_hz, end_hz, rate):
    values = prosody(syllables(start_hz, end_hz, rate))
    assert tuple(values) == PROSODY_MEASURES
    assert values["pitch_hz"] == pytest.approx((start_hz * end_hz) ** 0.5, rel=0.03)
    assert values["pitch_slope_st_s"] == pytest.approx(6 * np.sign(end_hz - start_hz), rel=0.05)
    assert values["pitch_range_st"] == pytest.approx(10.8, abs=0.7)
    assert values["speech_rate_hz"] == pytest.approx(rate, abs=0.5)


def test_only_the_level_depends_on_gain():
    sound = syllables(150, 200, 4)
    loud, quiet = prosody(sound), prosody(sound / 10)
    assert loud.pop("intensity_db") - quiet.pop("intensity_db") == pytest.approx(20)
    assert loud == pytest.approx(quiet, rel=1e-3, abs=1e-3)


def test_leaving_out_formants_changes_no_other_measure():
    sound = syllables(150, 200, 4)
    without = prosody(sound, formants=None)
    assert tuple(without) == PROSODY_MEASURES[:-6]
    assert without.items() <= prosody(sound).items()


def test_a_whisper_has_no_pitch():
    assert np.isnan(prosody(np.random.default_rng(0).normal(size=3000))["pitch_hz"])


@pytest.mark.parametrize(("actor", "ceiling_hz"), [("01", 5000), ("02", 5500), ("05", 5000)])
def test_formants_are_those_of_praats_settings_for_the_voice(corpora, actor, ceiling_hz):
    measured, expected = [], []
    for clip in corpora.glob(f"ravdess/Actor_{actor}/01-01-01-*.mp4"):
        speech = read_sound(clip)
        sound = parselmouth.Sound(speech.astype(float), 16_000)
        pitch, formants = sound.to_pitch(), sound.to_formant_burg(None, 5, ceiling_hz)
        voiced_s = pitch.xs()[pitch.selected_array["frequency"] > 0]
        hertz = [[formants.get_value_at_time(n, at_s) for n in (1, 2, 3)] for at_s in voiced_s]
        expected.append(np.nanmean(hertz, axis=0))
        measured.append([prosody(speech)[f"f{number}_hz"] for number in (1, 2, 3)])
    assert np.mean(measured, axis=0) == pytest.approx(np.mean(expected, axis=0), rel=0.05)


def test_silero_hears_each_tick_after_the_end_of_the_one_before(monkeypatch):
    silero_inputs, run = [], Graph.run
    monkeypatch.setattr(
        Graph,
        "run",
        lambda graph, inputs: silero_inputs.extend(inputs["ticks"]) or run(graph, inputs),
    )
    ticks, detector = (
        syllables(150, 300, 3)[:8192].astype(np.float32).reshape(-1, 512),
        VoiceActivityDetector(VadSettings()),
    )
    for batch in (ticks[:5], ticks[5:6], ticks[6:]):
        detector(batch)
    assert len(silero_inputs) == 16 and not silero_inputs[0][:64].any()
    for before, tick in pairwise(silero_inputs):  # Each has its own gain.
        assert len(tick) == 576 and np.corrcoef(before[-64:], tick[:64])[0, 1] > 0.999
