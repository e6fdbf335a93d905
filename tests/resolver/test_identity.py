"""A recording is known by its content, in results, corrections and side files."""

import json
import shutil
from pathlib import Path

import pytest
from pympi import Eaf

import affectfusion
from affectfusion import AffectFusionError
from affectfusion.media.recording import read_sound
from affectfusion.review.edits import Edit
from affectfusion.review.loading import open_review
from affectfusion.sample import SPEECH
from tests.kit import sound_only
from tests.studies import written


@pytest.fixture
def study(recognizer, tmp_path, monkeypatch):
    """Two recordings of one name, each scored in its own folder. The first has a correction."""
    speech = read_sound(SPEECH)
    for name, samples in (("p01", speech), ("p02", speech[:80_000])):
        (folder := tmp_path / "study" / name).mkdir(parents=True)
        sound_only(samples).save(folder / "talk.wav")
        monkeypatch.chdir(folder)
        recognizer.score_into("results.csv", "talk.wav", jobs=1)
    monkeypatch.chdir(tmp_path)
    correct(tmp_path / "study/p01/talk.wav", tmp_path / "study/p01/results.csv")
    return tmp_path / "study"


def correct(recording, results):
    review = open_review(recording, results, None, results.parent)
    review.edit(0, Edit(row=0, label="fear"), blind=False)


def test_files_of_one_name_in_two_folders_are_two_recordings(study):
    results = sorted(study.glob("*/results.csv"))
    sheet = written(study / "who.csv", "file,participant\np02/talk.wav,Bo\np01/talk,Ann\n")
    corrections = study / "p01/results.corrections.csv"
    people = affectfusion.analyse(results, participants=sheet, corrections=corrections)["people"]
    assert people[["file", "participant"]].to_numpy().tolist() == [
        ["p01/talk.wav", "Ann"],
        ["p02/talk.wav", "Bo"],
    ]
    assert people.share_fear[0] > 0.2 and people.share_fear[1] == 0


def test_a_row_for_another_file_of_the_same_name_matches_nobody(study):
    sheet = written(study / "sheets/who.csv", "file,participant\np02/talk.wav,Bo\n")
    with pytest.raises(AffectFusionError, match="for nobody"):
        affectfusion.analyse(study / "p01/results.csv", participants=sheet)


def test_a_relative_and_an_absolute_name_count_once(study, recognizer, caplog):
    recognizer.score_into(study / "again.csv", study / "p01/talk.wav", jobs=1)
    both = [study / "p01/results.csv", study / "again.csv"]
    assert len(affectfusion.analyse(both)["people"]) == 1 and "count once" in caplog.text
    for results in both:  # As 0.2.0 left them.
        sidecar = results.with_suffix(".csv.json")
        stored = json.loads(sidecar.read_text())
        stored.pop("recordings", None)
        sidecar.write_text(json.dumps(stored))
    assert len(affectfusion.analyse(both)["people"]) == 1


@pytest.mark.parametrize("relocate", [shutil.copytree, shutil.move])
def test_a_copied_or_moved_study_finds_its_recordings(study, recognizer, relocate):
    recognizer.score_into(study / "all.csv", study, jobs=1)
    correct(study / "p02/talk.wav", study / "all.csv")
    new = Path(relocate(study, study.with_name("elsewhere")))
    rows = affectfusion.read(new / "all.csv", corrections=new / "all.corrections.csv")
    assert [Path(row.file).parent.name for row in rows if row.label == "fear"] == ["p02"]
    assert len(open_review(new, new / "all.csv", None, new).recordings) == 2
    affectfusion.report(rows.select(file=new / "p02/talk.wav"), new / "a.html")
    assert '"./p02/talk.wav"' in (new / "a.html").read_text()


def test_results_that_moved_alone_find_their_recording_by_name_and_content(study, monkeypatch):
    for name in ("results.csv", "results.csv.json"):
        shutil.copy(study / "p01" / name, study)
    for folder, link in (("p01", "./p01/talk.wav"), ("p02", "./talk.wav")):
        monkeypatch.chdir(study / folder)
        affectfusion.report(affectfusion.read(study / "results.csv"), study / "a.html")
        assert f'"{link}"' in (study / "a.html").read_text()


def test_rows_are_never_shown_with_another_recording(study):
    rows, other = affectfusion.read(study / "p01/results.csv"), study / "p02/talk.wav"
    with pytest.raises(AffectFusionError, match="its content differs"):
        affectfusion.report(rows, study / "a.html", recording=other)
    with pytest.raises(AffectFusionError, match="its content differs"):
        affectfusion.render(other, rows, study / "a.mp4")
    renamed = (study / "p01/talk.wav").rename(study / "renamed.wav")
    shutil.copy(other, study / "p01/talk.wav")
    with pytest.raises(AffectFusionError, match="its content differs"):
        affectfusion.report(rows, study / "a.html")
    affectfusion.report(rows, study / "a.html", recording=renamed)
    assert '"./renamed.wav"' in (study / "a.html").read_text()


def test_corrections_follow_a_renamed_recording_and_never_another_of_its_name(study, recognizer):
    table = study / "p01/results.corrections.csv"
    renamed = (study / "p01/talk.wav").rename(study / "ann.wav")
    shutil.copy(study / "p02/talk.wav", study / "p01")
    recognizer.score_into(study / "new.csv", [study / "p01/talk.wav", renamed], jobs=1)
    rows = affectfusion.read(study / "new.csv", corrections=table)
    assert [row.file for row in rows if row.label == "fear"] == [str(renamed)]
    with pytest.raises(AffectFusionError, match="is another recording"):
        affectfusion.read(study / "p02/results.csv", corrections=table)
    with pytest.raises(AffectFusionError, match="content differs"):
        open_review(study / "p01/talk.wav", study / "p01/results.csv", None, study)
    with pytest.raises(AffectFusionError, match="content differs"):
        affectfusion.calibrate(table)


@pytest.mark.parametrize(
    ("folder", "options", "cause"),
    [("p01", {"per": "file"}, "would not fit 1 correction"), ("p02", {}, "talk.wav is left out")],
)
def test_scoring_again_keeps_results_whose_corrections_would_be_lost(
    study, recognizer, folder, options, cause
):
    results, recording = study / "p01/results.csv", study / folder / "talk.wav"
    before = results.read_bytes()
    with pytest.raises(AffectFusionError, match=rf"has corrections in .*{cause}"):
        recognizer.score_into(results, recording, jobs=1, **options)
    assert results.read_bytes() == before
    recognizer.score_into(results, recording, jobs=1, overwrite=True, **options)
    assert results.read_bytes() != before


def test_scoring_again_may_add_columns_and_recordings(study, recognizer):
    results = study / "p01/results.csv"
    recognizer.score_into(results, study, extras="prosody", jobs=1)
    rows = affectfusion.read(results, corrections=study / "p01/results.corrections.csv")
    assert len(rows.files) == 2 and [row.label for row in rows].count("fear") == 1


def test_saving_keeps_results_whose_corrections_would_be_lost(study, recognizer):
    recording, results = study / "p02/talk.wav", study / "saved.csv"
    recognizer.score(recording).save(results)
    correct(recording, results)
    with pytest.raises(AffectFusionError, match="would not fit"):
        recognizer.score(recording, per="file").save(results)


def test_intervals_match_only_their_own_recording(study, recognizer):
    def intervals(name, text):
        rows = recognizer.score(study, segments=written(study / name, text))
        return [(Path(row.file).parent.name, row.end) for row in rows if not row.error]

    assert intervals("a.csv", "file,start,end\nP02/Talk,0,2\n") == [("p02", 2)]
    assert intervals("p01_segments.csv", "start,end\n0,1\n") == [("p01", 1)]
    assert intervals("p02/b.csv", "file,start,end\ntalk.wav,0,2\n") == [("p02", 2)]
    assert intervals("trials.csv", "start,end\n0,1\n") == [("p01", 1), ("p02", 1)]
    with pytest.raises(AffectFusionError, match=r'"talk.wav" fits both'):
        intervals("c.csv", "file,start,end\ntalk.wav,0,2\n")
    with pytest.raises(AffectFusionError, match='is called "carl"'):
        intervals("carl_segments.csv", "start,end\n0,1\n")
    document = Eaf()
    document.add_linked_file("file:///C:/Users/me/carl.mp4")
    document.add_annotation("default", 0, 1000, "hello")
    document.to_file(str(study / "coded.eaf"))
    with pytest.raises(AffectFusionError, match=r"links carl\.mp4, which is none"):
        recognizer.score(study, segments=study / "coded.eaf")


def test_separate_sound_goes_by_its_folder_among_equal_names(study, recognizer):
    def lengths(audio):
        rows = recognizer.score(study, audio=audio, per="file")
        return [row.error or round(row.end) for row in rows]

    for name, other in (("p01", "p02"), ("p02", "p01")):
        (sounds := study.with_name("sounds") / name).mkdir(parents=True)
        shutil.copy(study / other / "talk.wav", sounds)
    assert lengths(sounds.parent) == [5, 7]
    shutil.rmtree(sounds)
    assert lengths(sounds.parent)[0] == 5 and "0 sound files" in lengths(sounds.parent)[1]
    shutil.move(sounds.with_name("p01") / "talk.wav", sounds.parent)
    assert all("fits both" in error for error in lengths(sounds.parent))


def test_a_setting_that_an_earlier_release_lacked_is_no_difference(study, caplog):
    sidecar = study / "p01/results.csv.json"
    stored = json.loads(sidecar.read_text())
    del stored["stage_settings"]["segmentation"]["max_segment_s"]
    sidecar.write_text(json.dumps(stored))
    affectfusion.analyse(sorted(study.glob("*/results.csv")))
    assert "different settings" not in caplog.text
