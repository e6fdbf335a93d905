"""What Python users call."""

import inspect
import re
import shutil
import subprocess
import sys
from dataclasses import fields

import numpy as np
import pytest

import affectfusion
from affectfusion import AffectFusionError, analysis, experts
from affectfusion.sample import PORTRAIT, SPEECH
from affectfusion.scoring.options import OptionKeywords, Options
from tests.kit import ROOT, run, table_of

REFERENCE = (ROOT / "docs/python.md").read_text("utf-8")
EXAMPLES = "\n".join(re.findall(r"```python\n(.*?)```", REFERENCE, re.S))


def test_the_reference_has_an_example_of_every_public_name():
    classes = (affectfusion.Recognizer, affectfusion.Timeline, affectfusion.Prediction)
    members = {name for kind in classes for name in [*vars(kind), *kind.__dataclass_fields__]}
    public = {name for name in members if not name.startswith("_")} - {"to_json", "from_json"}
    names = {*affectfusion.__all__, *experts.__all__, *analysis.__all__, *public}
    assert {name for name in names if not re.search(rf"\b{name}\b", EXAMPLES)} == set()


def test_the_references_examples_run(sample, ravdess_clips, happy, tmp_path):
    (tmp_path / "recordings").mkdir()
    happy.save(tmp_path / "recordings/one.mp4")
    shutil.copy(SPEECH, tmp_path / "recordings")
    shutil.copy(sample, tmp_path / "talk.mp4")
    shutil.copy(PORTRAIT, tmp_path / "face.jpg")
    table_of(tmp_path / "labels.csv", ravdess_clips[::2])
    shutil.copy(ROOT / "demos/head_motion.py", tmp_path)
    (tmp_path / "examples.py").write_text(EXAMPLES, "utf-8")
    ran = subprocess.run(
        [sys.executable, "examples.py"], cwd=tmp_path, capture_output=True, text=True, timeout=280
    )
    assert ran.returncode == 0, ran.stderr


@pytest.mark.parametrize("method", ["score", "score_many", "score_into", "embed", "stream"])
def test_options_are_named_keywords(recognizer, method):
    parameters = inspect.signature(getattr(recognizer, method)).parameters
    assert list(OptionKeywords.__annotations__) == [
        *(field.name for field in fields(Options)),
        "settings",
    ]
    assert set(parameters) > set(OptionKeywords.__annotations__) and parameters["fps"].default == 10


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"extra": "aus"}, 'Did you mean "extras"'),
        ({"colour": 1}, "There are: per, only"),
        ({"fps": "10"}, "fps cannot be '10'. It takes float"),
        ({"per": "files"}, '"segment" or "file" or "frame"'),
        ({"person": 0}, "from 1"),
        ({"segments": [(0, 1)]}, "str or PathLike"),
    ],
)
def test_a_wrong_option_gets_our_own_error(recognizer, options, words):
    with pytest.raises(AffectFusionError, match=words):
        recognizer.score(PORTRAIT, **options)


def test_a_batch_is_its_files_in_order_and_the_commands_rows(recognizer, sample, tmp_path):
    paths = [SPEECH, sample, "gone.mp4", PORTRAIT]
    timeline = recognizer.score_many(paths, jobs=2, extras="embeddings")
    assert list(timeline.files) == list(map(str, paths))
    assert timeline.select(file=sample) == recognizer.score(sample, extras="embeddings")
    run("score", *paths, "--with", "embeddings", "-o", tmp_path / "a.parquet", "--jobs", 1)
    assert affectfusion.read(tmp_path / "a.parquet") == timeline


@pytest.mark.parametrize("options", [{}, {"every": 1.0}, {"per": "file"}, {"only": "voice"}])
def test_embeddings_line_up_with_the_rows(recognizer, happy, other, tmp_path, options):
    path = happy.beside(other).save(tmp_path / "two.mp4")
    timeline, tables = recognizer.score(path, **options), recognizer.embed(path, **options)
    assert list(tables) == list(recognizer.model.experts)
    for name, table in tables.items():
        assert table.shape == (len(timeline), recognizer.model.experts[name].width)
        assert np.isfinite(table).any(axis=1).tolist() == [name in row.experts for row in timeline]
