"""Corrections follow a person by time and place, whatever number that person has now."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import affectfusion
from affectfusion.results.correction_anchors import add_anchors, resolve_people
from affectfusion.results.correction_table import Anchor, Correction, read_corrections
from affectfusion.results.prediction import Prediction
from affectfusion.review.edits import Edit
from affectfusion.review.loading import open_review
from tests.kit import read_csv

RELEASED = Path(__file__).parents[1] / "released/0.2.0"
RENUMBERED = {"recordings": {}}


@pytest.fixture
def study(tmp_path):
    """As 0.2.0 left it: the left face is labelled and cut short, and the right one is Ann."""
    for name in ("pair.mp4", "default.csv", "default.csv.json", "default.corrections.csv"):
        shutil.copy(RELEASED / name, tmp_path)
    return tmp_path


def swapped(study):
    """The same results from a release that numbers the two faces the other way round."""
    stored = affectfusion.read(study / "default.csv").select(file="pair.mp4")
    rows = [replace(row, person="21"[int(row.person) - 1], end=row.end - 0.1) for row in stored]
    replace(stored, predictions=rows, about=RENUMBERED).save(study / "new.csv")
    return study / "new.csv"


def by_side(timeline):
    return {(row.box[0] > 256, row.person, row.details.get("corrected")) for row in timeline}


def test_version_1_follows_the_faces_into_renumbered_results(study, caplog):
    fixed = affectfusion.read(swapped(study), corrections=study / "default.corrections.csv")
    assert by_side(fixed) == {
        (False, "2", "relabelled"),
        (False, "2", "unusable"),
        (True, "Ann", None),
    }
    assert not caplog.text


def test_a_name_without_an_anchor_is_reported_and_kept(study, caplog):
    results, table = swapped(study), (study / "default.corrections.csv").rename(study / "anna.csv")
    fixed = affectfusion.read(results, corrections=table)
    assert by_side(fixed) == {
        (False, "2", "relabelled"),
        (False, "2", "unusable"),
        (True, "1", None),
    }
    assert 'no row fits 1 correction: person 2 as "Ann"' in caplog.text
    open_review(study / "pair.mp4", results, table, study).edit(
        0, Edit(row=0, label="fear"), blind=False
    )
    assert [(row["name"], row["corrections_version"]) for row in read_csv(table)] == [
        *[("", "2")] * 3,
        ("Ann", "1"),
    ]


def test_scoring_again_migrates_the_table_before_it_replaces_the_results(study, recognizer):
    table = study / "default.corrections.csv"
    before = read_corrections(table)
    recognizer.score_into(study / "default.csv", study / "pair.mp4", overwrite=True)
    after = read_corrections(table)
    assert after == before and {
        (correction.version, bool(correction.box)) for correction in after
    } == {(2, True)}
    fixed = affectfusion.read(study / "default.csv", corrections=table)
    assert {row.person for row in fixed if row.box and row.box[0] > 256} == {"Ann"}


def test_a_coders_codes_are_compared_with_the_face_that_they_were_for(study):
    tables = affectfusion.analyse(swapped(study), codes=study / "default.corrections.csv")
    stored = affectfusion.analyse(study / "default.csv", codes=study / "default.corrections.csv")
    assert tables["agreement"].seconds.item() == pytest.approx(stored["agreement"].seconds.item())


def face(person, seat, start=0.0, end=3.0):
    return Prediction("a.mp4", person, start, end, box=(200 * seat, 50, 100, 120))


def voice(person):
    return Prediction("a.mp4", person, 0.0, 3.0, branches={"voice": {"neutral": 1.0}})


@given(st.permutations("1234"), st.sets(st.integers(0, 3), max_size=2), st.floats(0, 1))
def test_a_correction_reaches_its_own_seat_or_nobody(numbers, left, late_s):
    old = [face(str(seat + 1), seat) for seat in range(4)]
    new = [face(numbers[seat], seat, late_s) for seat in range(4) if seat not in left]
    names = [Correction(Path("a.mp4"), str(seat + 1), name=f"seat {seat}") for seat in range(3)]
    corrections = add_anchors([*names, Correction(Path("a.mp4"), "4", same_as="1")], old)
    fitting, unfit, _ = resolve_people(corrections, new, RENUMBERED)
    wanted = {(numbers[seat], f"seat {seat}") for seat in range(3) if seat not in left}
    wanted |= set() if left & {0, 3} else {(numbers[3], numbers[0])}
    assert {(correction.person, correction.new_name) for correction in fitting} == wanted
    assert len(fitting) + len(unfit) == 4


def test_two_names_for_people_who_are_one_now_conflict():
    old = [face("1", 0, 0, 3), face("2", 0, 3, 6)]
    names = [Correction(Path("a.mp4"), "1", name="Ann"), Correction(Path("a.mp4"), "2", name="Bo")]
    merged = [face("1", 0, 0, 6)]
    assert resolve_people(add_anchors(names, old), merged, RENUMBERED) == ([], [], names)
    agreed = [names[0], replace(names[1], name="", same_as="1")]
    assert resolve_people(add_anchors(agreed, old), merged, RENUMBERED) == ([names[0]], [], [])


def test_a_name_for_a_voice_off_screen_does_not_pass_to_a_person_with_a_face():
    named = Correction(Path("a.mp4"), "offscreen", name="Host", anchor=Anchor((0.0, 2.5)))
    assert resolve_people([named], [voice("1")], RENUMBERED).unfit == [named]
    assert (
        resolve_people([named], [voice("offscreen-2")], RENUMBERED).fitting[0].person
        == "offscreen-2"
    )


def test_a_face_in_the_next_shot_does_not_inherit_a_correction():
    named = add_anchors([Correction(Path("a.mp4"), "1", name="Ann")], [face("1", 0, 0, 3)])
    assert resolve_people(named, [face("1", 0, 2.9, 6)], RENUMBERED).unfit == named
