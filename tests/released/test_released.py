"""What a released version stored opens whole in this one."""

import shutil
from pathlib import Path

import numpy as np
import pandas
import pytest

import affectfusion
from affectfusion.descriptions.cues import CUE_FEATURES, CueTree
from affectfusion.model.folder import load_model, model_output, save_model
from affectfusion.personal.profile import Profile
from tests.kit import read_csv, run

STORED = Path(__file__).with_name("0.1.0")
RECORDINGS = sorted(STORED.glob("*.mp4"))
SECOND = Path(__file__).with_name("0.2.0")


def rows_of(recognizer):
    return list(recognizer.score_many(RECORDINGS, extras="branches,experts", jobs=1).rows())


@pytest.mark.parametrize(
    ("results", "profile"), [("model.csv", None), ("model-with-profile.csv", "model.profile")]
)
def test_a_stored_model_gives_its_stored_results(results, profile):
    recognizer = affectfusion.load(STORED / "model", profile=profile and STORED / profile)
    for then, now in zip(read_csv(STORED / results), rows_of(recognizer), strict=True):
        numbers = [name for name in then if "p_" in name or name in ("start", "end")]
        assert len(numbers) == 23 and now["label"] == then["label"]
        assert [now[n] for n in numbers] == pytest.approx(
            [float(then[n]) for n in numbers], abs=0.1
        )


def test_a_stored_model_keeps_the_settings_it_was_trained_with(tmp_path):
    model = load_model(STORED / "model", with_provenance=True)
    assert model.experts["prosody"].expert.pitch_ceiling_hz == 600
    assert model.networks["voice"].backbone == "openai/whisper-tiny"
    save_model(model, model_output(tmp_path))
    assert load_model(tmp_path, with_provenance=True).provenance == model.provenance
    assert rows_of(affectfusion.load(tmp_path)) == rows_of(affectfusion.load(STORED / "model"))


def test_a_stored_profile_serves_the_new_default_model(recognizer):
    personal = affectfusion.load(profile=STORED / "default.profile")
    assert personal.profile.outdated_experts(personal.model) == ["keyframe_cnn", "voice_encoder"]
    before = recognizer.score(STORED / "anger.mp4").overall
    after = personal.score(STORED / "anger.mp4").overall
    assert after.probabilities["anger"] > before.probabilities["anger"] + 0.2


def test_a_stored_profile_that_is_added_to_loses_nothing(tmp_path):
    path = shutil.copy(STORED / "default.profile", tmp_path)
    warning = run("score", RECORDINGS[0], "--profile", path).stderr
    assert "another keyframe_cnn and voice_encoder" in warning
    assert run("calibrate", STORED / "demo.mp4", "--profile", path, "-o", path).returncode == 0
    stored, now = np.load(STORED / "default.profile"), Profile.read(Path(path))
    old_vectors = [vector for sample in now.samples[:6] for vector in sample.vectors.values()]
    assert len(now.samples) == 8 and len(old_vectors) == len(stored) - 1
    for index, vector in enumerate(old_vectors):
        assert np.array_equal(vector, stored[f"arr_{index}"], equal_nan=True)
    # The stored model has the old default's voice network, so those vectors serve it still.
    assert load_model(STORED / "model").extractors["voice_encoder"] in now.samples[0].vectors
    assert now.outdated_experts(affectfusion.load().model) == []


def test_a_stored_cue_tree_still_answers():
    tree = CueTree.read(STORED / "cues.json")
    assert tree({**dict.fromkeys(CUE_FEATURES, 0.0), "nods": 1}) == "agreeing"


def test_results_keep_their_columns(recognizer):
    table = recognizer.score(RECORDINGS[0], extras="branches,experts,prosody,aus,quality")
    stored = list(read_csv(STORED / "default.csv")[0])
    assert list(table.to_pandas())[: len(stored)] == stored


def assert_saved_as(timeline, stored, folder):
    timeline.save(folder / "again.csv")
    tables = map(pandas.read_csv, (folder / "again.csv", stored))
    pandas.testing.assert_frame_equal(*tables, check_dtype=False)


@pytest.mark.parametrize("release", [STORED, SECOND], ids=lambda folder: folder.name)
@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet"])
def test_stored_results_open_whole(tmp_path, release, suffix):
    timeline = affectfusion.read(release / f"default{suffix}")
    assert timeline.about["affectfusion"] == release.name
    assert_saved_as(timeline, release / "default.csv", tmp_path)


@pytest.mark.parametrize(
    ("results", "profile"), [("model.csv", None), ("model-with-profile.csv", "model.profile")]
)
def test_version_2_models_and_profiles_give_their_stored_results(results, profile):
    recognizer = affectfusion.load(SECOND / "model", profile=profile and SECOND / profile)
    rows = recognizer.score(SECOND / "anger.mp4", extras="branches").rows()
    for then, now in zip(read_csv(SECOND / results), rows, strict=True):
        numbers = [name for name in then if "p_" in name and name != "overlap_s" and then[name]]
        assert len(numbers) >= 9 and now["label"] == then["label"]
        assert [now[n] for n in numbers] == pytest.approx(
            [float(then[n]) for n in numbers], abs=0.1
        )


def test_a_version_2_profile_keeps_the_experts_that_did_not_change(recognizer):
    personal = affectfusion.load(profile=SECOND / "default.profile")
    assert personal.profile.outdated_experts(personal.model) == ["keyframe_cnn"]
    (then,) = read_csv(SECOND / "default-with-profile.csv")
    before, now = (one.score(SECOND / "anger.mp4").overall for one in (recognizer, personal))
    assert now.label == then["label"]
    assert now.branches["face"]["anger"] > before.branches["face"]["anger"] + 0.2
    for label, probability in now.branches["voice"].items():
        assert probability == pytest.approx(float(then[f"voice_p_{label}"]), abs=0.1)


def test_stored_corrections_do_to_their_results_what_they_did(tmp_path):
    table = SECOND / "default.corrections.csv"
    timeline = affectfusion.read(SECOND / "default.csv", corrections=table)
    assert_saved_as(timeline, SECOND / "corrected.csv", tmp_path)
