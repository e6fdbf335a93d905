"""Selecting, merging and resampling rows, and the schema that says how."""

import re

import pytest

from affectfusion import AffectFusionError, Prediction, Timeline
from affectfusion.face.action_units import ACTION_UNITS
from affectfusion.results.columns import Columns
from affectfusion.results.merging import merge_predictions
from affectfusion.results.prediction import Gesture
from affectfusion.results.schema import COLUMN_GROUPS, SCALES
from affectfusion.scoring.options import REQUESTABLE_GROUPS
from affectfusion.voice.prosody import PROSODY_MEASURES
from tests.kit import ROOT

COLUMNS = Columns(("neutral", "anger"), groups=("aus", "quality"))


def row(file, person, start, end, anger, **fields):
    shares = {"neutral": 1 - anger, "anger": anger}
    return Prediction(file, person, start, end, shares, {"face": shares}, **fields)


def test_person_1_of_two_recordings_is_never_pooled():
    rows = [row("day1/a.mp4", "1", 0, 1, 0.9), row("day1/b.mp4", "1", 0, 5, 0.1)]
    timeline = Timeline([*rows, row("day2/b.mp4", "2", 0, 1, 0.8)], COLUMNS)
    assert timeline.select(file="a.mp4", person=1).label == "anger"
    assert timeline.select(file="/moved/day1/b.mp4").people["1"].label == "neutral"
    for choice, words in [
        ({"person": 1}, "several recordings"),
        ({"file": "b.mp4"}, "fits several"),
        ({"file": "c.mp4"}, "not among"),
        ({"file": "a.mp4", "person": 2}, "There is: 1"),
    ]:
        with pytest.raises(AffectFusionError, match=words):
            timeline.select(**choice)


def test_a_grid_keeps_gaps_sums_and_events():
    nod = Gesture("nod", 1.1, 1.4)
    first = row("a", "1", 0, 1.5, 1.0, details={"speech_s": 1.2}, events=(nod,))
    rows = [first, row("a", "1", 1.5, 2, 0.0), row("a", "2", 1, 2, 0.2), row("a", "1", 3, 3.5, 0.3)]
    grid = Timeline([*rows, row("b", "1", 0, 0.5, 0.7)], COLUMNS).resample(1)
    person_1, person_2 = grid.select(file="a").people.values()
    assert (
        [p.span for p in person_1]
        == [p.span for p in person_2]
        == [(0, 1), (1, 2), (2, 3), (3, 3.5)]
    )
    assert [p.probabilities.get("anger") for p in person_1] == [1, 0.5, None, 0.3]
    assert [p.status for p in person_2] == ["no_signal", "face_only", "no_signal", "no_signal"]
    assert [p.details["speech_s"] for p in person_1.predictions[:2]] == pytest.approx([0.8, 0.4])
    assert [p.events for p in person_1] == [(), (nod,), (), ()]
    assert [p.span for p in grid.select(file="b")] == [(0, 0.5)]


def test_each_column_merges_by_its_rule():
    long = {"roll": 179.0, "yaw": 10.0, "face_frames": 30, "cue": "thinking", "reason": "calm"}
    short = {"roll": -177.0, "yaw": -10.0, "face_frames": 10, "cue": "unsure", "reason": "loud"}
    merged = merge_predictions(
        [row("a", "1", 0, 3, 0.4, details=long), row("a", "1", 3, 4, 1, details=short)]
    )
    assert abs(merged.details["roll"]) == pytest.approx(180, abs=0.01)
    assert {**merged.details, "roll": 0} == {
        **{"roll": 0, "yaw": 5, "face_frames": 40, "cue": "thinking", "reason": "loud"}
    }


def test_the_rows_of_a_studio_log_merge_and_keep_the_first_clock():
    rows = [row("live", "1", t, t + 1, 0.9, details={"clock": f"10:00:0{t}"}) for t in (0, 1)]
    assert Timeline(rows, COLUMNS).overall.details["clock"] == "10:00:00"


def test_a_detail_that_no_column_holds_is_refused():
    assert tuple(COLUMN_GROUPS["prosody"]) == PROSODY_MEASURES
    with pytest.raises(AffectFusionError, match='"heart_rate"'):
        Prediction("a", details={"heart_rate": 60})


def test_the_dictionary_has_each_column_with_its_type_unit_and_rule():
    kinds = {"text": str, "number": float, "integer": int, "true or false": bool, "list": list}
    text = (ROOT / "docs/columns.md").read_text("utf-8")
    every_unit = ", ".join(f"`{unit}_r`" for unit in ACTION_UNITS)
    documented = {}
    for line in re.findall(r"^\| `.*", text.replace("`AU01_r` … `AU43_r`", every_unit), re.M):
        names, kind, unit, rule, meaning = (cell.strip() for cell in line.strip("|").split("|"))
        assert meaning
        documented |= dict.fromkeys(re.findall("`(.+?)`", names), (kinds[kind], unit, rule))
    declared = Columns(
        ("<label>",), ("<expert>",), (*REQUESTABLE_GROUPS, *COLUMN_GROUPS), (), SCALES
    ).declared
    assert documented == {
        name: (column.type, column.unit, column.merge.value) for name, column in declared.items()
    }
