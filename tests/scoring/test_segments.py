"""`--segments` takes subtitles, and its rows carry the user's own columns."""

import pytest
from pympi import Eaf

import affectfusion
from affectfusion import AffectFusionError
from affectfusion.sample import SPEECH
from tests.kit import read_csv
from tests.studies import written

SRT = """\N{BYTE ORDER MARK}1
00:00:00,250 --> 00:00:02,500
<i>This recording</i>
is =synthetic

2
00:00:03,000 --> 00:00:05,000
-Tom & Ann
"""
VTT = """WEBVTT

NOTE From a call

a1b2-0
00:00.250 --> 00:02.500 align:start
<v Ann Lee>This recording
is =synthetic</v>

00:03.000 --> 00:05.000
-Tom &amp; Ann
"""


@pytest.mark.parametrize(("name", "text"), [("a.srt", SRT), ("a.VTT", VTT)], ids=["srt", "vtt"])
def test_subtitles_give_their_words(recognizer, tmp_path, name, text):
    subtitles, results = written(tmp_path / name, text.replace("\n", "\r\n")), tmp_path / "r.csv"
    recognizer.score_into(results, SPEECH, segments=subtitles, jobs=1)
    rows = affectfusion.read(results)
    assert [(*row.span, row.carried["text"]) for row in rows] == [
        (0.25, 2.5, "This recording is =synthetic"),
        (3, 5, "-Tom & Ann"),
    ]
    assert read_csv(results)[1]["text"] == "'-Tom & Ann"
    assert rows[0].details.get("speaker") == ("Ann Lee" if text is VTT else None)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.srt", SRT.replace("000 --> 00:00:05", "000 -> 00:05")),
        ("a.vtt", VTT.replace("3.0", "3,0")),
    ],
    ids=["srt", "vtt"],
)
def test_a_cue_with_faulty_times_is_named(recognizer, tmp_path, name, text):
    with pytest.raises(AffectFusionError, match=r"faulty times|00:03,000"):
        recognizer.score(SPEECH, segments=written(tmp_path / name, text))


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet"])
def test_a_tables_own_columns_are_carried_as_text(recognizer, sample, tmp_path, suffix):
    text = "Trial,onset,duration,Label,p_value,pitch\n007,0,2,joy,1e3,\n008,2,3,NA,=1,high\n"
    sheet, results = written(tmp_path / "t.csv", text), tmp_path / f"r{suffix}"
    recognizer.score_into(results, sample, segments=sheet, jobs=1)
    assert [row.carried for row in affectfusion.read(results)] == [
        {"Trial": "007", "segments_Label": "joy", "segments_p_value": "1e3"},
        {
            "Trial": "008",
            "segments_Label": "NA",
            "segments_p_value": "=1",
            "segments_pitch": "high",
        },
    ]
    assert "Trial_mean" not in affectfusion.analyse(results)["people"]
    frames = recognizer.score(sample, segments=sheet, per="frame")
    assert {(row.start < 2, row.carried["Trial"]) for row in frames} == {
        (True, "007"),
        (False, "008"),
    }


def test_a_bids_event_that_began_before_the_recording_is_scored_from_its_start(
    recognizer, tmp_path
):
    text = "onset\tduration\tstop_signal_delay\n-5\t2\tn/a\n-1\t3\t0.2\n"
    (row,) = recognizer.score(SPEECH, segments=written(tmp_path / "events.tsv", text))
    assert row.span == (0, 2) and row.carried == {"stop_signal_delay": "0.2"}


def test_intervals_in_milliseconds_are_refused(recognizer, tmp_path):
    with pytest.raises(AffectFusionError, match="milliseconds"):
        recognizer.score(SPEECH, segments=written(tmp_path / "t.csv", "start,end\n0,2500\n"))


def test_a_tier_that_is_included_in_another_has_its_speaker(recognizer, tmp_path):
    document = Eaf()
    for kind in ("Included_In", "Time_Subdivision"):
        document.add_linguistic_type(kind, kind)
    document.add_tier("Ann")
    document.add_tier("stress", "Included_In", "Ann")
    document.add_tier("words", "Time_Subdivision", "Ann")
    for tier, start, end in (("Ann", 0, 4000), ("stress", 500, 2000), ("words", 0, 1000)):
        document.add_annotation(tier, start, end, "x")
    document.to_file(str(tmp_path / "a.eaf"))
    rows = recognizer.score(SPEECH, segments=tmp_path / "a.eaf")
    assert [(*row.span, row.person) for row in rows] == [(0, 4, "Ann"), (0.5, 2, "Ann")]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [("a.srt", "", "is empty"), ("a.vtt", "\n", "is empty"), ("a.csv", "start,end", "intervals.$")],
)
def test_a_file_without_intervals_says_so(recognizer, tmp_path, name, text, cause):
    with pytest.raises(AffectFusionError, match=cause):
        recognizer.score(SPEECH, segments=written(tmp_path / name, text))
