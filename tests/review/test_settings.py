"""`review --settings` does not show results that were scored with other settings."""

import json
import shutil

import pytest

import affectfusion
from affectfusion.review.loading import default_results_path, score_if_missing
from affectfusion.sample import PORTRAIT
from tests.kit import run


def test_review_refuses_earlier_results_of_other_settings(recognizer, tmp_path):
    picture, settings = shutil.copy(PORTRAIT, tmp_path / "face.jpg"), tmp_path / "mine.toml"
    recognizer.score_into(default_results_path(picture), picture, jobs=1)
    settings.write_text("[occlusion]\nmin_face_height_px = 64\n")
    process = run("review", picture, "--settings", settings, "--port", 0, "--no-browser")
    assert process.returncode == 2 and "was scored with other settings" in process.stderr


def test_results_from_before_a_setting_was_added_have_its_default(recognizer, tmp_path):
    picture = shutil.copy(PORTRAIT, tmp_path / "face.jpg")
    recognizer.score_into(default_results_path(picture), picture, jobs=1)
    sidecar = tmp_path / "face.jpg.results.csv.json"
    stored = json.loads(sidecar.read_text())
    del stored["stage_settings"]["vad"], stored["stage_settings"]["segmentation"]["max_segment_s"]
    stored["stage_settings"]["retired"] = {"threshold": 1}
    sidecar.write_text(json.dumps(stored))
    score_if_missing(picture, recognizer, None, lambda *_: None, strict=True)
    changed = affectfusion.load(settings={"segmentation": {"max_segment_s": 2}})
    with pytest.raises(affectfusion.AffectFusionError, match="other settings"):
        score_if_missing(picture, changed, None, lambda *_: None, strict=True)
