"""`review --settings` does not show results that were scored with other settings."""

import shutil

from affectfusion.review.loading import default_results_path
from affectfusion.sample import PORTRAIT
from tests.kit import run


def test_review_refuses_earlier_results_of_other_settings(recognizer, tmp_path):
    picture, settings = shutil.copy(PORTRAIT, tmp_path / "face.jpg"), tmp_path / "mine.toml"
    recognizer.score_into(default_results_path(picture), picture, jobs=1)
    settings.write_text("[occlusion]\nmin_face_height_px = 64\n")
    process = run("review", picture, "--settings", settings, "--port", 0, "--no-browser")
    assert process.returncode == 2 and "was scored with other settings" in process.stderr
