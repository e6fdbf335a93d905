"""Training on continuous ratings, and evaluating it."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import pearsonr

import affectfusion
from affectfusion import AffectFusionError
from affectfusion.corpora import read_corpora
from affectfusion.training.data.norms import add_derived_ratings
from affectfusion.training.data.selection import relabel
from affectfusion.training.evaluation.concordance import agreement
from tests.doomed import attempt
from tests.kit import read_csv, table_of

HEAT = {"ANG": 2, "HAP": 1, "NEU": -1, "SAD": -2}


@pytest.fixture(scope="module")
def voices(corpora):
    """Six test actors' clips as (file, speaker, label, a rating)."""
    return [
        (corpora / f"crema-d/audio/{actor}_{line}_{code}_XX.opus", actor, code, heat)
        for actor in (1004, 1012, 1020, 1028, 1036, 1044)
        for code, heat in HEAT.items()
        for line in ("DFA", "TIE")
    ]


@pytest.fixture(scope="module")
def rated(voices, tmp_path_factory):
    rows = [
        (file, who, heat if index % 11 else "NA")
        for index, (file, who, _, heat) in enumerate(voices)
    ]
    return table_of(tmp_path_factory.mktemp("rated") / "t.csv", rows, ("file", "speaker", "Heat"))


def test_ratings_alone_are_cross_validated_by_speaker(rated, tmp_path):
    arguments = ["evaluate", rated, "--ratings", "Heat", "-o", ".", "--jobs", 1]
    status, printed, _ = attempt(tmp_path, arguments)
    assert status == 0 and "CCC" in printed and "UAR" not in printed
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    heat, rows = metrics["ratings"]["Heat"], read_csv(tmp_path / "predictions.csv")
    assert heat["clips"] == len(rows) == 43 and heat["face"]["ccc"] is None
    assert heat["fused"]["ccc_interval"][0] < heat["fused"]["ccc"] == heat["voice"]["ccc"] > 0.6
    assert len({(row["speaker"], row["fold"]) for row in rows}) == 6
    truth, guessed = (np.array([float(row[n]) for row in rows]) for n in ("rated_Heat", "Heat"))
    assert truth.min() == -2 and heat["fused"]["mae"] == pytest.approx(
        np.abs(truth - guessed).mean(), abs=1e-5
    )
    assert (tmp_path / "report.html").read_text().count("<circle") == 2 * 43


def test_shuffled_ratings_land_at_zero(voices, tmp_path):
    rng = np.random.default_rng(0)
    names = [f"chance{index}x" for index in range(6)]
    columns = [rng.permutation([heat for *_, heat in voices]) for _ in names]
    rows = [(*clip[:2], *ratings) for clip, *ratings in zip(voices, *columns, strict=True)]
    table = table_of(tmp_path / "t.csv", rows, ("file", "speaker", *names))
    cccs = [
        metrics["fused"]["ccc"]
        for metrics in affectfusion.evaluate(table, ratings=names)["ratings"].values()
    ]
    assert abs(np.mean(cccs)) < 0.1 and max(cccs) < 0.25


def test_a_model_of_ratings_adds_its_column_to_the_default_ones(
    recognizer, rated, corpora, tmp_path
):
    affectfusion.train(rated, tmp_path / "model", ratings="Heat")
    trained, clips = affectfusion.load(tmp_path / "model"), corpora / "crema-d/audio"
    paths = [clips / f"1052_IOM_{code}_XX.opus" for code in ("ANG", "SAD")]
    angry, sad = timeline = trained.score_many(paths, jobs=1, per="file", extras="branches")
    assert 2 >= angry.ratings["Heat"] > 0 > sad.ratings["Heat"] >= -2
    plain = recognizer.score(paths[1], per="file")[0]
    assert (sad.probabilities, sad.valence) == (plain.probabilities, plain.valence)
    timeline.save(tmp_path / "a.csv")
    assert float(read_csv(tmp_path / "a.csv")[1]["voice_Heat"]) < 0
    assert affectfusion.read(tmp_path / "a.csv")[1].ratings == pytest.approx(sad.ratings, abs=1e-6)
    tested = affectfusion.evaluate(rated, model=tmp_path / "model", ratings="heat")
    assert tested["contaminated"] and tested["ratings"]["heat"]["fused"]["ccc"] > 0.8


def test_ratings_go_beside_labels_and_either_may_be_missing(voices, tmp_path):
    rows = [
        (file, who, label if index % 7 else "", heat if index % 5 else "")
        for index, (file, who, label, heat) in enumerate(voices)
    ]
    table = table_of(tmp_path / "t.csv", rows, ("file", "speaker", "label", "arousal"))
    metrics = affectfusion.evaluate(table, config="default", ratings="arousal")
    assert metrics["fused"]["uar"] > 0.4 and metrics["ratings"]["arousal"]["fused"]["ccc"] > 0.5
    model = affectfusion.train(table, tmp_path / "model", ratings="arousal").model
    assert (len(model.labels), list(model.scales)) == (4, ["arousal"])
    shipped = affectfusion.evaluate(table, ratings="arousal")
    assert shipped["ratings"]["arousal"]["fused"]["pearson"] > 0.6 and not shipped["contaminated"]


@pytest.mark.parametrize(
    "text",
    [
        "file,start,end,rater,joy\n@,0,1,A,-2\n@,0,1,B,-1\n@,1,2,A,3\n@,1,2,B,\n@,2,3,A,n/a\n",
        "File;Start;End;Joy 1;Joy 2;joy_sd\n@;0;1;\N{MINUS SIGN}2;-1,0;9\n@;1;2;3;NA;9\n",
    ],
    ids=["a row for each rater", "a column for each"],
)
def test_several_raters_of_an_interval_are_averaged(voices, tmp_path, text):
    (tmp_path / "t.csv").write_text(text.replace("@", str(voices[0][0])), "utf-8")
    clips = read_corpora(tmp_path / "t.csv", ["joy"])
    assert [(clip.start_s, clip.ratings) for clip in clips] == [(0, {"joy": -1.5}), (1, {"joy": 3})]


@pytest.mark.parametrize(
    ("name", "cells", "message"),
    [
        ("joy", ("1", "much"), 'row 3: the joy "much" is not a number'),
        ("joy", ("1", "1"), "is the same"),
        ("joy", ("1", ""), "fewer than two speakers"),
        ("jay", ("1", "2"), 'no clip is rated for "jay". There is: joy'),
        ("confidence", ("1", "2"), "another name"),
        ("size", ("1", "2"), "another name"),
    ],
)
def test_unusable_ratings_are_explained(voices, tmp_path, name, cells, message):
    rows = [(*clip[:2], cell) for clip, cell in zip(voices[::8], cells, strict=False)]
    table = table_of(tmp_path / "t.csv", rows, ("file", "speaker", "joy"))
    with pytest.raises(AffectFusionError, match=message):
        affectfusion.train(table, tmp_path / "model", ratings=name)


def test_numbers_as_labels_point_to_ratings(voices, tmp_path):
    rows = [(file, index / 10, who) for index, (file, who, *_) in enumerate(voices)]
    with pytest.raises(AffectFusionError, match="--ratings"):
        affectfusion.train(table_of(tmp_path / "t.csv", rows), tmp_path / "model")


def test_derived_targets_follow_votes_intensity_and_norms(corpora):
    clips = add_derived_ratings(read_corpora(f"crema-d={corpora}/crema-d", ["intensity_voice"]))
    (clip,) = (clip for clip in clips if clip.path.stem == "1001_IEO_ANG_HI")
    # Of nine listeners, two heard anger at 79.5 of 100, six disgust at 67, and one nothing.
    parts = np.array([2 * 0.795, 6 * 0.67]) / 9
    assert clip.ratings == pytest.approx(
        {
            "valence": parts @ [-0.51, -0.60] / 0.5,
            "arousal": parts @ [0.59, 0.35] / 0.5,
            "intensity_voice": parts.sum(),
        }
    )


@given(st.integers(0, 999), st.floats(-2, 2), st.floats(0.2, 3))
def test_concordance_is_pearsons_r_less_any_shift_or_stretch(seed, shift, stretch):
    rng = np.random.default_rng(seed)
    truth = rng.normal(size=30)
    guessed = shift + stretch * (truth + rng.normal(size=30))
    metrics, r = agreement(truth, guessed, ["one"] * 30, 0), pearsonr(truth, guessed)[0]
    ratio, apart = truth.std() / guessed.std(), truth.mean() - guessed.mean()
    bias = 2 / (ratio + 1 / ratio + apart**2 / (truth.std() * guessed.std()))
    assert (metrics["pearson"], metrics["ccc"]) == pytest.approx((r, r * bias))


def test_scales_can_be_derived_from_labels_and_put_on_the_default_model(
    recognizer, voices, tmp_path
):
    table = table_of(tmp_path / "t.csv", [(file, label, who) for file, who, label, _ in voices])
    (tmp_path / "c.toml").write_text('base = "default"\n[ratings]\nderive = true\nalone = true')
    model = affectfusion.train(table, tmp_path / "model", config=tmp_path / "c.toml").model
    assert model.labels == recognizer.labels and list(model.scales) == ["valence", "arousal"]
    trained = affectfusion.load(tmp_path / "model")
    angry, sad = (trained.score(voices[index][0]).overall for index in (0, 6))
    assert (
        angry.arousal > sad.arousal + 0.2
        and angry.valence != recognizer.score(voices[0][0]).overall.valence
    )


def test_the_raters_mean_outlasts_a_label_that_is_left_out(tmp_path):
    (tmp_path / "a.wav").write_text("never read")
    (tmp_path / "t.csv").write_text("file,label,valence\na.wav,calm,1\na.wav,neutral,3\n")
    (kept,) = relabel(read_corpora(tmp_path / "t.csv", ["valence"]), {}, ["neutral"])
    assert kept.ratings == {"valence": 2}
