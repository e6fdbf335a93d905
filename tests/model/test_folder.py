import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from affectfusion.core.errors import ModelError, UsageError
from affectfusion.core.shipped import WEIGHTS
from affectfusion.model.folder import load_model, model_output, save_model
from affectfusion.model.stacker import Stacker


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(WEIGHTS, tmp_path / "model")


@pytest.mark.parametrize("zipping", [np.savez_compressed, np.savez], ids=["here", "otherwise"])
def test_saving_what_was_loaded_changes_nothing(tmp_path, monkeypatch, zipping):
    monkeypatch.setattr(np, "savez_compressed", zipping)
    model = load_model(WEIGHTS, with_provenance=True)
    save_model(model, model_output(tmp_path))
    again = load_model(tmp_path, with_provenance=True)
    assert (again.identity, again.provenance) == (model.identity, model.provenance)
    assert {path.suffix for path in tmp_path.iterdir()} == {".json", ".onnx", ".npz"}


def test_a_model_that_has_scored_can_be_saved(tmp_path):
    model = load_model(WEIGHTS)
    model.rate({})
    save_model(model, model_output(tmp_path))
    assert load_model(tmp_path).identity == model.identity


def test_a_save_that_dies_leaves_the_old_model_whole(folder, monkeypatch):
    old = load_model(folder)
    new = replace(old, stacker=Stacker("sum"))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(
            "affectfusion.core.outputs.add_seal",
            lambda *_: (_ for _ in ()).throw(KeyboardInterrupt),
        )
        save_model(new, model_output(folder, overwrite=True))
    assert load_model(folder).identity == old.identity
    save_model(new, model_output(folder, overwrite=True))
    assert load_model(folder).stacker.kind == "sum" and not list(folder.glob("stacker*"))
    assert (folder / "README.md").exists()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda m: m.update(version=99), "Upgrade affectfusion"),
        (
            lambda m: m["experts"].update({"os.system": m["experts"]["prosody"]}),
            'needs the expert "os.system"',
        ),
        (lambda m: m["networks"].update(face="../../secret"), "damaged"),
        (lambda m: m.pop("labels"), "damaged"),
    ],
)
def test_a_manifest_that_does_not_fit_is_refused(folder, change, words):
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(ModelError, match=words):
        load_model(folder)


def test_a_damaged_part_is_named(folder):
    (part,) = folder.glob("stacker*")
    part.write_bytes(part.read_bytes()[:-1])
    with pytest.raises(ModelError, match=f"{part.name} is damaged"):
        load_model(folder)


def test_someone_elses_manifest_is_not_overwritten(recognizer, tmp_path):
    (tmp_path / "manifest.json").write_text("{}")
    with pytest.raises(UsageError, match="not as `train` wrote it"):
        save_model(recognizer.model, model_output(tmp_path))
