"""Who is who, in composed films and dialogues."""

from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest

import affectfusion
from affectfusion import AffectFusionError, Arrays
from affectfusion.corpora import read_corpora
from affectfusion.corpora.loading import load_segments
from affectfusion.media.recording import Recording
from affectfusion.people import tracker
from tests import scenes
from tests.kit import film, still, table_of, take


def actor(corpora, number, emotion, line=1):
    name = f"01-01-0{emotion}-01-0{line}-01-{number}.mp4"
    return corpora / f"ravdess/Actor_{number}" / name, str(number)


def finals(recognizer, source, **options):
    return [row for row in recognizer.stream(source, **options) if row.final]


def test_people_keep_their_numbers_across_cuts(recognizer, corpora):
    shots = [(11, 1), (12, 3), (11, 5), (14, 4), (12, 1), (11, 3)]
    cut = scenes.cut_film([actor(corpora, *shot) for shot in shots], np.random.default_rng(0))
    rows = recognizer.score(cut.recording)
    assert [(row.person, row.status) for row in rows] == [(who, "ok") for who in "121321"]
    assert [row.start for row in rows] == pytest.approx([shot[0] for shot in cut.truth], abs=0.11)
    live = finals(recognizer, Recording(cut.recording))
    assert [replace(row, file="", person="") for row in live] == [
        replace(row, file="", person="") for row in rows
    ]


def test_a_stranger_in_the_same_place_is_someone_else(recognizer, happy, other):
    made = happy.then(other).then(happy).silent()
    rows = finals(recognizer, made.events())
    shots = [next(run) for _, run in groupby(rows, lambda row: row.person)]
    assert [row.person for row in shots] == ["1", "2", "1"]
    cuts = [0, happy.seconds, happy.seconds + other.seconds]
    assert [row.start for row in shots] == pytest.approx(cuts, abs=0.11)


def test_a_voice_stays_its_owners_during_a_cutaway(recognizer, happy, other):
    listening = (other.frames[:15] + other.frames[15:0:-1]) * 2
    rows = finals(recognizer, replace(happy, frames=[*happy.frames[:27], *listening][:56]).events())
    assert [(row.person, row.status) for row in rows] == [
        ("1", "ok"),
        ("2", "face_only"),
        ("1", "voice_only"),
    ]
    assert rows[0].voice == rows[2].voice


def test_a_photo_on_the_wall_is_no_person(recognizer, happy, other, tmp_path):
    rng = np.random.default_rng(0)
    photo = still(happy.frames[-1], other.seconds).each(
        lambda frame: (frame + rng.normal(0, 3, frame.shape)).clip(0, 255).astype(np.uint8)
    )
    room = photo.beside(other).heard(other.sound)
    (row,) = timeline = recognizer.score(room.save(tmp_path / "a.mp4"))
    assert (row.person, row.status, timeline.label) == ("1", "ok", "neutral") and row.box[0] > 480
    assert [row.box[0] > 480 for row in finals(recognizer, room.events())] == [True]
    assert recognizer.score(Arrays(frames=photo.frames, fps=30)).label == "happiness"


def test_quick_turns_go_to_the_right_faces(recognizer, corpora):
    paths = [corpora / f"javanese/0{1 + n % 2}-0{1 + n // 2}-01_01.mp4" for n in range(6)]
    talk = scenes.dialogue([(path, n % 2) for n, path in enumerate(paths)], 0.2)
    assert scenes.on_the_right_face(talk, recognizer.score(talk.recording)) > 0.9


def test_a_short_reply_stays_with_who_said_it(recognizer, happy, other):
    waiting = film(other.frames[:15] + other.frames[15:0:-1])
    words = replace(film(happy.frames[9:30]), sound=happy.sound[4800:16_000])
    pause = still(happy.frames[29], 0.5)
    made = (
        words.then(pause)
        .beside(waiting)
        .then(still(pause.frames[0], other.seconds).beside(other).heard(other.sound))
    )
    assert [row.person for row in finals(recognizer, made.events()) if row.voice] == ["1", "2"]


def test_rttm_says_who_spoke_when_and_reads_back(recognizer, happy, other, tmp_path):
    path = other.then(happy).save(tmp_path / "my talk.mp4")
    recognizer.score_into(tmp_path / "a.rttm", path)
    first, second = (line.split() for line in (tmp_path / "a.rttm").read_text().splitlines())
    assert first[:3] + first[5:] == "SPEAKER my_talk 1 <NA> <NA> 1 <NA> <NA>".split()
    start, stop = np.divide(scenes.speech_in(other.sound), 16_000)
    assert [float(field) for field in first[3:5]] == pytest.approx([start, stop - start], abs=0.25)
    again = recognizer.score(path, segments=tmp_path / "a.rttm")
    assert [(row.person, row.start) for row in again if row.voice] == [
        ("1", float(first[3])),
        ("2", float(second[3])),
    ]


@pytest.fixture(scope="module")
def dyad(happy, other, tmp_path_factory):
    listener = film(other.frames[:15] + other.frames[15:0:-1])
    return happy.beside(listener).save(tmp_path_factory.mktemp("dyad") / "a.mp4")


def test_a_tables_person_picks_the_face(dyad, tmp_path):
    columns = ("file", "label", "speaker", "person")
    rows = [(dyad, "happy", "Ana", 1), (dyad, "neutral", "Bo", 2)]
    left, right = (
        load_segments(clip, [])[0]
        for clip in read_corpora(table_of(tmp_path / "t.csv", rows, columns))
    )
    assert left.tracks["box"].values[0, 0] < 480 < right.tracks["box"].values[0, 0]
    assert left.has("speech") and not right.has("speech")
    assert affectfusion.evaluate(tmp_path / "t.csv")["face"]["accuracy"] == 1
    (alone,) = read_corpora(
        table_of(tmp_path / "t.csv", [(dyad, "sad", 2)], ("file", "label", "person"))
    )
    assert (alone.speaker, alone.person) == ("2", 0)
    with pytest.raises(AffectFusionError, match="not the number of a face"):
        read_corpora(table_of(tmp_path / "t.csv", [(dyad, "sad", "Ana", "left")], columns))


def test_given_names_name_the_people_of_a_file(recognizer, dyad, tmp_path):
    (tmp_path / "a.csv").write_text("start,end,speaker\n0,2,Ana\n")
    rows = recognizer.score(dyad, segments=tmp_path / "a.csv", per="file")
    assert [(row.person, row.status) for row in rows] == [("Ana", "ok"), ("2", "face_only")]


def test_split_channels_analyse_the_picture_once(recognizer, happy, monkeypatch):
    times_s, original = [], tracker.FaceTracker.track_frame

    def spy(self, time_s, *arguments):
        times_s.append(time_s)
        return original(self, time_s, *arguments)

    monkeypatch.setattr(tracker.FaceTracker, original.__name__, spy)
    stereo = Arrays(
        frames=happy.frames,
        fps=30,
        audio=np.stack([0 * happy.sound, happy.sound]),
        sample_rate=16_000,
    )
    rows = recognizer.score(stereo, channels="split")
    assert [(row.person, row.status) for row in rows] == [
        ("channel-1", "no_signal"),
        ("channel-2", "ok"),
    ]
    assert len(times_s) == len(set(times_s)) > 15


def test_a_profile_stays_with_its_owner_and_says_so(recognizer, happy, other, tmp_path, caplog):
    personal = affectfusion.load(profile=affectfusion.calibrate(other.save(tmp_path / "me.mp4")))
    path = other.then(happy).then(other).save(tmp_path / "a.mp4")
    plain, rows = recognizer.score(path), personal.score(path)
    changed = [a.probabilities != b.probabilities for a, b in zip(plain, rows, strict=True)]
    assert changed == [row.details["profiled"] for row in rows] == [True, False, True]
    assert "the profile was applied to person 1" in caplog.text


def test_a_black_opening_is_no_shot(recognizer, corpora):
    (row,) = recognizer.score(corpora / "javanese/01-02-03_01.mp4")
    assert (row.person, row.status, row.start) == ("1", "ok", 0)


def test_a_voice_that_begins_before_its_face_is_shown_is_that_persons(recognizer, corpora):
    first, second = (take(corpora / f"javanese/01-0{n}-01_01.mp4") for n in (1, 2))
    dark = still(0 * first.frames[0], first.seconds).heard(first.sound)
    made = dark.then(still(0 * first.frames[0], 1)).then(second)
    rows = recognizer.score(
        Arrays(frames=made.frames, fps=30, audio=made.sound, sample_rate=16_000)
    )
    assert {(row.person, row.status) for row in rows if row.voice} == {
        ("1", "voice_only"),
        ("1", "ok"),
    }


def test_someone_who_holds_their_head_still_is_no_photo(recognizer, corpora):
    takes = (1, "05-02-01-01"), (6, "02-02-01-01")
    shots = [(corpora / f"ravdess/Actor_0{n}/01-01-{take}-0{n}.mp4", n) for n, take in takes]
    film = scenes.cut_film(shots, np.random.default_rng(0), sound=False)
    assert {row.person for row in recognizer.score(film.recording) if row.face} == {"1", "2"}
