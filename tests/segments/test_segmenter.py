import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from affectfusion.media.events import Sound
from affectfusion.sample import SPEECH
from affectfusion.segments.segmenter import Segmenter
from affectfusion.segments.window_boundaries import SegmentationSettings, find_window_length
from affectfusion.voice.vad import TICK_S
from tests.kit import difference, film, sound_only, still, take


@given(st.lists(st.integers(1, 300), min_size=2, max_size=12))
def test_segments_last_from_half_a_second_to_six(lengths):
    speaking = np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)
    start = 0
    for now in range(1, len(speaking) + 1):
        if cut := find_window_length(
            speaking[start:now], np.ones(now - start), SegmentationSettings()
        ):
            assert 0.5 <= cut * TICK_S <= 6.05 and start + cut <= now
            start += cut
        assert (now - start) * TICK_S <= 6.05


def segment_outlines(events):
    return [
        (s.start_s, round(s.end_s, 6), s.has("speech") and len(s.speech))
        for s in Segmenter([]).run(events)
    ]


@settings(max_examples=6)
@given(st.integers(100, 9000))
def test_cuts_do_not_depend_on_how_sound_is_chunked(size):
    sound = take(SPEECH).sound
    chunks = [Sound(i / 16_000, sound[i : i + size]) for i in range(0, len(sound), size)]
    assert segment_outlines(chunks) == segment_outlines(sound_only(sound).events())


def test_the_cut_falls_in_the_pause_between_sentences():
    sound = take(SPEECH).sound
    first, second = Segmenter([]).run(sound_only(sound).events())
    at = round(first.end_s * 16_000)
    assert first.end_s == second.start_s and first.has("speech") and second.has("speech")
    assert np.abs(sound[at - 2000 : at + 2000]).max() < 0.01


def test_silence_around_speech_changes_nothing(recognizer, happy, tmp_path):
    bare = recognizer.score(sound_only(happy.sound).save(tmp_path / "a.wav"))
    padded = recognizer.score(sound_only(np.pad(happy.sound, 70_001)).save(tmp_path / "b.wav"))
    assert difference(bare.overall.voice, padded.overall.voice) < 0.01


@pytest.mark.parametrize("talker_side", [0, 1])
def test_the_voice_goes_to_the_mouth_that_moves(happy, other, talker_side):
    talker, listener = (happy, other) if talker_side == 0 else (other, happy)
    resting = film((listener.frames[:9] + listener.frames[9:0:-1]) * 9).until(talker.seconds)
    pair = (talker.beside(resting) if talker_side == 0 else resting.beside(talker)).heard(
        talker.sound
    )
    candidates = list(Segmenter([]).run_online(pair.events()))
    assert [(c.person.name, c.segment.has("speech")) for c in candidates] == [
        ("1", talker_side == 0),
        ("2", talker_side == 1),
    ]


def test_people_who_take_turns_keep_their_numbers_and_voices(happy, other):
    first = happy.beside(still(other.frames[0], 1))
    second = still(happy.frames[-1], other.seconds).beside(other).heard(other.sound)
    candidates = list(Segmenter([]).run_online(first.then(second).events()))
    assert {c.person.name for c in candidates} == {"1", "2"}
    assert [c.person.name for c in candidates if c.segment.has("speech")] == ["1", "2"]


def test_a_voice_off_screen_is_not_pinned_on_a_silent_face(happy, other):
    # The real first second, before he speaks, to and fro.
    waiting = other.frames[:15] + other.frames[15:0:-1]
    silent = film(waiting * 2)
    candidates = list(Segmenter([]).run_online(silent.heard(happy.sound).events()))
    assert [(c.person.name, c.segment.has("speech")) for c in candidates] == [
        ("1", False),
        ("offscreen", True),
    ]


def test_only_the_tracks_that_are_needed_are_computed(happy):
    (segment,) = Segmenter(["pose"]).run(happy.events())
    assert set(segment.tracks) == {"box", "mesh", "hidden", "pose"}


def test_a_smile_divides_a_sentence_whose_speech_stays_whole(corpora, happy):
    calm = take(corpora / "crema-d/video/1001_DFA_NEU_XX.flv").frames[0]
    made = still(calm, 1).then(still(happy.frames[-1], 1)).then(still(calm, 1))
    dubbed = made.heard(take(corpora / "emodb/03b02Na.opus").sound)
    parts = list(Segmenter([], prominent=True).run(dubbed.events()))
    assert [part.start_s for part in parts] == pytest.approx([0, 1, 2], abs=0.05)
    assert all(part.speech is parts[0].speech for part in parts)
    assert sum(part.speech_s for part in parts) == pytest.approx(
        len(parts[0].speech) / 16_000, 0.01
    )


def test_talking_is_no_change_of_expression(happy, other):
    for made in (happy, other, happy.silent(), other.silent()):
        assert len(list(Segmenter([]).run(made.events()))) == 1
