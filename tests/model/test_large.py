"""`--model large`, which is put together from its makers' weights on first use."""

import json
import os
import shutil

import pytest

import affectfusion
from affectfusion.core.errors import ModelError
from affectfusion.core.shipped import WEIGHTS
from affectfusion.model import siglip
from tests.kit import read_csv, run


@pytest.fixture(scope="module")
def large(require):
    require(modules=["huggingface_hub", "safetensors"])
    try:
        return affectfusion.load("large")
    except ModelError:
        pytest.skip(f"no {siglip.REPOSITORY}\nIt is downloaded from huggingface.co.")


def offline(tmp_path):
    """An environment without the hub, and with nothing downloaded from it."""
    return {**os.environ, "HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub")}


@pytest.mark.parametrize(("code", "label"), [("01", "neutral"), ("03", "happiness")])
def test_the_teacher_reads_the_face_and_leaves_the_voice_as_it_is(
    large, recognizer, corpora, code, label
):
    clip = corpora / f"ravdess/Actor_02/01-01-{code}-01-01-01-02.mp4"
    row, default = large.score(clip).overall, recognizer.score(clip).overall
    assert row.face_label == label
    assert (row.experts["keyframe_vit"]["happiness"] > 0.5) == (label == "happiness")
    assert row.branches["face"] != default.branches["face"]
    assert row.branches["voice"] == pytest.approx(default.branches["voice"])


def test_it_needs_no_connection_after_its_first_use(large, sample, tmp_path):
    output = tmp_path / "rows.csv"
    done = run("score", sample, "--model", "large", "-o", output, env=offline(tmp_path))
    assert done.returncode == 0 and "Setting up" not in done.stderr
    assert read_csv(output)[0]["status"] == "ok"
    assert affectfusion.read(output).about["model_folder"] == "large"


def test_offline_its_first_use_is_refused_with_the_cause(require, sample, tmp_path):
    require(modules=["huggingface_hub", "safetensors"])
    environment = offline(tmp_path) | {"AFFECTFUSION_CACHE": str(tmp_path / "cache")}
    done = run("score", sample, "--model", "large", env=environment)
    assert done.returncode and "Traceback" not in done.stderr
    assert "could not be downloaded" in " ".join(done.stderr.split())
    assert not list((tmp_path / "cache").iterdir())


def test_a_folder_named_large_comes_first(tmp_path, monkeypatch):
    shutil.copytree(WEIGHTS, tmp_path / "large", ignore=shutil.ignore_patterns("perception"))
    monkeypatch.chdir(tmp_path)
    experts = json.loads((WEIGHTS / "manifest.json").read_text())["experts"]
    assert list(affectfusion.load("large").model.experts) == list(experts)
