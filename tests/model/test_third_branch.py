"""A branch that one file adds is trained, fused, evaluated, written and shown.

The corpus is the synthetic sample, in which loud speech is labelled anger and quiet speech neutral.
The added expert reads the loudness, and stands in for a text branch: it abstains without speech.
"""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

import affectfusion
from affectfusion.core.arrays import softmax
from affectfusion.core.branches import BUILT_IN_BRANCHES
from affectfusion.core.errors import ModelError, UsageError
from affectfusion.corpora.clip import Clip
from affectfusion.experts import Branch, expert_class, register_file, registry
from affectfusion.live.painter import Painter
from affectfusion.live.view import LiveView
from affectfusion.live.wording import Wording
from affectfusion.model.fitting_settings import FittingSettings
from affectfusion.results.tiers import read_tiers
from affectfusion.scoring.settings import LiveLabelSettings
from affectfusion.training.config import Config
from affectfusion.training.fitting.branch_stacking import fit_branch_stacker
from tests.browsers import fits
from tests.kit import read_csv, run, table_of, take

EXPERT = """
import numpy as np
from sklearn.linear_model import LogisticRegression

from affectfusion.experts import Branch, Expert


class Shouting(Expert):
    modality = "text"
    needs = ("speech",)
    personal = True

    def extract(self, segment, network):
        if segment.speech is None:
            return None
        return np.log([[segment.speech.std(), np.abs(segment.speech).max()]])

    def estimator(self, seed):
        return LogisticRegression(C=10)
"""
GAINS = {"neutral": 0.15, "anger": 1.0}


def write_config(path, stacker="logistic", more=""):
    experts = "[experts.geometry]\n[experts.prosody]\n[experts.shouting]\n"
    path.write_text(
        f'{experts}[folds]\ncount = 2\n[stacker]\nkind = "{stacker}"\nfolds = 2\n{more}'
    )
    return path


@pytest.fixture(scope="module")
def folder(tmp_path_factory, sample):
    """The expert's file, a table of eight clips, and the recordings that are scored."""
    folder = tmp_path_factory.mktemp("third")
    talk, rows = take(sample).until(2.0), []
    for speaker in range(4):
        for label, gain in GAINS.items():
            path = folder / f"{label}-{speaker}.mp4"
            talk.heard(talk.sound * gain * (1 - speaker / 20)).save(path)
            rows.append((path, label, f"speaker {speaker}", gain + speaker / 100))
    table_of(folder / "labels.csv", rows, ("file", "label", "speaker", "force"))
    talk.silent().save(folder / "silent.mp4")
    talk.each(np.zeros_like).save(folder / "dark.mp4")
    (folder / "shouting.py").write_text(EXPERT)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(registry, "_registered", {})
        register_file(folder / "shouting.py")
        yield folder


@pytest.fixture(scope="module")
def trained(folder):
    """A recognizer for each kind of stacker, by its name."""
    recognizers = {}
    for kind in ("logistic", "branches"):
        config = write_config(folder / f"{kind}.toml", kind)
        affectfusion.train(folder / "labels.csv", folder / kind, config=config, ratings="force")
        recognizers[kind] = affectfusion.load(folder / kind)
    return recognizers


@pytest.fixture(scope="module")
def timeline(trained, folder):
    return trained["branches"].score(folder / "anger-0.mp4", extras="branches")


@pytest.fixture
def register_variant(folder, tmp_path, monkeypatch):
    """Register the expert with one part of its file replaced, for this test only."""
    monkeypatch.setattr(registry, "_registered", {})

    def register(old, new):
        (tmp_path / "variant.py").write_text(EXPERT.replace(old, new))
        register_file(tmp_path / "variant.py")

    return register


@pytest.mark.parametrize("kind", ["logistic", "branches"])
def test_it_is_trained_to_give_labels_and_ratings_of_its_own(trained, folder, kind):
    for label in GAINS:
        row = trained[kind].score(folder / f"{label}-0.mp4").overall
        assert list(row.branch_labels) == ["face", "voice", "text"] and row.status == "ok"
        assert row.label == row.branch_labels["text"] == label
        assert row.branch_ratings["text"]["force"] == pytest.approx(GAINS[label], abs=0.2)


@pytest.mark.parametrize("kind", ["logistic", "branches"])
def test_its_evidence_changes_the_fused_result_and_no_other_branch(trained, kind):
    model, undecided = trained[kind].model, [[0.5, 0.5], [0.5, 0.5]]
    calm, angry = (model.fuse(np.array([*undecided, [p, 1 - p]])) for p in (0.95, 0.05))
    assert model.result_names == ["fused", "face", "voice", "text"]
    assert [model.labels[result[0].argmax()] for result in (calm, angry)] == ["neutral", "anger"]
    assert (calm[1:3] == angry[1:3]).all()


def test_without_speech_it_abstains_and_leaves_the_face_alone(trained, folder):
    row = trained["branches"].score(folder / "silent.mp4")[0]
    assert (row.status, list(row.branches)) == ("face_only", ["face"])
    assert row.probabilities == row.face


def test_the_branches_stacker_fuses_face_and_voice_as_if_an_absent_branch_did_not_exist():
    labels, rng = ["neutral", "happiness", "anger"], np.random.default_rng(0)
    classes = np.arange(600) % 3
    clips = [Clip(Path(), labels[k], corpus="a", digest=str(i)) for i, k in enumerate(classes)]
    confidences = softmax(1.5 * np.eye(3)[classes, None] + rng.normal(size=(600, 3, 3)))
    config = Config(experts={"any": {}})
    two = fit_branch_stacker(
        confidences[:, :2], clips, ["face", "voice"], labels, config, FittingSettings()
    )
    three = fit_branch_stacker(
        confidences, clips, ["face", "voice", "text"], labels, config, FittingSettings()
    )

    def accuracy(probabilities):
        return np.mean(probabilities.argmax(axis=1) == classes)

    assert accuracy(three(confidences)) > accuracy(two(confidences[:, :2])) + 0.02
    confidences[:, 2] = np.nan
    assert three(confidences) == pytest.approx(two(confidences[:, :2]), abs=1e-3)


def test_only_chooses_one_branch_among_those_that_read_the_same_sound(trained, folder):
    recognizer, clip = trained["branches"], folder / "anger-0.mp4"
    for name in ("face", "voice", "text"):
        assert recognizer.score(clip, only=name).overall.status == f"{name}_only"
    with pytest.raises(UsageError, match=r"no txet expert\. Its branches are: face, voice, text"):
        recognizer.score(clip, only="txet")


def test_steps_without_a_face_keep_every_branch_that_needs_none(trained, folder):
    steps = trained["branches"].score(folder / "dark.mp4", every=0.5)
    spoken = [step for step in steps if step.voice]
    assert spoken and all(list(step.branch_labels) == ["voice", "text"] for step in spoken)
    assert {step.label for step in spoken} == {"anger"}


def test_a_profile_corrects_it_too(trained, folder):
    clip = folder / "anger-0.mp4"
    table = table_of(folder / "own.csv", [(clip, "neutral")], ("file", "label"))
    profile = affectfusion.calibrate(table, model=folder / "branches")
    personal = affectfusion.load(folder / "branches", profile=profile).score(clip).overall
    plain = trained["branches"].score(clip).overall
    assert personal.branches["text"]["neutral"] > plain.branches["text"]["neutral"]


def test_it_is_evaluated_beside_face_and_voice(folder, tmp_path):
    config = write_config(tmp_path / "config.toml")
    arguments = ("--config", config, "--expert", folder / "shouting.py", "--ratings", "force")
    done = run("evaluate", folder / "labels.csv", *arguments, "-o", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    metrics = json.loads((tmp_path / "out/metrics.json").read_text())
    assert metrics["text"]["uar"] == 1 and metrics["ratings"]["force"]["text"]["ccc"] > 0.8
    assert "\ntext " in done.stdout
    assert {"text_p_anger", "text_force"} <= read_csv(tmp_path / "out/predictions.csv")[0].keys()
    report = (tmp_path / "out/report.html").read_text()
    assert "Text UAR" in report and Branch("text").colour in report


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet"])
def test_its_columns_are_written_and_read_back(timeline, tmp_path, suffix):
    timeline.save(path := tmp_path / f"rows{suffix}")
    names = list(timeline.columns.declared)
    assert names[names.index("voice_label") + 1] == "text_label"
    assert {"text_p_anger", "text_force"} <= set(names)
    again = affectfusion.read(path)
    assert again == timeline and again.columns.branches == timeline.columns.branches
    assert again.resample(1.0)[0].branch_labels["text"] == "anger"
    Path(f"{path}.json").unlink()
    assert affectfusion.read(path)[0].branch_labels["text"] == "anger"


def test_workers_score_it_and_later_commands_need_no_expert(trained, folder, tmp_path):
    clips = [folder / f"{label}-1.mp4" for label in GAINS]
    trained["logistic"].score_into(results := tmp_path / "rows.csv", clips, jobs=2)
    assert {row["text_label"] for row in read_csv(results)} == set(GAINS)
    assert not affectfusion.read(results).columns.user_columns
    done = run("analyse", results, "-o", tmp_path / "study")
    assert done.returncode == 0, done.stderr
    assert "the face, the voice and the text" in (tmp_path / "study/methods.md").read_text()


def test_its_tier_is_known_for_ours_when_the_file_is_read_again(
    trained, timeline, folder, tmp_path
):
    timeline.save(path := tmp_path / "rows.eaf")
    assert "1 text branch" in [tier.name for tier in read_tiers(path)]
    again = trained["branches"].score(folder / "anger-0.mp4", segments=path)
    assert [row.person for row in again] == [row.person for row in timeline]


def test_the_terminal_and_the_window_show_it(trained, folder):
    options = ("--model", folder / "branches", "--expert", folder / "shouting.py")
    assert "voice text status" in " ".join(
        run("score", folder / "anger-0.mp4", *options).stdout.split()
    )
    recognizer, view = trained["branches"], LiveView(LiveLabelSettings())
    for row in recognizer.stream(take(folder / "anger-0.mp4").events()):
        view.update([row], {"1": np.zeros((478, 3))})
    assert view.scene.branches["text"]["anger"] > 0.5
    branches = recognizer.model.branches
    painter = Painter(recognizer.labels, Wording.read(), mirrored=False, branches=branches)
    shown = painter.paint(None, view.scene, [])
    assert (shown != painter.paint(None, replace(view.scene, time_s=0, branches={}), [])).any()


def test_the_report_gives_it_a_lane(open_page, trained, folder, tmp_path):
    trained["branches"].score(folder / "anger-0.mp4").save(tmp_path / "rows.csv")
    affectfusion.report(affectfusion.read(tmp_path / "rows.csv"), tmp_path / "report.html")
    page = open_page((tmp_path / "report.html").as_uri())
    page.locator("#all button").first.click()
    expect(page.locator("#why")).to_contain_text("text: anger")
    expect(page.locator("#people").get_by_text("text", exact=True)).to_be_visible()
    expect(page.locator("#key")).to_contain_text("face, voice and text disagree")
    assert fits(page)


def test_the_review_shows_it_without_the_experts_file(open_page, serve, timeline, tmp_path):
    timeline.save(tmp_path / "rows.csv")
    page = open_page(serve("review", timeline[0].file, "--results", "rows.csv").url)
    page.locator("#all button").first.click()
    expect(page.locator("#why")).to_contain_text("text: anger")


def test_the_studio_gives_it_a_column(open_page, serve, trained, folder):
    options = ("--model", folder / "branches", "--expert", folder / "shouting.py")
    page = open_page(serve("studio", "--folder", "kept", *options).url)
    expect(page.locator("#bar-headings th")).to_have_text(["Face", "Voice", "Text", "Fused"])
    assert fits(page)


def test_a_modality_alone_is_enough_for_the_expert_to_run(trained, register_variant, folder):
    register_variant('    needs = ("speech",)\n', "")
    recognizer = affectfusion.load(folder / "branches")
    assert recognizer.score(folder / "anger-0.mp4", only="text").overall.label == "anger"


def test_a_declared_branch_gives_its_needs_and_colour(register_variant):
    declaration = 'branch = Branch("text", needs=("speech",), colour="#123456")'
    register_variant('modality = "text"\n    needs = ("speech",)', declaration)
    expert = expert_class("shouting")
    assert (expert.modality, expert.needs, expert.branch.colour) == ("text", ("speech",), "#123456")


@pytest.mark.parametrize("name", ["fused", "labels", "p", "my_p", "Text", "two words", ""])
def test_a_name_that_would_be_misread_is_refused_with_its_line(register_variant, name):
    with pytest.raises(UsageError, match=rf'line \d+: .*a branch cannot be called "{name}"'):
        register_variant('"text"', f'"{name}"')


@pytest.mark.parametrize(
    ("old", "new", "setting", "message"),
    [
        ('"text"', '"prosody"', "", "names both an expert and a branch"),
        ('"text"', '"rough"', "", 'needs the column "rough_force"'),
        ('"speech"', '"words"', "", 'needs "words", which no segment has'),
        ("C=10", "C=1", "temperature.txet = 2", 'no branch "txet". Did you mean "text"'),
    ],
)
def test_training_refuses_what_cannot_work(
    register_variant, folder, tmp_path, old, new, setting, message
):
    register_variant(old, new)
    rows = [(*row.values(), 1) for row in read_csv(folder / "labels.csv")]
    table = table_of(tmp_path / "t.csv", rows, ("file", "label", "speaker", "force", "rough_force"))
    config = write_config(tmp_path / "config.toml", "branches", setting)
    with pytest.raises(UsageError, match=message):
        affectfusion.train(table, tmp_path / "model", config=config, ratings="force,rough_force")


def test_a_model_notices_that_its_expert_has_changed_branch(trained, register_variant, folder):
    register_variant('"text"', '"voice"')
    with pytest.raises(ModelError, match='in the branch "text"'):
        affectfusion.load(folder / "branches")


def test_the_default_model_stores_no_branches(recognizer):
    assert recognizer.model.branches == BUILT_IN_BRANCHES
    assert "branches" not in recognizer.task().sidecar
