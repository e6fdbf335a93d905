import os
import subprocess
import sys
import time
from functools import partial

import pytest

import affectfusion
from affectfusion.corpora import read_corpora
from affectfusion.corpora.loading import load_segments
from affectfusion.experts.classic.eigenfaces import Eigenfaces
from affectfusion.training.data.store import Store
from tests.kit import COMMAND, table_of


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("AFFECTFUSION_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def clips_read(work):
    totals = {}
    work(progress=lambda task, _, total: totals.update({task: total}))
    return totals.get("Reading faces and speech", 0)


def test_a_killed_run_leaves_no_picture_sound_or_half_model_and_resumes(
    small_corpus, folder, tmp_path
):
    (segment,) = load_segments(read_corpora(small_corpus)[0], ["crop", "speech"])
    thumbnail = Eigenfaces().features(segment, {})
    traces = [
        segment.speech[8000:8016],
        segment.tracks["crop"].values[0, 48],
        thumbnail[0, 500:540],
    ]
    (config := tmp_path / "c.toml").write_text('base = "default"\n[experts.eigenfaces]')
    store = Store()
    command = [*COMMAND, "train", small_corpus, "--config", config, "-o", tmp_path / "m"]
    process = subprocess.Popen([*command, "--jobs", "1"])
    while store._db.execute("SELECT count(*) FROM store").fetchone()[0] < 20:
        assert process.poll() is None
        time.sleep(0.05)
    process.kill()
    process.wait()
    content = b"".join(path.read_bytes() for path in folder.iterdir())
    assert not any(trace.tobytes() in content for trace in traces)
    assert not list((tmp_path / "m").glob("[!.]*"))
    assert clips_read(partial(affectfusion.train, small_corpus, tmp_path / "m")) < 48


def test_what_version_one_left_behind_is_erased(folder):
    folder.mkdir()
    (folder / "features.sqlite").write_text("face crops")
    Store()
    assert not (folder / "features.sqlite").exists()


def test_an_expert_with_a_new_track_leaves_the_others_features(
    ravdess_clips, tmp_path, monkeypatch
):
    from affectfusion.experts.prosody import Prosody

    table = table_of(tmp_path / "t.csv", ravdess_clips[:24:2])
    (first := tmp_path / "a.toml").write_text("[experts.prosody]")
    (second := tmp_path / "b.toml").write_text("[experts.prosody]\n[experts.facs_rules]")
    affectfusion.train(table, tmp_path / "m", config=first)
    monkeypatch.setattr(Prosody, "extract", None)
    assert len(affectfusion.train(table, tmp_path / "n", config=second).model.experts) == 2
    first.write_text("[experts.prosody]\npitch_ceiling_hz = 500")
    with pytest.raises(TypeError, match="not callable"):
        affectfusion.train(table, tmp_path / "o", config=first)


def test_a_key_follows_the_code_that_is_used_and_not_its_comments(tmp_path):
    (tmp_path / "mine.py").write_text("from helper import SCALE")
    script = (
        "import mine; from affectfusion.training.data.code_hash import *\nprint(hash_code('mine'))"
    )

    def key(helper, table="1"):
        (tmp_path / "helper.py").write_text(helper)
        (tmp_path / "table.csv").write_text(table)
        environment = {**os.environ, "PYTHONPATH": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-B", "-c", script], env=environment)

    plain = key("SCALE = 1, 'table.csv'")
    assert key("SCALE = (1, 'table.csv')  # The same.") == plain
    assert key("SCALE = 2, 'table.csv'") != plain != key("SCALE = 1, 'table.csv'", table="2")
