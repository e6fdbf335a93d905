"""Voices without faces."""

from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest

from affectfusion import AffectFusionError, Arrays
from affectfusion.core.arrays import l2_normalise
from affectfusion.media.recording import Recording, read_sound
from affectfusion.people.embeddings import SpeakerEmbeddingSettings, SpeakerStats, voice_evidence
from affectfusion.results.rttm import read_rttm
from affectfusion.segments.intervals import total_duration_s
from affectfusion.voice.segmentation import segment_speakers
from affectfusion.voice.speaker_embedding import speaker_embedding
from tests import scenes
from tests.kit import sound_only

SENTENCES = ("DFA", "IOM", "ITS", "TAI", "TIE", "TSI")
EMOTIONS = ("NEU", "ANG", "SAD", "HAP", "FEA", "DIS")


@pytest.fixture
def line(corpora):
    """One of a CREMA-D test actor's."""

    def find(actor, index, emotion="NEU"):
        return corpora / f"crema-d/audio/{actor}_{SENTENCES[index]}_{emotion}_XX.opus", str(actor)

    return find


@pytest.fixture
def readers(corpora):
    """A woman and a man whom no network has heard, each in pieces of two seconds."""
    paths = [next(corpora.glob(f"librispeech/{number}-*")) for number in (250, 26)]
    return [
        [(piece, path.name) for piece in read_sound(path)[:128_000].reshape(4, -1)]
        for path in paths
    ]


def speakers(rows):
    return [name for name, _ in groupby(row.person for row in rows if row.voice)]


@pytest.mark.parametrize("gap_s", [0, 0.2])
def test_quick_turns_are_cut_where_the_voice_changes(recognizer, readers, gap_s):
    talk = scenes.conversation([readers[n % 2][n // 2] for n in range(8)], [gap_s] * 8)
    rows = recognizer.score(talk.recording)
    assert speakers(rows) == ["offscreen", "offscreen-2"] * 4
    assert scenes.share_right(talk.truth, rows) > 0.93
    live = [row for row in recognizer.stream(Recording(talk.recording)) if row.final]
    assert [replace(row, file="") for row in live] == [replace(row, file="") for row in rows]


def test_one_actor_is_one_person_in_every_emotion(recognizer, line):
    turns = [line(1012, index, emotion) for index, emotion in enumerate(EMOTIONS)]
    assert speakers(recognizer.score(scenes.conversation(turns, [0.5] * 6).recording)) == [
        "offscreen"
    ]


def test_the_number_of_speakers_is_kept_to(recognizer, line):
    turns = [line((1004, 1036, 1012)[n % 3], n // 3) for n in range(6)]
    talk = scenes.conversation(turns, [0.5] * 6).recording
    for count in (1, 2, 3, 4):
        assert len(recognizer.score(talk, speakers=count).people) == count
    with pytest.raises(AffectFusionError, match="each is one speaker"):
        recognizer.score(talk, speakers=2, channels="split")


def test_a_short_reply_is_not_the_next_speakers(recognizer, readers):
    woman, man = readers
    turns = [woman[0], man[0], (woman[1][0][:11_000], "woman"), man[1]]
    rows = recognizer.score(scenes.conversation(turns, [0.5, 0.5, 1.5, 0]).recording)
    assert speakers(rows) == ["offscreen", "offscreen-2"] * 2


def test_speech_that_overlaps_is_marked(recognizer, readers):
    turns = [pieces[1] for pieces in readers]
    at_once, in_turn = (
        recognizer.score(scenes.conversation(turns, [gap_s, 0]).recording) for gap_s in (-1.2, 0.1)
    )
    each_s = [rows.overall.details["overlap_s"] for rows in at_once.people.values()]
    assert len(each_s) == 2 and all(0.4 < seconds < 1.5 for seconds in each_s)
    assert in_turn.overall.details["overlap_s"] == 0


def test_the_echo_of_a_lone_voice_is_no_overlap(recognizer, readers):
    speech, _ = readers[0][1]
    echoing = speech + 0.3 * np.roll(speech, 2000)
    assert segment_speakers(echoing).overlap.max() > 1
    rows = recognizer.score(Arrays(audio=echoing, sample_rate=16_000))
    assert rows.overall.details["overlap_s"] == 0


def test_live_names_a_new_voice_before_its_turn_ends(recognizer, line):
    talk = scenes.conversation([line(1004, 3), line(1036, 4)], [0.6, 0])
    rows = [row for row in recognizer.stream(Recording(talk.recording)) if not row.final]
    assert speakers(rows) == ["offscreen", "offscreen-2"]


def test_a_speaker_embedding_ignores_the_gain_and_takes_any_length(line):
    def embedded(samples):
        return speaker_embedding(
            samples, segment_speakers(samples).speaker, SpeakerEmbeddingSettings().resemblyzer_share
        )

    samples = read_sound(line(1004, 0)[0])
    assert embedded(samples) @ embedded(samples / 50) > 0.999
    for length in (512, 15_999, 120_000):
        assert np.linalg.norm(embedded(np.resize(samples, length))) == pytest.approx(1)


def test_the_order_of_turns_does_not_change_a_voice():
    rng = np.random.default_rng(0)
    settings = SpeakerEmbeddingSettings()
    turns = [
        SpeakerStats.from_embedding(
            l2_normalise(rng.normal(1, 1, 16)), rng.uniform(0.3, 6), settings
        )
        for _ in range(9)
    ]
    sums = [sum(order, SpeakerStats()) for order in (turns[1:], turns[:0:-1])]
    assert np.ptp(voice_evidence(sums, turns[:1], settings)) < 1e-9


@pytest.mark.parametrize("channels", ["mix", "split"])
def test_a_constant_offset_in_the_samples_changes_nothing(recognizer, readers, channels):
    quiet = 0.05 * np.concatenate([samples for samples, _ in readers[0]])
    clean, shifted = (
        recognizer.score(
            Arrays(audio=np.array([quiet, 0 * quiet]) + offset, sample_rate=16_000),
            channels=channels,
        )
        for offset in (0, np.float32([[0.3], [-0.2]]))
    )
    assert [(row.person, row.label) for row in shifted] == [
        (row.person, row.label) for row in clean
    ]
    assert shifted.overall.spoken == pytest.approx(np.array(clean.overall.spoken), abs=0.07)


def test_a_reader_over_music_stays_one_person(recognizer, readers, corpora):
    speech = np.concatenate([samples for samples, _ in readers[0]])
    music = read_sound(next(corpora.glob("sounds/music/tchaikovsky*")))[160_000:][: len(speech)]
    mixed = speech + music * 0.4 * speech.std() / music.std()
    assert list(recognizer.score(Arrays(audio=mixed, sample_rate=16_000)).people) == ["offscreen"]


def test_a_surround_mix_keeps_its_dialogue(recognizer, readers, corpora, tmp_path):
    speech = np.concatenate([samples for samples, _ in readers[0]])
    music = read_sound(next(corpora.glob("sounds/music/tchaikovsky*")))[160_000:][: len(speech)]
    music *= 0.3 * speech.std() / music.std()
    rumble = 6 * speech.std() * np.sin(np.arange(len(speech)) * 2 * np.pi * 45 / 16_000)
    surround = sound_only(np.array([music, music, speech, rumble, music, music]))
    mixed, alone = (
        recognizer.score(made.save(tmp_path / "a.wav", layout=layout))
        for made, layout in ((surround, "5.1"), (sound_only(speech), "mono"))
    )
    assert list(mixed.people) == ["offscreen"]
    assert total_duration_s(mixed.overall.spoken) > total_duration_s(alone.overall.spoken) - 0.2


def test_both_speakers_of_an_overlap_have_it_in_the_rttm(recognizer, readers, tmp_path):
    woman, man = readers
    talk = scenes.conversation([woman[0], man[0], woman[1], man[1]], [0.3, 0.3, -1.2, 0])
    recognizer.score(talk.recording).save(tmp_path / "a.rttm")
    middle_s = (talk.truth[3][0] + talk.truth[2][1]) / 2
    turns = [span for _, span in read_rttm(tmp_path / "a.rttm")]
    assert {t.speaker for t in turns if t.start_s < middle_s < t.end_s} == {
        "offscreen",
        "offscreen-2",
    }
