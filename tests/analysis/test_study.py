"""`analyse`, from files to files."""

import shutil

import numpy as np
import pandas
import pytest
from pympi import Eaf

import affectfusion
from affectfusion import AffectFusionError
from affectfusion.results.merging import merge_per_person
from tests.doomed import attempt
from tests.kit import ROOT, read_csv
from tests.studies import rows_of, wandering, written

RELEASED = ROOT / "tests/released/0.1.0"
# Text that a spreadsheet, a browser and Matplotlib would each interpret, unless it is escaped.
HOSTILE = "=1+<script>$x$"


@pytest.fixture
def study(tmp_path):
    """A dyad, and two people who have a recording each of the same name."""
    rng = np.random.default_rng(0)
    people = [
        ("lab/dyad.mp4", "1"),
        ("lab/dyad.mp4", "2"),
        ("lab/p1/s.mp4", "1"),
        ("lab/p2/s.mp4", "1"),
    ]
    rows = pandas.concat(rows_of(wandering(rng, 400), *person) for person in people)
    rows.round(6).to_csv(tmp_path / "r.csv", index=False)
    return tmp_path


def test_the_command_carries_the_users_columns_into_every_table(study):
    written(
        study / "p.csv",
        f"File;person;Participant;Group;seconds\ndyad;1;007;{HOSTILE};9\ndyad;2;1e3;b;9\np1\\s.mp4;;NA;b;9\ngone.mp4;1;9;b;9\n",
    )
    written(
        study / "e.tsv",
        f"onset\tduration\ttrial_type\tvideo\n2\t3\t{HOSTILE}\tx.mp4\n10\tn/a\t_b\ty.mp4\n",
    )
    written(
        study / "Ana.csv",
        "file,person,start,end,emotion\ndyad.mp4,007,0,9,Happy\ndyad.mp4,2,0:01,0:09,bored\n",
    )
    arguments = "analyse r.csv --participants p.csv --events e.tsv --codes Ana.csv -o out".split()
    status, printed, _ = attempt(study, arguments)
    assert status == 0, printed
    for note in (
        "1 row for nobody in the results: gone.mp4",
        "no row for person 1 of lab/p2/s.mp4",
        "never gives these codes: boredom",
    ):
        assert note in printed
    people, events, pairs, coders = (
        read_csv(study / f"out/{n}.csv") for n in ("people", "events", "synchrony", "agreement")
    )
    assert [row["participant"] for row in people] == ["007", "1e3", "NA", ""]
    assert (people[0]["Group"], people[0]["participants_seconds"], people[0]["seconds"]) == (
        f"'{HOSTILE}",
        "9",
        "40.0",
    )
    assert len(events) == 2 * 4 * 9 and {(r["video"], r["end"]) for r in events} == {
        ("x.mp4", "5.0"),
        ("y.mp4", "13.0"),
    }
    assert {(row["participant_a"], row["participant_b"]) for row in pairs} == {("007", "1e3")}
    assert [(row["coder_a"], row["coder_b"], row["seconds"]) for row in coders] == [
        ("Ana", "model", "17.0")
    ]
    page = (study / "out/report.html").read_text()
    assert "<script" not in page and "&lt;script&gt;$x$ (4)" in page and "_b (4)" in page
    assert "no sidecar" in (study / "out/methods.md").read_text()
    # Its own files are replaced, and no table of the earlier run is left to mislead.
    assert attempt(study, ["analyse", "r.csv", "-o", "out"])[0] == 0 and not read_csv(
        study / "out/events.csv"
    )


def test_a_sheet_in_the_output_folder_is_never_replaced(study):
    sheet = written(study / "events.csv", "start,end\n1,2\n")
    with pytest.raises(AffectFusionError, match="also an input"):
        affectfusion.analyse(study / "r.csv", study, events=sheet, overwrite=True)


def test_tiers_serve_as_events_and_as_codes(study):
    for coder, label in (("ana", "happy"), ("bo", "sad")):
        document = Eaf()
        for tier, text in (("Person 1", "happy"), ("emotion_2", label), ("words", "so I said")):
            document.add_tier(tier)
            document.add_annotation(tier, 2000, 6000, text)
        document.to_file(str(study / f"dyad-{coder}.eaf"))
    codes = sorted(study.glob("*.eaf"))
    tables = affectfusion.analyse(study / "r.csv", events=codes[0], codes=codes, measures="valence")
    assert tables["agreement"].iloc[0].tolist()[:4] == ["ana", "bo", 8, 0.5]
    assert set(tables["events"].file) == {"lab/dyad.mp4"}
    people = tables["events"].groupby("tier").person.sum()
    assert people.to_dict() == {"Person 1": "1", "emotion_2": "12", "words": "12"}


@pytest.mark.parametrize(
    ("option", "text", "message"),
    [
        ("participants", "file,id\ns.mp4,1\n", "fits both lab/p1/s.mp4 and lab/p2/s.mp4"),
        ("participants", "file,id\np3/s.mp4,1\n", "only 1 row for nobody"),
        ("participants", "file,id\np1/s.mp4,1\np1/s,2\n", "row 3: row 2 is for person 1"),
        ("participants", "file,id\ndyad.mp4,7\n", '"7" may be any of the people in lab/dyad.mp4'),
        ("events", "file,start,end\nother.mp4,1,2\n", "only 1 row for nobody"),
        ("events", "start,end\n3,2\n", "row 2: the end"),
        ("codes", "file,start,end,label\ndyad.mp4,1,2,sad\n", "does not say whom"),
        ("codes", "start,end,label\n1,2,sad\n", "does not say which recording"),
    ],
)
def test_an_ambiguous_sheet_is_refused_by_its_cause(study, option, text, message):
    with pytest.raises(AffectFusionError, match=message):
        affectfusion.analyse(study / "r.csv", **{option: written(study / "t.csv", text)})


def test_coarse_rows_name_the_option_that_helps(study, caplog):
    sheet = written(study / "e.csv", "start,end\n4,6\n")
    affectfusion.analyse(study / "r.csv", events=sheet)
    assert "--per frame" not in caplog.text
    rows_of(np.repeat([0.1, 0.2, 0.3, 0.4], 30)).to_csv(study / "grid.csv", index=False)
    affectfusion.analyse(study / "grid.csv", events=sheet)
    assert "a value holds for about 3.0 s" in caplog.text and "--per frame" in caplog.text


def test_the_same_recording_cannot_count_twice(study):
    both = [study / "r.csv", shutil.copy(study / "r.csv", study / "again.csv")]
    assert len(affectfusion.analyse(both)["people"]) == 4
    pandas.read_csv(both[0])[:100].to_csv(both[1], index=False)
    with pytest.raises(AffectFusionError, match=r"would count twice. Their rows differ"):
        affectfusion.analyse(both)


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_results_of_the_first_release_open_with_or_without_a_sidecar(tmp_path, suffix):
    path = RELEASED / f"default.{suffix}"
    people = affectfusion.analyse(path, tmp_path / "out")["people"]
    assert (
        "affectfusion 0.1.0 (its default model, d418d19b72f5)"
        in (tmp_path / "out/methods.md").read_text()
    )
    assert "AU12_r_mean" in people and "valence_mean" not in people
    merged = []
    for recording in affectfusion.read(path).files.values():
        merged += merge_per_person(recording)
    assert list(people.mostly) == [row.label for row in merged]
    assert list(people.p_anger_mean) == pytest.approx(
        [row.probabilities["anger"] for row in merged]
    )
    again = affectfusion.analyse(shutil.copy(path, tmp_path))["people"]
    pandas.testing.assert_frame_equal(again, people)


def test_results_that_went_through_a_spreadsheet_give_the_same(study):
    rows = pandas.read_csv(study / "r.csv")
    rows.assign(label=rows.label.str.title()).to_csv(
        study / "de.csv", sep=";", decimal=",", index=False
    )
    original, resaved = (affectfusion.analyse(study / name) for name in ("r.csv", "de.csv"))
    for name in original:
        pandas.testing.assert_frame_equal(original[name], resaved[name])


def test_columns_added_to_the_results_are_carried_or_measured(study):
    rows = pandas.read_csv(study / "r.csv")
    rows.assign(Site="0" + rows.person.astype(str), pulse=60 + rows.start).to_csv(
        study / "r.csv", index=False
    )
    people = affectfusion.analyse(study / "r.csv")["people"]
    assert list(people.Site) == ["01", "02", "01", "01"] and np.allclose(people.pulse_mean, 79.95)


def test_a_participant_counts_once_however_the_column_is_headed(study):
    sheet = written(study / "p.csv", "Video,Subject ID\np1/s,S1\np2/s,S1\n")
    events = written(
        study / "e.csv", "Recording,Onset (ms),Offset (ms)\np1/s,2000,4000\np2/s,2000,4000"
    )
    tables = affectfusion.analyse(study / "r.csv", participants=sheet, events=events)
    assert set(tables["time_courses"].participants) == {1} and set(tables["events"].end) == {4}
