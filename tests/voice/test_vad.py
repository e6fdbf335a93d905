"""Voice activity detection finds speech and screams, and nothing else."""

import numpy as np
import pytest

from affectfusion.media.recording import Recording, read_sound
from affectfusion.segments.segmenter import Segmenter
from affectfusion.voice.prosody import prosody
from tests.kit import sound_only


def speech_in(source):
    return [segment for segment in Segmenter([]).run(source) if segment.has("speech")]


def test_screams_are_heard(corpora):
    clips = sorted(corpora.glob("ravdess/*/01-01-06-02-*-?[02468].mp4"))
    assert sum(bool(speech_in(Recording(clip, picture=False))) for clip in clips) >= 47


def test_all_of_a_shout_is_heard(corpora):
    segments = speech_in(Recording(corpora / "javanese/02-01-06_01.mp4", picture=False))
    assert sum(segment.speech_s for segment in segments) > 2.6


def test_sounds_that_nothing_learned_from_are_not_speech(corpora):
    paths = [*corpora.glob("sounds/noise/[!b]*-5-*"), corpora / "sounds/music/tchaikovsky.opus"]
    assert len(paths) == 7 and not any(speech_in(Recording(path)) for path in paths)


@pytest.mark.parametrize("name", ["noise/dog-bark-2-114587-A", "music/trumpet"])
def test_a_sound_before_a_sentence_is_no_part_of_it(corpora, name):
    sound, speech = (read_sound(corpora / f"{n}.opus") for n in (f"sounds/{name}", "emodb/03a01Nc"))
    joined = np.concatenate([sound[:24_000], np.zeros(9600, np.float32), speech])
    (segment,) = speech_in(sound_only(joined).events())
    assert segment.speech_start_s == pytest.approx(2.1, abs=0.2)


def test_a_scream_keeps_its_pitch_and_ordinary_speech_its_measures(corpora):
    (scream,) = speech_in(Recording(corpora / "ravdess/Actor_24/01-01-06-02-01-01-24.mp4"))
    assert prosody(scream.speech)["pitch_hz"] == pytest.approx(592, rel=0.05)
    for path in sorted(corpora.glob("emodb/*a01N*")):
        assert prosody(read_sound(path)) == prosody(read_sound(path), pitch_ceiling_hz=600)
