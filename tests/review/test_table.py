"""The table of corrections, and what takes it."""

import shutil
from contextlib import suppress
from dataclasses import replace
from itertools import chain, pairwise
from operator import itemgetter

import numpy as np
import pandas
import pytest
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st

import affectfusion
from affectfusion import AffectFusionError
from affectfusion.corpora import read_corpora
from affectfusion.corpora.loading import load_segments
from affectfusion.results.correction_table import rounded_times
from affectfusion.review.app import create_app
from affectfusion.review.edits import Edit
from affectfusion.review.loading import default_results_path, open_review, score_if_missing
from affectfusion.review.playable import PlayableMedia
from affectfusion.review.session import Review
from affectfusion.sample import PORTRAIT
from affectfusion.views.contents import editable_fields
from tests.kit import read_csv


@pytest.fixture(scope="module")
def film(recognizer, happy, other, tmp_path_factory):
    """One person, another, and then both."""
    folder = tmp_path_factory.mktemp("film")
    alone = [scene.beside(scene.each(lambda frame: frame * 0)) for scene in (other, happy)]
    path = alone[0].then(alone[1]).then(happy.beside(other)).save(folder / "film.mp4")
    recognizer.score(path).save(folder / "results.csv")
    return folder


@pytest.fixture
def review(film, tmp_path):
    return open_review(film / "film.mp4", film / "results.csv", tmp_path / "a/t.csv", tmp_path)


def change(review, row, blind=False, **fields):
    review.edit(0, Edit(row=row, **fields), blind=blind)


def scored_rows(review: Review):
    return review.recordings[0].rows


def last_of(review, person):
    return max(i for i, row in enumerate(scored_rows(review)) if row.person == person)


EDITS = st.one_of(
    st.fixed_dictionaries({"label": st.sampled_from(["fear", "neutral"])}),
    st.fixed_dictionaries({"unusable": st.booleans()}),
    st.fixed_dictionaries({"start": st.floats(-1, 9)}),
    st.fixed_dictionaries({"end": st.floats(-1, 9)}),
    st.fixed_dictionaries(
        {"person": st.sampled_from(["1", "Person 2", "=Ann", "007"]), "everywhere": st.booleans()}
    ),
    st.just({"revert": True}),
)


@given(st.lists(st.tuples(st.integers(0, 3), EDITS), min_size=1, max_size=8))
def test_the_table_says_what_the_page_shows_and_undo_takes_it_all_back(
    film, tmp_path_factory, edits
):
    folder, results = tmp_path_factory.mktemp("t"), film / "results.csv"
    review = open_review(film / "film.mp4", results, folder / "t.csv", folder)
    for row, fields in [(0, {"label": "anger"}), *edits]:
        with suppress(AffectFusionError):
            change(review, row, **fields)
    shown, rows = review.edited(0).edited_rows, scored_rows(review)
    stored = affectfusion.read(results, corrections=review.table)
    for person, exported in stored.people.items():
        assert all(0 <= a.start < a.end <= b.start for a, b in pairwise(exported))
        on_page = sorted((row for row in shown if row.person == person), key=lambda row: row.span)
        if all(a.end <= b.start for a, b in pairwise(on_page)):
            assert sorted(exported, key=lambda row: row.span) == on_page
        for time_s in np.arange(0.0005, 9, 0.05):
            assert any(r.start < time_s < r.end for r in exported) == any(
                r.start < time_s < r.end for r in on_page
            )
    assert stored.people.keys() == {row.person for row in shown}
    while review.history_sizes["undo"]:
        review.undo()
    assert review.edited(0).edited_rows == rows and not read_csv(review.table)


def test_a_label_moves_the_means_and_an_unusable_row_counts_for_nothing(review, film):
    rows = scored_rows(review)
    change(review, 0, label="fear")
    for index in range(1, len(rows)):
        change(review, index, unusable=True)
    fixed = affectfusion.read(film / "results.csv", corrections=review.table)
    assert fixed.label == "fear" and fixed.overall.confidence == 1
    assert {row.status for row in fixed if row.details.get("corrected") == "unusable"} == {
        "no_signal"
    }


def test_corrections_reach_results_that_were_scored_for_each_frame(
    review, recognizer, film, tmp_path
):
    row = scored_rows(review)[index := last_of(review, "2")]
    change(review, index, label="fear")
    recognizer.score(film / "film.mp4", per="frame").save(tmp_path / "frames.csv")
    frames = affectfusion.read(tmp_path / "frames.csv", corrections=review.table)
    changed = [frame for frame in frames if "corrected" in frame.details]
    assert {(frame.person, frame.label) for frame in changed} == {("2", "fear")}
    assert (changed[0].start, changed[-1].end) == pytest.approx(row.span, abs=0.11)
    again = open_review(film / "film.mp4", tmp_path / "frames.csv", review.table, tmp_path)
    assert len(scored_rows(again)) < len(frames) / 3 and again.checked_rows()[0]


def test_training_takes_the_right_face_and_only_its_own_speech(review, recognizer):
    """In the last shot, person 2 is on the left, and speaks."""
    for person, label in (("1", "neutral"), ("2", "happiness")):
        change(review, last_of(review, person), label=label)
    change(review, 0, person="Ann", everywhere=True)
    change(review, 0, label="fear")
    change(review, 0, unusable=True)
    examples = {}
    for clip in read_corpora(review.table):
        segments = load_segments(clip, {"speech"})
        left = all(segment.tracks["box"].values[:, 0].max() < 480 for segment in segments)
        examples[clip.label] = (
            clip.speaker,
            left,
            any(segment.has("speech") for segment in segments),
        )
    assert examples == {"neutral": ("ann", False, False), "happiness": ("", True, True)}
    with pytest.raises(AffectFusionError, match="several people"):
        affectfusion.calibrate(review.table)
    profile = affectfusion.calibrate(review.table, person=2)
    assert {sample.label for sample in profile.samples} == {"happiness"}


def test_analyse_applies_it_but_compares_coders_with_the_models_own_labels(review, film, caplog):
    for index, row in enumerate(scored_rows(review)):
        change(review, index, label="fear" if row.person == "1" else "disgust")
    change(review, 0, person="Ann", everywhere=True)
    results, table = film / "results.csv", review.table
    tables = affectfusion.analyse(results, table.with_name("out"), corrections=table, codes=table)
    assert dict(tables["people"][["person", "mostly"]].to_numpy()) == {
        "Ann": "fear",
        "2": "disgust",
    }
    assert tables["agreement"].agreement.item() == 0 and "is biased" in caplog.text
    assert "rows got another label" in table.with_name("out").joinpath("methods.md").read_text()
    alone = affectfusion.analyse(results, codes=table)["agreement"]
    assert 8 < alone.seconds.item() == pytest.approx(tables["agreement"].seconds.item())


@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ","}, {"na_rep": "NA"}])
def test_it_survives_other_programs_and_keeps_their_columns(review, film, options):
    change(review, 0, label="fear", blind=True)
    change(review, 1, person="1", everywhere=True)
    before = affectfusion.read(film / "results.csv", corrections=review.table)
    pandas.read_csv(review.table).assign(Note="mine").to_csv(review.table, index=False, **options)
    assert affectfusion.read(film / "results.csv", corrections=review.table) == before
    change(review, 2, label="anger")
    assert [row["Note"] for row in read_csv(review.table)] == ["mine", "mine", ""]


def test_what_cannot_be_saved_has_not_happened(review):
    review.table.parent.write_text("a file in the folder's place")
    with pytest.raises(AffectFusionError, match="cannot be written"):
        change(review, 0, label="fear")
    review.table.parent.unlink()
    change(review, 1, label="anger")
    assert [row["label"] for row in read_csv(review.table)] == ["anger"]


def test_someone_elses_table_is_not_overwritten(film, tmp_path):
    (tmp_path / "t.csv").write_text("file,label\na.mp4,fear\n")
    with pytest.raises(AffectFusionError, match="no header row"):
        open_review(film / "film.mp4", film / "results.csv", tmp_path / "t.csv", tmp_path)


def test_a_blind_review_gives_the_labels_away_nowhere(film, tmp_path):
    review = open_review(
        film / "film.mp4", film / "results.csv", tmp_path / "t.csv", tmp_path, blind=True
    )
    client = TestClient(create_app(review))
    home = client.get("/").url.path
    for fields in ({"start": 0.2}, {"person": "Ann", "everywhere": True}, {"label": "neutral"}):
        answer = client.post(f"{home}edits?blind=false", json={"row": 0, **fields})
        assert answer.json()["changes"] and "confirmed" not in answer.text
        assert ("neutral" in answer.text) == ("label" in fields)
    assert client.get(f"{home}results.csv").status_code == 403


def test_results_are_scored_once_and_a_picture_can_be_corrected(recognizer, tmp_path):
    path = tmp_path / "a.jpg"
    shutil.copy(PORTRAIT, path)
    score_if_missing(path, recognizer, None, lambda *_: None, strict=False)
    written = default_results_path(path).stat().st_mtime_ns
    score_if_missing(path, recognizer, None, lambda *_: None, strict=True)
    assert default_results_path(path).stat().st_mtime_ns == written
    review = open_review(path, default_results_path(path), None, tmp_path)
    change(review, 0, label="fear")
    profile = affectfusion.calibrate(review.table)
    assert affectfusion.load(profile=profile).score(path).label == "fear"
    with pytest.raises(AffectFusionError, match="another model, profile"):
        score_if_missing(
            path, replace(recognizer, profile=profile), None, lambda *_: None, strict=True
        )


def test_corrections_made_through_a_link_are_found_again(film, tmp_path):
    (link := tmp_path / "other name.mp4").symlink_to(film / "film.mp4")
    change(open_review(link, film / "results.csv", tmp_path / "t.csv", tmp_path), 0, label="fear")
    assert (
        affectfusion.read(film / "results.csv", corrections=tmp_path / "t.csv")[0].label == "fear"
    )


def test_an_interval_within_another_is_not_moved_with_it(film, tmp_path):
    scored = affectfusion.read(film / "results.csv")
    rows = [replace(scored[0], start=start, end=end) for start, end in ((0, 5), (1, 2))]
    replace(scored, predictions=rows).save(tmp_path / "r.csv")
    change(review := open_review(film / "film.mp4", tmp_path / "r.csv", None, tmp_path), 0, end=4)
    fixed = affectfusion.read(tmp_path / "r.csv", corrections=review.table)
    assert [row.span for row in fixed] == [(0, 4), (1, 2)]


def client_of(review):
    """Return a client whose base is the first recording's page."""
    client = TestClient(create_app(review))
    client.base_url = client.get("/").url.copy_with(query=None)
    return client


def shown_rows(review, state):
    """List the person, times and label of each row that the page draws from this state."""
    replaced = set(chain.from_iterable(stretch["sources"] for stretch in state["joined"]))
    rows = [
        editable_fields(row) | state["changes"].get(str(index), {})
        for index, row in enumerate(scored_rows(review))
        if index not in replaced
    ]
    return sorted(map(itemgetter("person", "start", "end", "label"), rows + state["joined"]))


@pytest.mark.parametrize("everywhere", [True, False])
def test_rows_laid_over_each_other_are_shown_as_they_are_exported(review, everywhere):
    client, index = client_of(review), last_of(review, "2")
    change(review, index, start=scored_rows(review)[index].start + 0.5)
    before = client.get("state").json()
    merging = {"row": index, "person": "1", "everywhere": everywhere}
    state = client.post("edits", json=merging).json()
    exported = review.corrected_timeline()
    assert any(len(stretch["sources"]) == 2 for stretch in state["joined"])
    assert shown_rows(review, state) == sorted(
        (row.person, *rounded_times(row), row.label) for row in exported
    )
    (summary,) = [person for person in state["people"] if person["name"] == "1"]
    means = exported.people["1"].overall.probabilities
    assert dict(summary["shares"]) == pytest.approx(means, abs=6e-4)
    undone = client.post("undo").json()
    assert not undone["joined"] and undone["people"] == before["people"]


def test_a_conflict_shows_on_the_page_and_not_in_the_terminal(review, caplog):
    client = client_of(review)
    change(review, last_of(review, "1"), label="fear")
    change(review, index := last_of(review, "2"), label="anger")
    state = client.post("edits", json={"row": index, "person": "1"}).json()
    conflicts = [stretch for stretch in state["joined"] if stretch["mark"] == "conflict"]
    assert [(row["label"], row["conflict"]) for row in conflicts] == [(None, ["anger", "fear"])]
    assert "conflict" not in caplog.text
    client.get("results.csv")
    assert caplog.text.count("is both anger and fear") == 1


def test_blind_stretches_do_not_depend_on_what_the_model_found(film, tmp_path):
    scored = affectfusion.read(film / "results.csv")
    states = []
    for label in ("fear", "disgust"):
        certain = {name: float(name == label) for name in scored.columns.labels}
        rows = [replace(row, probabilities=certain, ratings={}) for row in scored]
        replace(scored, predictions=rows).save(results := tmp_path / f"{label}.csv")
        review = open_review(film / "film.mp4", results, None, tmp_path, blind=True)
        change(review, index := last_of(review, "2"), person="1", everywhere=True)
        uncoded = client_of(review).get("state").json()
        change(review, index, blind=True, label="fear")
        states.append((uncoded, client_of(review).get("state").json()))
    assert states[0] == states[1]
    uncoded, coded = (state["joined"] for state in states[0])
    assert {(stretch["label"], stretch["mark"]) for stretch in uncoded} == {(None, None)}
    assert ("fear", "coded") in {(stretch["label"], stretch["mark"]) for stretch in coded}
    assert set(coded[0]) == {"person", "start", "end", "label", "mark", "sources", "conflict"}


@pytest.mark.parametrize("track", [None, 1])
def test_a_chosen_audio_stream_is_played_from_a_copy(recognizer, sample, tmp_path, track):
    media = PlayableMedia(sample, recognizer.score(sample, track=track), tmp_path)
    while "done" in (state := media.prepare(copy=False)):
        pass
    media.close()
    assert state == {"ready": True, "copy": bool(track)}
