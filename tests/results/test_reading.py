"""Saved results open again."""

import csv
import shutil
from dataclasses import replace

import numpy as np
import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

import affectfusion
from affectfusion import AffectFusionError, Prediction, Timeline
from affectfusion.analysis.loading import load_results
from affectfusion.results import table_readers
from affectfusion.results.columns import Columns
from affectfusion.results.prediction import Gesture
from affectfusion.results.schema import DETAILS
from affectfusion.sample import PORTRAIT, SPEECH
from affectfusion.scoring.options import REQUESTABLE_GROUPS
from tests.kit import run, take

SUFFIXES = [".csv", ".jsonl", ".parquet"]
LABELS, EXPERTS = ("neutral", "a bit tired", "größe"), ("geometry", "my_own")
awkward = st.sampled_from(["=1+1", "'=1", "'", "007", "NA", " a", 'a,"b";\r\nc', "null", "-"])
words = awkward | st.text(st.characters(codec="utf-8", min_codepoint=1), min_size=1).filter(
    lambda text: text == text.rstrip()
)
seconds, numbers = st.floats(0, 1e5), st.floats(-1e4, 1e4)
shares = st.just({}) | st.fixed_dictionaries(dict.fromkeys(LABELS, st.floats(0, 1)))
vectors = st.lists(st.floats(-1e4, 1e4, width=32) | st.just(np.nan), min_size=1, max_size=4)
predictions = st.builds(
    lambda start, lasts, **fields: Prediction(start=start, end=start + lasts, **fields),
    file=words,
    person=st.sampled_from([None, "1", "10", "offscreen", "=Ann", "007", "NA"]),
    start=seconds,
    lasts=seconds,
    probabilities=shares,
    branches=st.fixed_dictionaries({"face": shares, "voice": shares}),
    experts=st.dictionaries(st.sampled_from(EXPERTS), shares),
    box=st.none() | st.tuples(*4 * [st.integers(-50, 5000)]),
    details=st.fixed_dictionaries(
        {}, optional={name: words if DETAILS[name].type is str else numbers for name in DETAILS}
    ),
    events=st.lists(st.builds(Gesture, st.sampled_from(["nod", "micro AU12"]), seconds, seconds)),
    error=st.none() | st.just("the file is empty."),
    embeddings=st.dictionaries(st.sampled_from(EXPERTS), vectors.map(np.float32)),
)


@pytest.mark.parametrize("suffix", SUFFIXES)
@given(
    rows=st.lists(predictions, min_size=1, max_size=3),
    extras=st.lists(st.sampled_from([*REQUESTABLE_GROUPS, "speaker"]), unique=True),
)
def test_saved_results_read_back_equal(tmp_path_factory, suffix, rows, extras):
    timeline = Timeline(rows, Columns(LABELS, EXPERTS, tuple(extras)))
    timeline.save(path := tmp_path_factory.mktemp("rows") / f"a{suffix}")
    again = affectfusion.read(path)
    assert list(again.rows()) == list(timeline.rows())
    assert list(again.columns.declared) == list(timeline.columns.declared)


@pytest.fixture(scope="module")
def batch(recognizer, sample):
    return recognizer.score_many(
        [sample, PORTRAIT, SPEECH, "gone.mp4"], jobs=1, extras=REQUESTABLE_GROUPS
    )


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_real_results_read_back_equal(batch, tmp_path, suffix):
    batch.save(tmp_path / f"a{suffix}")
    again = affectfusion.read(tmp_path / f"a{suffix}")
    assert again == batch != replace(batch, predictions=batch.predictions[::-1])
    pandas.testing.assert_frame_equal(again.to_pandas(), batch.to_pandas())


def as_r_writes(table, path):
    table.to_csv(path, na_rep="NA", quoting=csv.QUOTE_MINIMAL)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.csv", lambda table, path: table.to_csv(path)),
        (
            "a.csv",
            lambda table, path: table.to_csv(path, sep=";", decimal=",", encoding="utf-8-sig"),
        ),
        ("a.csv", as_r_writes),
        ("a.parquet", lambda table, path: table.set_axis([5, 3, 9, 1]).to_parquet(path)),
        ("a.jsonl", lambda table, path: table.to_json(path, orient="records", lines=True)),
    ],
)
def test_results_survive_other_programs_with_added_columns(
    recognizer, sample, tmp_path, name, save
):
    timeline = recognizer.score_many([sample, PORTRAIT, "gone.mp4"], jobs=1)
    timeline.save(tmp_path / "ours.csv")
    save(pandas.read_csv(tmp_path / "ours.csv").assign(Participant="P 07"), tmp_path / name)
    rows = affectfusion.read(tmp_path / name).rows()
    assert list(rows) == [{**row, "Participant": "P 07"} for row in timeline.rows()]


HEADER = "file,person,start,end,label,p_neutral,p_anger\n"


def test_an_edited_label_holds(tmp_path):
    (tmp_path / "a.csv").write_text(HEADER + "a.mp4,1,0,2,Angry,.7,.3\na.mp4,1,2,3,neutral,.9,.1")
    timeline = affectfusion.read(tmp_path / "a.csv")
    assert (timeline[0].label, timeline[0].confidence, timeline.label) == ("anger", 0.3, "anger")


@pytest.mark.parametrize(("voice", "status"), [("neutral", "voice_only"), ("", "no_signal")])
def test_a_saved_row_has_its_voice_alone_without_the_branches_probabilities(
    tmp_path, voice, status
):
    header = HEADER.replace("\n", ",face_label,voice_label\n")
    (tmp_path / "a.csv").write_text(f"{header}a.mp4,1,0,2,anger,.7,.3,anger,{voice}")
    row = affectfusion.read(tmp_path / "a.csv")[0].voice_alone()
    assert row.label == row.voice_label == (voice or None)
    assert (row.face_label, row.status) == (None, status)


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.csv", HEADER, "has no rows"),
        ("a.csv", "file,label\na,b", "no header row"),
        ("a.csv", HEADER + "a.mp4,1,0,soon,anger,.1,.9", 'row 2: the end cannot be "soon"'),
        ("a.csv", HEADER + "a.mp4,1,3,2,anger,.1,.9", "row 2 needs a start"),
        ("a.csv", HEADER + "a.mp4,1,0,2,cross,.1,.9", '"cross" is none of'),
        ("a.csv", HEADER + "Total,,2,9,,1.3,.7", 'the p_neutral cannot be "1.3"'),
        ("a.csv", HEADER + "a.mp4,1,0,2,anger,nan,.9", 'the p_neutral cannot be "nan"'),
        ("a.jsonl", '{"file": "a"}', "holds no results"),
        ("a.jsonl", "[1]", "row 1 is not"),
        ("a.parquet", "PAR1 and then the disk was full", "cut short"),
        ("a.parquet", "PAR1 nothing sound in between PAR1", "damaged"),
        ("a.eaf", "", "are read from"),
    ],
)
@pytest.mark.parametrize("load", [affectfusion.read, lambda path: load_results(path, {})])
def test_what_is_no_result_is_refused_with_its_cause(tmp_path, name, text, words, load):
    (tmp_path / name).write_text(text)
    with pytest.raises(AffectFusionError, match=words):
        load(tmp_path / name)


GOOD_ROW = "a.mp4,1,0,2,anger,.1,.9\n"


@pytest.mark.parametrize(
    "edited",
    [
        'a.mp4, "1",0,2,anger ,.1,.9\n',
        'a.mp4,1.0,0,2,Angry,"0,1",.9\n',
        "a.mp4,1,0,2,,.1,.9\n",
        f"\n,,,,,,\n{HEADER}{GOOD_ROW}",
    ],
)
def test_an_edit_late_in_a_long_csv_loses_and_repeats_no_row(tmp_path, monkeypatch, edited):
    monkeypatch.setattr(table_readers, "_BATCH_ROWS", 2)
    (tmp_path / "plain.csv").write_text(HEADER + 9 * GOOD_ROW)
    (tmp_path / "edited.csv").write_text(HEADER + 5 * GOOD_ROW + edited + 3 * GOOD_ROW)
    paths = [tmp_path / "plain.csv", tmp_path / "edited.csv"]
    assert affectfusion.read(paths[0]) == affectfusion.read(paths[1])
    pandas.testing.assert_frame_equal(*(load_results(path, {}) for path in paths))


def test_the_first_faulty_row_is_named_by_its_line(tmp_path, monkeypatch):
    monkeypatch.setattr(table_readers, "_BATCH_ROWS", 4)
    faulty = "a.mp4,1,0,2,anger,.1,1.9\na.mp4,1,0,2,cross,.1,.9\n"
    (tmp_path / "a.csv").write_text(HEADER + 5 * GOOD_ROW + "\n" + faulty)
    with pytest.raises(AffectFusionError, match="row 8: the p_anger cannot be"):
        affectfusion.read(tmp_path / "a.csv")


def test_report_and_render_show_saved_results_without_scoring(recognizer, sample, tmp_path):
    timeline = recognizer.score_many([sample, PORTRAIT], jobs=1)
    changed = [replace(row, stated={"label": "disgust"}, box=(9, 9, 60, 60)) for row in timeline]
    replace(timeline, predictions=changed).save(tmp_path / "a.csv")
    for command, output in (("report", "a.html"), ("render", "a.mp4")):
        assert not run(command, sample, "--results", "a.csv", "-o", output, cwd=tmp_path).returncode
    assert "Person 1: mostly disgust" in (tmp_path / "a.html").read_text()
    drawn = take(tmp_path / "a.mp4").frames[5].astype(int) - take(sample).frames[5]
    assert np.abs(drawn[8:12, 20:60]).max(axis=(0, 2)).min() > 20
    namesake = shutil.copy(tmp_path / "a.mp4", tmp_path / sample.name)
    refused = run("report", namesake, "--results", "a.csv", "-o", "b.html", cwd=tmp_path)
    assert refused.returncode == 2 and "its content differs" in refused.stderr


def test_a_json_array_is_told_from_json_lines(tmp_path):
    (path := tmp_path / "r.jsonl").write_text('[\n{"file": "a.mp4"}\n]')
    with pytest.raises(AffectFusionError, match="JSON Lines has one on each line"):
        affectfusion.read(path)
