import os
import sys
from dataclasses import replace

import pytest

import affectfusion
from affectfusion.core.progress import no_progress
from affectfusion.core.workers import Workers
from affectfusion.corpora import read_corpora
from affectfusion.experts.registry import BUILT_IN
from affectfusion.media.recording import Recording
from affectfusion.model.folder import model_output, save_model
from affectfusion.sample import PORTRAIT
from affectfusion.scoring.recognizer import Recognizer
from affectfusion.training.experiment import Experiment
from affectfusion.training.fitting.model import fit_model
from tests.kit import ROOT, run, table_of


@pytest.fixture(scope="module")
def everything(corpora, tmp_path_factory):
    """Every expert, fitted on a second of a few clips that show shoulders, and never saved."""
    clips = read_corpora(corpora / "javanese/labels.csv")
    people = sorted({clip.speaker for clip in clips})[:3]
    rows = [
        (c.path, c.label, c.speaker, 0.6, 1.6)
        for c in clips
        if c.speaker in people
        and c.label in ("neutral", "happiness", "anger")
        and c.columns["sentence"] <= "02"
    ]
    table = table_of(
        tmp_path_factory.mktemp("all") / "t.csv", rows, ("file", "label", "speaker", "start", "end")
    )
    experiment = Experiment(read_corpora(table), "everything", Workers(), no_progress)
    clips, _ = experiment.find_readable()
    networks = experiment.fit_networks(clips)
    return fit_model(
        experiment.extract_examples(clips, networks),
        experiment.experts,
        networks,
        experiment.config,
        experiment.settings,
    )


def test_every_expert_gives_the_same_after_saving_in_files_and_streams(
    everything, corpora, tmp_path
):
    clip = corpora / "javanese/10-04-04_01.mp4"
    save_model(everything, model_output(tmp_path))
    (before,) = Recognizer(everything).score(clip)
    assert list(before.experts) == [name for name in BUILT_IN if name != "keyframe_vit"]
    assert all(
        sum(shares.values()) == pytest.approx(1, abs=1e-4) for shares in before.experts.values()
    )
    *_, after = affectfusion.load(tmp_path).stream(Recording(clip), fps=10)
    assert replace(after, file=before.file) == before


def test_a_single_picture_is_enough_and_body_abstains_without_shoulders(everything, ravdess_clips):
    faces = {
        name for name, fitted in everything.experts.items() if fitted.expert.modality == "face"
    }
    assert set(Recognizer(everything).score(PORTRAIT)[0].experts) == faces
    assert faces - set(Recognizer(everything).score(ravdess_clips[0][0])[0].experts) == {"body"}


def test_another_package_adds_an_expert_by_entry_point(small_corpus, ravdess_clips, tmp_path):
    (tmp_path / "extra.py").write_text(
        "from affectfusion.experts.geometry import Geometry\n"
        "class Mine(Geometry):\n    'My own method.'\n"
    )
    (tmp_path / "extra-1.dist-info").mkdir()
    (tmp_path / "extra-1.dist-info/METADATA").write_text("Name: extra\nVersion: 1\n")
    (tmp_path / "extra-1.dist-info/entry_points.txt").write_text(
        "[affectfusion.experts]\nmine = extra:Mine\n"
    )
    (tmp_path / "c.toml").write_text("[experts.mine]")
    installed = {"env": {**os.environ, "PYTHONPATH": str(tmp_path)}}
    assert "My own method." in run("experts", **installed).stdout
    assert (
        run(
            "train",
            small_corpus,
            "--config",
            tmp_path / "c.toml",
            "-o",
            tmp_path / "m",
            **installed,
        ).returncode
        == 0
    )
    scoring = ("score", ravdess_clips[2][0], "--model", tmp_path / "m")
    assert "happiness" in run(*scoring, **installed).stdout
    assert 'needs the expert "mine"' in run(*scoring).stderr


def test_a_file_adds_an_expert_to_training_and_to_workers(small_corpus, ravdess_clips, tmp_path):
    (tmp_path / "c.toml").write_text("[experts.head_motion]")
    options = ("--expert", ROOT / "demos/head_motion.py", "--jobs", 2)
    trained = run("train", small_corpus, "--config", "c.toml", "-o", "m", *options, cwd=tmp_path)
    assert "Experts: head_motion" in trained.stderr
    scoring = ("score", ravdess_clips[0][0], ravdess_clips[2][0], "--model", tmp_path / "m")
    assert run(*scoring, *options).stdout.count("face_only") == 2
    assert "--expert" in run(*scoring).stderr


def test_a_faulty_expert_file_is_named_with_its_line(tmp_path):
    (tmp_path / "a.py").write_text("import math\nmath.sqrt(-1)")
    result = run("experts", "--expert", "a.py", cwd=tmp_path)
    assert result.returncode == 2 and "a.py, line 2: ValueError" in result.stderr


def test_a_missing_extra_is_named_before_the_work(small_corpus, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "hmmlearn", None)
    (tmp_path / "c.toml").write_text("[experts.hmm]")
    with pytest.raises(affectfusion.AffectFusionError, match=r"\[hmm\]"):
        affectfusion.train(
            small_corpus, tmp_path / "m", config=tmp_path / "c.toml", progress=lambda *_: 1 / 0
        )
