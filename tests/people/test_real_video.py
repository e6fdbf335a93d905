"""People as a viewer counts them, and speech on who said it, in real video."""

import json
from itertools import pairwise

import numpy as np
import pytest

import affectfusion
from tests import scenes


@pytest.fixture(scope="module")
def wild(corpora):
    return lambda name: corpora / f"wild-video/{name}.mp4"


def speakers(rows):
    return {row.person for row in rows if row.voice}


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("drama-04", 1),
        ("drama-05", 1),
        ("drama-06", 1),
        ("drama-12", 2),
        ("dissolve", 1),
        ("dispute", 2),
        ("debate", 2),
    ],
)
def test_faces_are_counted_and_numbered_without_gaps(recognizer, wild, name, count):
    people = recognizer.score(wild(name)).people
    assert sorted(people) == [str(number + 1) for number in range(count)]
    assert all(a.end <= b.start for rows in people.values() for a, b in pairwise(rows))


def test_a_performer_is_one_person_across_cuts_and_the_audience_is_silent(recognizer, wild):
    rows = recognizer.score(wild("stage"))
    (performer,) = speakers(rows)
    seen_s = [row.start for row in rows.select(person=performer) if row.box]
    assert min(seen_s) < 1 and max(seen_s) > 3.5
    # The audience shows only in the last shot, and the pianist only in the first.
    assert all(row.end <= 3.7 or row.start >= 7.8 for row in rows if row.person != performer)


@pytest.mark.parametrize("name", ["canteen", "restaurant", "car"])
def test_someone_who_talks_alone_keeps_their_speech(recognizer, wild, name):
    assert speakers(recognizer.score(wild(name))) == {"1"}


def test_a_voice_that_is_laid_over_a_talking_face_is_offscreen(recognizer, wild):
    made = scenes.dubbed(scenes.sampled(wild("witness-1")), scenes.sampled(wild("witness-3")))
    timeline = recognizer.score(made)
    assert speakers(timeline) == {"offscreen"}
    assert [entry["av_offset_s"] for entry in timeline.about["recordings"].values()] == [None]


@pytest.mark.parametrize("shift_s", [-0.25, 0.25])
def test_late_or_early_sound_goes_to_the_right_face_and_keeps_its_times(recognizer, wild, shift_s):
    talker, other = (scenes.sampled(wild(name)) for name in ("address-4", "address-3"))
    in_step, shifted = (
        recognizer.score(scenes.side_by_side(talker, other, 1, shift_s=s)) for s in (0, shift_s)
    )
    assert speakers(in_step) == speakers(shifted) == {"2"}
    before, after = (
        next(iter(t.about["recordings"].values()))["av_offset_s"] for t in (in_step, shifted)
    )
    assert after - before == pytest.approx(shift_s, abs=0.03)
    assert shifted.select(person=1).overall.span == in_step.select(person=1).overall.span


def test_the_offset_is_in_the_sidecar(recognizer, wild, tmp_path):
    paths = [wild("drama-09"), wild("sky")]
    recognizer.score_into(tmp_path / "a.csv", paths, jobs=1)
    recordings = json.loads((tmp_path / "a.csv.json").read_text())["recordings"]
    assert list(recordings) == list(affectfusion.read(tmp_path / "a.csv").files)
    assert [entry["av_offset_s"] for entry in recordings.values()] == [
        pytest.approx(0.24, abs=0.04),
        None,
    ]


def test_one_sentence_stays_on_one_of_two_moving_mouths(recognizer, corpora):
    talker, other = (
        scenes.sampled(corpora / f"javanese/{name}_01.mp4") for name in ("05-01-01", "07-02-02")
    )
    assert speakers(recognizer.score(scenes.side_by_side(talker, other, 0))) == {"1"}


def test_a_face_that_shows_for_a_moment_gets_only_that_moment(recognizer, wild):
    clip = scenes.sampled(wild("address-4")).until(6)
    frames = [
        frame if 20 <= index < 27 else np.full_like(frame, 90)
        for index, frame in enumerate(clip.frames)
    ]
    made = affectfusion.Arrays(frames=frames, fps=10)
    (row,) = recognizer.score(made).select(person=1)
    assert row.span == pytest.approx((2.0, 2.7), abs=0.11)
    steps = recognizer.score(made, every=1.0)
    assert [step.status == "no_signal" for step in steps] == [True, True, False, True, True, True]
