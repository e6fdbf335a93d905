"""Settings change results, reach every process, are stored, and are checked."""

import ast
import json
import re
import shutil
import sys
from dataclasses import fields

import numpy as np
import pytest
from scipy.signal import resample_poly

import affectfusion
from affectfusion import AffectFusionError
from affectfusion.core.settings import StageSettings
from affectfusion.core.shipped import WEIGHTS
from affectfusion.sample import PORTRAIT
from affectfusion.scoring import saving, stages
from affectfusion.scoring.settings import Settings
from tests.kit import ROOT, run, sound_only, table_of, take
from tools import settings_page

SHORT_SEGMENTS = {"segmentation": {"max_segment_s": 1.5}}
NO_FACES = {"face_detection": {"min_detection_score": 1}, "face_mesh": {"min_presence_logit": 20}}
UNREADABLE_FACES = {"occlusion": {"min_face_height_px": 1000}}
NO_SPEECH = {"vad": {"min_speech_s": 10, "min_sure_s": 10}}


def longest_s(rows):
    return max(row.end - row.start for row in rows)


@pytest.fixture
def short_segments(tmp_path):
    """A settings file, with the byte order mark that Notepad writes."""
    path = tmp_path / "short.toml"
    path.write_text("[segmentation]\nmax_segment_s = 1.5\n", "utf-8-sig")
    return path


def test_a_file_changes_the_rows_of_the_command_its_workers_and_python(
    recognizer, sample, short_segments, tmp_path
):
    copy, output = shutil.copy(sample, tmp_path / "copy.mp4"), tmp_path / "results.jsonl"
    process = run("score", sample, copy, "--settings", short_segments, "--jobs", 2, "-o", output)
    assert process.returncode == 0, process.stderr
    saved = affectfusion.read(output)
    assert longest_s(saved) < 1.55 < longest_s(recognizer.score(sample))

    for rows in (
        recognizer.score(sample, settings=SHORT_SEGMENTS),
        affectfusion.load(settings=short_segments).score(sample),
    ):
        assert rows == saved.select(file=sample)
        assert rows.about["stage_settings"] == saved.about["stage_settings"]
    assert saved.about["stage_settings"] == Settings().override(SHORT_SEGMENTS).to_dict()
    assert saved.about["settings"]["fps"] == 10


def test_settings_reach_the_process_that_analyses_the_picture(recognizer, sample, monkeypatch):
    monkeypatch.setattr(stages, "_MIN_SPREAD_DURATION_S", 0)
    started, in_process = [], stages.prefetch_in_process
    monkeypatch.setattr(
        stages, "prefetch_in_process", lambda *args: started.append(1) or in_process(*args)
    )
    rows = recognizer.score(sample, jobs=2, settings=NO_FACES)
    assert started and {row.status for row in rows} == {"voice_only"}


def test_a_calls_settings_override_those_of_load_key_by_key():
    loaded = affectfusion.load(settings={"segmentation": {"max_segment_s": 2, "min_pause_s": 1}})
    task = loaded.task(settings=SHORT_SEGMENTS)
    assert task.settings.changed() == {"segmentation": {"max_segment_s": 1.5, "min_pause_s": 1}}


def test_a_batch_does_not_resume_from_rows_of_other_settings(recognizer, tmp_path, monkeypatch):
    output = tmp_path / "results.csv"
    close = saving.Journal.close
    with monkeypatch.context() as patch:
        patch.setattr(saving.Journal, "close", lambda self, discard: close(self, discard=False))
        recognizer.score_into(output, PORTRAIT, jobs=1)
    assert affectfusion.read(output).label and (tmp_path / "results.csv.partial").exists()
    recognizer.score_into(output, PORTRAIT, jobs=1, settings=UNREADABLE_FACES)
    assert affectfusion.read(output).label is None


@pytest.fixture(scope="module")
def corpus(sample, tmp_path_factory):
    """A table of five speakers who each talk quickly and slowly, with a config for it."""
    folder, clips = tmp_path_factory.mktemp("speeds"), []
    for speaker in range(5):
        for label, percent in (("quick", 130), ("slow", 75)):
            speech = resample_poly(take(sample).sound[speaker * 8000 :], 100, percent + speaker)
            path = sound_only(speech[:40_000]).save(folder / f"{label}{speaker}.wav")
            clips.append((path, label, speaker))
    (folder / "config.toml").write_text("[experts.prosody]\n")
    return table_of(folder / "labels.csv", clips)


def test_a_model_is_scored_under_the_settings_that_it_was_trained_under(
    corpus, sample, short_segments, tmp_path
):
    folder, config = tmp_path / "model", corpus.with_name("config.toml")
    options = "--config", config, "--settings", short_segments, "--jobs", 1
    process = run("train", corpus, *options, "-o", folder)
    assert process.returncode == 0, process.stderr
    stored = json.loads((folder / "manifest.json").read_text())["stage_settings"]
    assert stored == Settings().override(SHORT_SEGMENTS).to_dict()

    trained = affectfusion.load(folder)
    assert longest_s(trained.score(sample)) < 1.55
    assert longest_s(trained.score(sample, settings={"segmentation": {"max_segment_s": 6}})) > 1.55
    assert affectfusion.evaluate(corpus, model=folder)["stage_settings"] == stored
    with pytest.raises(AffectFusionError, match="overwrite"):
        affectfusion.train(corpus, folder, config=config)


def test_a_setting_of_training_changes_the_fit_and_stays_with_the_model(corpus, tmp_path, caplog):
    config, speech = corpus.with_name("config.toml"), corpus.with_name("quick0.wav")
    prior = {"stacking": {"exponent_prior_mean": 5}}
    affectfusion.train(corpus, tmp_path / "usual", config=config)
    with pytest.raises(AffectFusionError, match="overwrite"):
        affectfusion.train(corpus, tmp_path / "usual", config=config, settings=prior)
    # No scale is fitted, so the model must not store this value for the shipped scales.
    unused = {"scale_fitting": {"ridge_penalty_count": 3}}
    affectfusion.train(corpus, tmp_path / "sure", config=config, settings=prior | unused)
    usual, sure = (affectfusion.load(tmp_path / name) for name in ("usual", "sure"))
    assert sure.settings.changed() == prior
    assert sure.score(speech, settings=prior) != usual.score(speech)
    assert "ignored" not in caplog.text

    rows = usual.score(speech, settings=prior | {"cue_tree": {"max_tree_depth": 5}})
    assert "exponent_prior_mean = 5 is ignored" in caplog.text and rows == usual.score(speech)
    rows.save(tmp_path / "results.csv")
    affectfusion.analyse([tmp_path / "results.csv"], tmp_path / "study")
    assert "except for" not in (tmp_path / "study/methods.md").read_text("utf-8")


def test_cached_features_of_other_settings_are_not_used(corpus):
    config = corpus.with_name("config.toml")
    assert affectfusion.evaluate(corpus, config=config)["voice"]["coverage"] == 1
    with pytest.raises(AffectFusionError, match="no expert"):
        affectfusion.evaluate(corpus, config=config, settings=NO_SPEECH)


def test_calibration_follows_the_settings():
    assert affectfusion.calibrate(PORTRAIT).samples
    with pytest.raises(AffectFusionError, match="no whole face"):
        affectfusion.calibrate(PORTRAIT, settings=UNREADABLE_FACES)


def test_a_model_from_before_there_were_settings_has_the_defaults():
    folder = ROOT / "tests/released/0.2.0/model"
    assert "stage_settings" not in json.loads((folder / "manifest.json").read_text())
    assert affectfusion.load(folder).settings == Settings()


def test_the_shipped_model_has_the_defaults(recognizer):
    assert recognizer.settings == Settings()


def test_a_model_with_an_unknown_setting_is_refused(tmp_path):
    path = shutil.copytree(WEIGHTS, tmp_path / "model") / "manifest.json"
    manifest = json.loads(path.read_text()) | {"version": 3, "stage_settings": {"vad": {"x": 1}}}
    path.write_text(json.dumps(manifest))
    with pytest.raises(AffectFusionError, match=r"newer affectfusion.*\[vad\] has no key x"):
        affectfusion.load(path.parent)


def test_the_methods_paragraph_names_the_settings_that_were_changed(recognizer, sample, tmp_path):
    recognizer.score(sample, only="voice", settings=SHORT_SEGMENTS).save(tmp_path / "short.csv")
    recognizer.score(PORTRAIT).save(tmp_path / "usual.csv")
    affectfusion.analyse([tmp_path / "short.csv", tmp_path / "usual.csv"], tmp_path / "study")
    methods = (tmp_path / "study/methods.md").read_text("utf-8")
    assert "up to 1.5 s" in methods and "up to 6 s" in methods
    assert "except for `segmentation.max_segment_s = 1.5` (in 1 recording)." in methods
    assert "different settings" in (tmp_path / "study/report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"segmentaton": {}}, "no section [segmentaton]. Did you mean [segmentation]?"),
        ({"vad": {"onset_probabilty": 1}}, "Did you mean onset_probability?"),
        ({"vad": {"max_segment_s": 3}}, "Did you mean max_segment_s, in [segmentation]?"),
        ({"max_segment_s": 3}, "max_segment_s belongs in the section [segmentation]."),
        ({"max_segment": 3}, "Did you mean max_segment_s, in [segmentation]?"),
        ({"vad": 3}, "[vad] is a section of keys and values, and cannot be 3."),
        ({"vad": {"max_gain": "5"}}, "[vad] max_gain cannot be '5'. It takes a number."),
        ({"vad": {"max_gain": True}}, "max_gain cannot be True. It takes a number."),
        ({"face_mesh": {"max_fits": 2.5}}, "max_fits cannot be 2.5. It takes a whole number."),
        ({"vad": {"max_gain": 0}}, "[vad] max_gain cannot be 0. It must be from 1 to 1000."),
        ({"vad": {"max_gain": np.nan}}, "max_gain cannot be nan. It must be from 1 to 1000."),
        ("missing.toml", "missing.toml cannot be read"),
        (3, "settings cannot be 3."),
    ],
)
def test_wrong_settings_are_refused_with_the_cause(recognizer, settings, message):
    with pytest.raises(AffectFusionError, match=re.escape(message)):
        Settings().override(settings)
    with pytest.raises(AffectFusionError, match=re.escape(message)):
        recognizer.task(settings=settings)


def test_the_command_refuses_a_file_that_is_not_toml_before_it_writes(tmp_path):
    (tmp_path / "bad.toml").write_text("[vad]\nmax_gain: 3\n")
    process = run("score", PORTRAIT, "--settings", "bad.toml", "-o", "results.csv", cwd=tmp_path)
    assert process.returncode == 2 and not (tmp_path / "results.csv").exists()
    assert "bad.toml is not valid TOML" in process.stderr and "line 2" in process.stderr


def test_no_stage_falls_back_to_its_defaults(sample, corpus, monkeypatch):
    """Every section is changed a little, so any read of a default section's field is a fault."""
    nudged = {}
    for section, values in Settings().to_dict().items():
        floats = [key for key, value in values.items() if isinstance(value, float)]
        key, step = (floats[0], 1e-6) if floats else (next(iter(values)), 1)
        nudged[section] = {key: values[key] + step}
    marked = {
        type(stage): nudged[name] for name, stage in vars(Settings().override(nudged)).items()
    }
    sections_read, fallbacks = set(), set()

    def spy(stage, name):
        values = object.__getattribute__(stage, "__dict__")
        caller = sys._getframe(1).f_globals["__name__"]
        if name in values and caller not in ("affectfusion.core.settings", "dataclasses"):
            is_marked = marked[type(stage)].items() <= values.items()
            (sections_read if is_marked else fallbacks).add(type(stage).__name__)
        return object.__getattribute__(stage, name)

    monkeypatch.setattr(StageSettings, "__getattribute__", spy, raising=False)
    profile = affectfusion.calibrate(sample, history=True, settings=nudged)
    loaded = affectfusion.load(profile=profile, settings=nudged)
    loaded.score(sample, extras="aus")
    loaded.score(sample, channels="split", fps=2)
    list(loaded.stream(take(sample).until(2).events()))
    affectfusion.evaluate(corpus, config=corpus.with_name("config.toml"), settings=nudged)
    assert fallbacks == set() and len(sections_read) > 25


def test_every_setting_has_a_name_of_its_own_and_is_read_by_the_code():
    keys = [key for values in Settings().to_dict().values() for key in values]
    assert len(keys) == len(set(keys))
    attributes = set()
    for path in (ROOT / "affectfusion").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
                attributes.add(node.attr)
    assert set(keys) - attributes == set()


def test_every_setting_says_what_raising_it_does():
    for section in fields(Settings):
        descriptions = settings_page.field_descriptions(section.type)
        for declared in fields(section.type):
            assert "Raising it" in descriptions[declared.name], declared.name


def test_the_reference_page_is_current():
    """If this fails, run: python -m tools.settings_page"""
    assert settings_page.PAGE.read_text("utf-8") == settings_page.render_page()
