import json
import random

import numpy as np
import pytest

import affectfusion
from affectfusion.core.errors import UsageError
from affectfusion.core.shipped import WEIGHTS
from affectfusion.corpora import loading
from affectfusion.experts.prosody import Prosody
from affectfusion.experts.standard import StandardExpert
from affectfusion.model.folder import load_model
from affectfusion.training.data import cache
from affectfusion.training.evaluation.metrics import expected_calibration_error
from tests.browsers import fits
from tests.kit import read_csv, run, table_of


@pytest.fixture(scope="module")
def evaluated(small_corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluation")
    result = run("evaluate", small_corpus, "--config", "default", "-o", folder, "--jobs", 2)
    assert result.returncode == 0, result.stderr
    return folder


def test_the_figures_follow_from_the_predictions(evaluated):
    metrics, rows = (
        json.loads((evaluated / "metrics.json").read_text()),
        read_csv(evaluated / "predictions.csv"),
    )
    assert metrics["labels"] == ["neutral", "happiness", "anger", "surprise"]
    assert (len(rows), len(metrics["folds"]), metrics["contaminated"]) == (48, 5, False)
    assert (
        metrics["fused"]["accuracy"] == np.mean([r["label"] == r["predicted"] for r in rows]) > 0.6
    )
    for name, figures in metrics["experts"].items():
        guessed = [max(metrics["labels"], key=lambda k: float(r[f"{name}_p_{k}"])) for r in rows]
        assert figures["accuracy"] == np.mean(
            [g == r["label"] for g, r in zip(guessed, rows, strict=True)]
        )
    low, high = metrics["fused"]["uar_interval"]
    assert low <= metrics["fused"]["uar"] <= high and low < high
    assert set(metrics["by"]["sex"]) == {"male", "female"}
    page = (evaluated / "report.html").read_text()
    assert f"{metrics['fused']['uar']:.3f}" in page and "By sex" in page


def test_a_warm_seeded_rerun_gives_the_same_without_decoding(evaluated, small_corpus, monkeypatch):
    monkeypatch.setattr(loading, "Recording", None)
    monkeypatch.setattr(Prosody, "extract", None)
    again = affectfusion.evaluate(small_corpus, config="default")
    first = json.loads((evaluated / "metrics.json").read_text())
    assert again["fused"]["confusion"] == first["fused"]["confusion"]
    assert again["fused"]["uar_interval"] == first["fused"]["uar_interval"]


def test_shuffled_labels_land_at_chance(ravdess_clips, tmp_path):
    accuracies = []
    for seed in range(3):
        labels = random.Random(seed).sample([label for _, label, _ in ravdess_clips], 48)
        rows = [
            (file, label, who) for (file, _, who), label in zip(ravdess_clips, labels, strict=True)
        ]
        metrics = affectfusion.evaluate(table_of(tmp_path / "t.csv", rows), config="default")
        accuracies.append(metrics["fused"]["accuracy"])
    assert np.mean(accuracies) == pytest.approx(0.25, abs=0.12)


def test_no_head_is_ever_asked_about_a_speaker_it_learned_from(
    ravdess_clips, tmp_path, monkeypatch
):
    taught, asked = {}, []
    fit, predict = StandardExpert.fit, StandardExpert.predict

    def watched_fit(self, examples):
        head = fit(self, examples)
        taught[id(head)] = head, {metadata["who"] for metadata in examples.metadata}
        return head

    def watched_predict(self, head, features, metadata):
        asked.append(metadata["who"] in taught[id(head)][1])
        return predict(self, head, features, metadata)

    monkeypatch.setattr(StandardExpert, "fit", watched_fit)
    monkeypatch.setattr(StandardExpert, "predict", watched_predict)
    rows = [(*clip, clip[2]) for clip in ravdess_clips]
    affectfusion.evaluate(
        table_of(tmp_path / "t.csv", rows, ("file", "label", "speaker", "who")), config="default"
    )
    # Four experts on each clip: once in its outer fold, and within each of the other four.
    assert len(asked) == 4 * 48 * 5 and not any(asked)


@pytest.mark.parametrize(
    "kind", ["logistic", "weighted_product", "forest", "svm", "sum", "product"]
)
def test_each_stacker_trains_a_model_that_scores(small_corpus, ravdess_clips, tmp_path, kind):
    (tmp_path / "c.toml").write_text(
        f'base = "default"\n[label_map]\nsurprise = "Startled"\n[stacker]\nkind = "{kind}"'
    )
    affectfusion.train(small_corpus, tmp_path / "m", config=tmp_path / "c.toml")
    recognizer = affectfusion.load(tmp_path / "m")
    assert recognizer.labels == ["neutral", "happiness", "anger", "startled"]
    assert recognizer.score(ravdess_clips[2][0]).label == "happiness"


def test_a_model_on_its_own_speakers_is_marked_even_under_other_names(
    corpora, small_corpus, ravdess_clips, tmp_path
):
    affectfusion.train(small_corpus, tmp_path / "m", config="classic")
    renamed = table_of(
        tmp_path / "t.csv", [(file, label, f"x{who}") for file, label, who in ravdess_clips]
    )
    metrics = affectfusion.evaluate(renamed, tmp_path / "e", model=tmp_path / "m")
    assert metrics["contaminated"] and "Contaminated" in (tmp_path / "e/report.html").read_text()

    # Other clips in another folder, whose speaker only shares a name with one of the model's.
    (tmp_path / "other").mkdir()
    takes = [
        (corpora / f"ravdess/Actor_07/01-01-{code}-01-01-01-07.mp4", label, 1)
        for code, label in (("01", "neutral"), ("03", "happy"))
    ]
    namesake = table_of(tmp_path / "other/t.csv", takes)
    metrics = affectfusion.evaluate(namesake, tmp_path / "e2", model=tmp_path / "m")
    assert not metrics["contaminated"] and "1 speaker of the same name" in str(metrics["warnings"])


def test_evaluating_a_model_agrees_with_scoring(recognizer, small_corpus, tmp_path):
    assert not affectfusion.evaluate(small_corpus, tmp_path)["contaminated"]
    for row in read_csv(tmp_path / "predictions.csv")[::12]:
        (scored,) = recognizer.score(row["file"], per="file")
        assert float(row["p_anger"]) == pytest.approx(scored.probabilities["anger"], abs=1e-4)


def test_the_shipped_model_saw_neither_ravdess_nor_the_test_actors():
    tests = {f"crema-d/{actor}" for actor in (1001, *range(1004, 1092, 8))}
    provenance = load_model(WEIGHTS, with_provenance=True).provenance
    assert [name for name, part in provenance.items() if not part.clips] == ["networks.voice"]
    assert len(provenance) == 9
    for part in provenance.values():
        assert part.corpora <= {
            "ferplus",
            "fer2013",
            "fairface",
            "crema-d",
            "emodb",
            "javanese",
            "librispeech",
            "speechocean",
        }
        assert not part.speakers & tests


def test_unreadable_clips_are_listed_and_no_speakers_is_optimistic(ravdess_clips, tmp_path):
    (tmp_path / "broken.mp4").write_text("no video")
    rows = [*(clip[:2] for clip in ravdess_clips), ("broken.mp4", "anger"), ("gone.mp4", "anger")]
    metrics = affectfusion.evaluate(
        table_of(tmp_path / "t.csv", rows, ("file", "label")), tmp_path, config="hybrid"
    )
    assert [entry["file"][-8:] for entry in metrics["unreadable"]] == ["oken.mp4", "gone.mp4"]
    assert metrics["clips"] == 48 and "Optimistic" in (tmp_path / "report.html").read_text()


def test_corpora_with_one_modality_and_fewer_classes_train_together(
    corpora, small_corpus, tmp_path
):
    german = [
        (path, {"W": "anger", "T": "sadness"}[path.name[5]], path.name[:2])
        for path in sorted(corpora.glob("emodb/*a02[WT]*"))
    ]
    trained = affectfusion.train(
        [small_corpus, table_of(tmp_path / "t.csv", german)], tmp_path / "m"
    )
    assert "sadness" in trained.model.labels
    row = affectfusion.load(tmp_path / "m").score(corpora / "crema-d/video/1001_DFA_SAD_XX.flv")[0]
    assert "sadness" in row.experts["prosody"] and "sadness" not in row.experts["geometry"]
    assert row.face["sadness"] > 0
    voices = affectfusion.train(tmp_path / "t.csv", tmp_path / "voices").model
    assert list(voices.experts) == ["prosody", "voice_encoder"] and list(voices.networks) == [
        "voice"
    ]


@pytest.mark.parametrize(
    ("toml", "words"),
    [
        (
            'base = "default"\n[stacker]\nknid = "sum"',
            'unknown key "stacker.knid". Did you mean "kind"',
        ),
        ("[experts.prosodie]", 'Did you mean "prosody"'),
        ("[experts.prosody]\nlevle = true", 'Did you mean "level"'),
        ('[experts.geometry]\npooling = "max"', "pooling"),
        ('base = "default"\n[stacker]\ncalm = 0.9', 'need stacker.kind = "branches"'),
        ('base = "default"\n[stacker.bias.face]\nanger = 1', 'need stacker.kind = "branches"'),
        (
            'base = "default"\n[stacker]\nkind = "branches"\nspeaking_bias.face.awe = 1',
            'a bias for "awe", which is no label',
        ),
        ("[experts.voice_encoder]\nlayers = [2, 9]", "the voice network gives 4"),
        ('base = "default"\naugment = { emodb = 2 }', 'names the corpus "emodb"'),
        ('base = "default"\n[sounds]\nfolder = "nowhere"', "no recordings in folders named"),
        ("[experts.prosody]\nc = -1", "c must be above 0"),
        ('base = "default"\n[folds]\ncount = 7', "7 folds need as many speakers, and there are 6"),
        ('base = "default"\n[folds]\nby = "group"', "has no `group`"),
    ],
)
def test_a_bad_config_is_explained_before_the_long_work(
    small_corpus, tmp_path, monkeypatch, toml, words
):
    monkeypatch.setattr(cache.Cache, "measure", None)
    (tmp_path / "c.toml").write_text(toml)
    with pytest.raises(UsageError, match=words):
        affectfusion.evaluate(small_corpus, config=tmp_path / "c.toml")


def test_a_class_with_one_speaker_is_explained(ravdess_clips, tmp_path, monkeypatch):
    monkeypatch.setattr(cache.Cache, "measure", None)
    table = table_of(tmp_path / "t.csv", [*ravdess_clips[1:], (ravdess_clips[0][0], "awe", 1)])
    with pytest.raises(UsageError, match='"awe" has only one speaker'):
        affectfusion.train(table, tmp_path / "m")


def test_calibration_error_by_hand():
    error, _ = expected_calibration_error(
        np.array([1, 0, 1, 1]), np.array([0.95, 0.91, 0.55, 0.51])
    )
    assert error == pytest.approx((0.43 + 0.47) / 2)


def test_calm_speech_and_a_stand_in_train_a_model_with_branches(corpora, small_corpus, tmp_path):
    readers = sorted(corpora.glob("speechocean/*.opus"))[::40]
    (tmp_path / "calm").mkdir()
    calm = table_of(tmp_path / "calm/t.csv", [(p, "neutral", p.stem) for p in readers[:-1]])
    (tmp_path / "c.toml").write_text(
        f'base = "default"\naugment = {{ calm = 1 }}\n[sounds]\nfolder = "{corpora}/sounds"\n'
        '[stacker]\nkind = "branches"\ncalm = 0.9\n[stand_ins.voice]\nsurprise = ["happiness"]'
    )
    affectfusion.train([small_corpus, calm], tmp_path / "m", config=tmp_path / "c.toml")
    recognizer = affectfusion.load(tmp_path / "m")
    row = recognizer.score(readers[-1]).overall
    assert row.label == "neutral" and "surprise" not in row.experts["voice_encoder"]
    assert row.voice["surprise"] == pytest.approx(row.voice["happiness"])
    assert (
        recognizer.score(corpora / "ravdess/Actor_08/01-01-03-02-01-01-08.mp4").label == "happiness"
    )


def test_the_report_fits_a_phone_and_spells_its_labels(evaluated, open_page):
    page = open_page((evaluated / "report.html").as_uri())
    assert "happiness" in page.locator(".confusion tr").first.inner_text() and fits(page)
