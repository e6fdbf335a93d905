"""Valence and arousal from the default model."""

import numpy as np
import pytest

import affectfusion
from affectfusion.live.view import LiveView
from affectfusion.model.scales import Scale, ScaleHead
from affectfusion.scoring.settings import LiveLabelSettings
from affectfusion.views.contents import describe_people
from tests.kit import read_csv


def test_fusion_is_the_regression_on_whichever_heads_are_present():
    rng = np.random.default_rng(0)
    gains, noise = np.array([0.9, 0.5, 0.7]), np.array([[4, 1, 0], [1, 1, 0], [0, 0, 2]]) / 4
    truth = rng.normal(0, 1, 200_000)
    readings = np.outer(truth, gains) + rng.multivariate_normal([0] * 3, noise, len(truth))
    heads = {
        name: ScaleHead(modality, np.zeros(1), np.ones(1), 0.0, gain)
        for name, modality, gain in zip("abc", ("face", "face", "voice"), gains, strict=True)
    }
    scale, reading = Scale(heads, noise, 3.0, 1.0, (-9, 9)), np.array([1.0, -0.5, 2.0])
    expected = [
        3 + np.linalg.lstsq(readings[:, at], truth)[0] @ reading[at]
        for at in ([0, 1, 2], [0, 1], [2])
    ]
    features = dict(zip("abc", reading[:, None, None], strict=True))
    assert scale(features) == pytest.approx(expected, abs=0.02)
    assert (
        scale({**features, "c": None})[0]
        == scale.restricted_to("ab")(features)[0]
        == scale(features)[1]
    )
    assert np.isnan(scale({})).all()


def test_the_scales_tell_emotions_and_their_strength_apart(recognizer, corpora):
    takes = {"neutral": "01-01", "happy": "03-02", "cross": "05-01", "furious": "05-02"}
    rows = {
        name: recognizer.score(corpora / f"ravdess/Actor_12/01-01-{code}-01-01-12.mp4").overall
        for name, code in takes.items()
    }
    assert rows["furious"].arousal > rows["cross"].arousal > rows["neutral"].arousal
    assert rows["happy"].valence > 0.3 and rows["furious"].valence < 0
    for row in rows.values():  # Neither branch may be turned against the other.
        low, high = sorted([row.face_ratings["arousal"], row.voice_ratings["arousal"]])
        assert low - 0.1 < row.arousal < high + 0.15


def test_every_kind_of_row_has_them_after_the_other_columns(recognizer, happy, tmp_path):
    path = happy.save(tmp_path / "a.mp4")
    frames = recognizer.score(path, per="frame", extras="branches")
    assert (
        len({row.valence for row in frames}) > 10
        and len({row.voice_ratings["valence"] for row in frames}) == 1
    )
    frames.save(tmp_path / "a.csv")
    assert list(read_csv(tmp_path / "a.csv")[0])[-6:] == [
        f"{branch}{name}" for branch in ("", "face_", "voice_") for name in ("valence", "arousal")
    ]
    whole = recognizer.score(path, per="file")
    assert whole[0].valence == pytest.approx(frames.overall.valence, abs=0.1)
    assert ("valence", round(whole[0].valence, 2)) in describe_people(whole, blind=False)[0][
        "ratings"
    ]
    assert [panel.get_ylabel() for panel in whole.plot().axes] == [
        "probability",
        "valence",
        "arousal",
    ]
    view = LiveView(LiveLabelSettings(), {"valence": (-1, 1), "arousal": (-1, 1)})
    for row in recognizer.stream(happy.events()):
        view.update([row], {"1": np.zeros((478, 3))})
    assert len(view.scene.trail) > 5 and view.scene.trail[-1][0] > 0.2


def test_a_profile_sets_the_persons_own_zero(recognizer, corpora):
    neutral, smiling = (corpora / f"ravdess/Actor_14/01-01-0{n}-01-01-01-14.mp4" for n in (1, 3))
    personal = affectfusion.load(profile=affectfusion.calibrate(neutral))
    assert abs(recognizer.score(neutral).overall.valence) > 0.05
    assert list(personal.score(neutral).overall.ratings.values()) == pytest.approx([0, 0], abs=0.02)
    assert personal.score(smiling).overall.valence > 0.1
