"""Coders are told apart, and their edits leave one row for a person at a moment."""

from itertools import pairwise

import pandas
import pytest

import affectfusion
from affectfusion import AffectFusionError
from affectfusion.results.columns import Columns
from affectfusion.results.prediction import Prediction
from affectfusion.results.timeline import Timeline
from tests.studies import results_of, written

COLUMNS = (
    "file person start end label unusable name same_as blind scored_start scored_end face_x face_y "
    "face_w face_h heard corrections_version"
).split()
SAD, CALM = {"sadness": 0.8, "neutral": 0.2}, {"sadness": 0.4, "neutral": 0.6}


@pytest.fixture
def results(tmp_path):
    return results_of(tmp_path / "r.csv", ("p01.mp4", "1"), ("p02.mp4", "1"))


@pytest.mark.parametrize(
    ("names", "coders"),
    [
        (["a/codes.csv", "b/codes.csv"], {"a", "b"}),
        (["a/final.csv", "b/final.csv"], {"a/final", "b/final"}),
        (["p01-anna.csv", "p02-anna.csv"], {"anna"}),
        (["p01-anna.csv", "P02_codes_Anna.csv", "p01-ben.csv"], {"anna", "ben"}),
        (["p01/anna.csv", "p02/anna.csv"], {"anna"}),
        (["anna/p01.csv", "anna/p02.csv", "ben/p01/codes.csv"], {"anna", "ben"}),
        (["coder1.csv", "coder2.csv"], {"coder1", "coder2"}),
    ],
)
def test_coders_are_identified_by_their_files(results, names, coders):
    def sheet(name):
        file = "p02" if "p02" in name.lower() else "p01"
        return written(results.parent / name, f"file,start,end,label\n{file},1,9,sad\n")

    agreement = affectfusion.analyse(results, codes=map(sheet, names))["agreement"]
    assert set(agreement.coder_a) == coders


@pytest.mark.parametrize("name", ["{}/codes.csv", "{}.csv"])
def test_coders_may_be_called_as_recordings_are(tmp_path, name):
    results = results_of(tmp_path / "r.csv", ("a.mp4", "1"), ("b.mp4", "1"))
    text = "file,start,end,label\na,1,9,sad\nb,1,9,sad\n"
    codes = [written(tmp_path / name.format(coder), text) for coder in "ab"]
    assert set(affectfusion.analyse(results, codes=codes)["agreement"].coder_a) == {"a", "b"}


@pytest.mark.parametrize("heading", ["Coder ID", "rater_name", "Coded by"])
def test_coders_are_identified_by_their_column(results, heading):
    text = f"file,{heading},start,end,label\np01,A,1,9,sad\np01,B,1,5,sad\np01,B,5,9,fear\n"
    agreement = affectfusion.analyse(results, codes=written(results.with_name("c.csv"), text))
    assert agreement["agreement"].iloc[0].tolist()[:4] == ["A", "B", 8, 0.5]


def test_codes_in_milliseconds_are_refused(results):
    sheet = written(results.with_name("p01.csv"), "start,end,label\n0,4000,sad\n")
    with pytest.raises(AffectFusionError, match=r"ends at 4000 s, and p01.mp4 lasts 30 s"):
        affectfusion.analyse(results, codes=sheet)


@pytest.fixture
def scored(tmp_path):
    """A face, another that follows it, and meanwhile a voice off screen."""

    def face(person, start, end):
        return Prediction("a.mp4", person, start, end, SAD, {"face": SAD}, box=(9, 9, 90, 90))

    rows = [face("1", 0.0, 3.0), face("1", 3.0, 6.0), face("2", 6.0, 9.0)]
    rows.insert(1, Prediction("a.mp4", "offscreen", 2.0, 4.0, CALM, {"voice": CALM}))
    Timeline(rows, Columns(("neutral", "sadness"))).save(tmp_path / "r.csv")
    return tmp_path / "r.csv"


def write_corrections(path, *corrections):
    rows = [{"file": "a.mp4", "corrections_version": 1, **cells} for cells in corrections]
    pandas.DataFrame(rows, columns=COLUMNS).to_csv(path, index=False)
    return path


def row(person, start, end, **cells):
    times = {"start": start, "end": end, "scored_start": start, "scored_end": end}
    return {"person": person, **times, **cells}


def corrected(scored, *corrections):
    rows = affectfusion.read(
        scored, corrections=write_corrections(scored.with_name("t.csv"), *corrections)
    )
    assert all(
        a.end <= b.start for person_rows in rows.people.values() for a, b in pairwise(person_rows)
    )
    return rows


@pytest.mark.parametrize(
    "merge", [{"person": "offscreen", "same_as": "1"}, row("offscreen", 2, 4, same_as="1")]
)
def test_a_voice_that_is_given_to_a_face_shares_its_rows(scored, merge):
    rows = corrected(scored, merge).people["1"]
    assert [(*r.span, r.status) for r in rows] == [
        (0, 2, "face_only"),
        (2, 3, "ok"),
        (3, 4, "ok"),
        (4, 6, "face_only"),
    ]
    assert rows[1].probabilities["sadness"] == pytest.approx(0.6)
    labelled = corrected(scored, merge, row("1", 0, 3, label="neutral")).people["1"]
    assert [(r.label, r.confidence) for r in labelled][:2] == [("neutral", 1)] * 2


def test_a_moved_boundary_displaces_its_neighbour(scored):
    rows = corrected(scored, {**row("1", 0, 3, label="neutral"), "end": 5}).people["1"]
    assert [r.label for r in rows if r.end <= 5] == ["neutral"] * (len(rows) - 1)
    assert (*rows[-1].span, rows[-1].label) == (5, 6, "sadness")


def test_a_merge_follows_its_person_to_their_name(scored):
    rows = corrected(scored, {"person": "2", "same_as": "1"}, {"person": "1", "name": "Ann"})
    assert list(rows.people) == ["Ann", "offscreen"]


@pytest.mark.parametrize(
    "corrections",
    [
        [row("1", 0, 3, label="neutral"), row("1", 0, 3, unusable="yes")],
        [{"person": "2", "name": "Ann"}, {"person": "2", "name": "Bo"}],
        [{"person": "2", "same_as": "1"}, {"person": "1", "same_as": "2"}],
        [row("1", 0, 3, label="neutral"), row("offscreen", 2, 4, label="sad", same_as="1")],
    ],
)
def test_corrections_that_conflict_are_named(scored, corrections, caplog):
    corrected(scored, *corrections)
    assert "corrections conflict" in caplog.text


@pytest.mark.parametrize(
    "merge", [{"person": "2", "same_as": "1"}, row("2", 6, 9, same_as="1", label="sad")]
)
def test_agreement_honours_a_coders_merge(scored, merge):
    labelled = [] if "label" in merge else [row("2", 6, 9, label="sad")]
    codes = [
        write_corrections(scored.with_name("anna.csv"), merge, *labelled),
        write_corrections(scored.with_name("ben.csv"), row("2", 6, 9, label="sad")),
        written(scored.with_name("cy.csv"), "person,start,end,label\n1,6,9,sad\n"),
    ]
    agreement = affectfusion.analyse(scored, codes=codes)["agreement"]
    assert len(agreement) == 6 and set(agreement.seconds) == {3} and set(agreement.agreement) == {1}


def test_a_conflict_keeps_the_users_own_columns(scored):
    pandas.read_csv(scored).assign(site="Oslo").to_csv(scored, index=False)
    conflict = row("1", 0, 3, label="neutral"), row("offscreen", 2, 4, label="sad", same_as="1")
    assert {row.carried.get("site") for row in corrected(scored, *conflict)} == {"Oslo"}


def test_a_row_is_marked_as_moved_only_in_time_or_to_another_person(scored):
    edits = row("1", 0, 3), {**row("1", 3, 6), "end": 5}, row("2", 6, 9, same_as="1")
    table = write_corrections(scored.with_name("t.csv"), *edits)
    pandas.read_csv(table).assign(note="look again").to_csv(table, index=False)
    rows = affectfusion.read(scored, corrections=table).people["1"]
    assert [row.details.get("corrected") for row in rows] == [None, "moved", "moved"]
