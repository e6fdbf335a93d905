from dataclasses import replace

import numpy as np
import pytest

import affectfusion
from affectfusion.core.errors import ModelError, UsageError
from affectfusion.corpora.clip import Clip
from affectfusion.corpora.loading import load_segments
from affectfusion.personal.adaptation import AdaptationSettings, AdaptedModel
from affectfusion.personal.profile import Profile, Sample
from affectfusion.sample import PORTRAIT, SPEECH
from tests.kit import difference, run, table_of


@pytest.fixture(scope="module")
def clip(corpora):
    return lambda emotion, line: corpora / f"ravdess/Actor_04/01-01-{emotion}-01-0{line}-01-04.mp4"


def test_a_neutral_recording_shifts_both_baselines(recognizer, clip, tmp_path):
    assert run("calibrate", clip("01", 1), "-o", tmp_path / "me.profile").returncode == 0
    assert (tmp_path / "me.profile").stat().st_size < 30_000
    personal = affectfusion.load(profile=tmp_path / "me.profile")
    before = recognizer.score(clip("01", 1), extras="aus")[0]
    after = personal.score(clip("01", 1), extras="aus")[0]
    assert after.label == after.face_label == after.voice_label == "neutral"
    assert difference(before.face, after.face) > 0.01 < difference(before.voice, after.voice)
    activity = [
        sum(v for k, v in row.details.items() if k.startswith("AU")) for row in (before, after)
    ]
    assert activity[1] < activity[0] and "from usual" in after.details["reason"]
    assert personal.score(clip("03", 2)).label == "happiness"


def test_labelled_clips_help_with_the_persons_other_clips(recognizer, clip, tmp_path):
    emotions = {"01": "neutral", "04": "sadness", "05": "anger", "06": "fear", "08": "surprise"}
    table = table_of(
        tmp_path / "t.csv",
        [(clip(c, 1), label) for c, label in emotions.items()],
        ("file", "label"),
    )
    personal = affectfusion.load(profile=affectfusion.calibrate(table))

    def mean_true_probability(scorer):
        return np.mean(
            [scorer.score(clip(c, 2)).overall.probabilities[k] for c, k in emotions.items()]
        )

    assert mean_true_probability(personal) > mean_true_probability(recognizer) + 0.05


def test_a_correction_changes_what_resembles_it_and_little_else(
    recognizer, sample, happy, tmp_path
):
    table = table_of(tmp_path / "t.csv", [(sample, "fear")], ("file", "label"))
    personal = affectfusion.load(profile=affectfusion.calibrate(table))
    assert recognizer.score(sample).label != "fear" == personal.score(sample).label
    assert personal.score(happy.save(tmp_path / "a.mp4")).label == "happiness"


def test_a_profile_is_bound_to_one_of_several_people(recognizer, happy, other, tmp_path):
    pair = other.beside(happy).save(tmp_path / "a.mp4")
    with pytest.raises(UsageError, match="several people"):
        affectfusion.calibrate(pair)
    personal = affectfusion.load(profile=affectfusion.calibrate(pair, person=2))
    for options, count in (({"person": 2}, [False, True]), ({}, None)):
        changed = [
            a.probabilities != b.probabilities
            for a, b in zip(recognizer.score(pair), personal.score(pair, **options), strict=True)
        ]
        assert sum(changed) == 1 and changed == (count or changed)


def test_history_draws_a_result_towards_the_last(sample):
    profile = affectfusion.calibrate(PORTRAIT)
    plain, primed = (
        affectfusion.load(profile=replace(profile, history=h)).score(sample) for h in (False, True)
    )
    assert primed[0].probabilities == pytest.approx(plain[0].probabilities)
    assert primed[1].probabilities[plain[0].label] > plain[1].probabilities[plain[0].label]


def test_a_profile_survives_its_file_and_needs_a_model_with_its_features(tmp_path):
    profile = affectfusion.calibrate([PORTRAIT, SPEECH], history=True)
    profile.save(tmp_path / "a")
    assert Profile.read(tmp_path / "a").to_bytes() == profile.to_bytes()
    with pytest.raises(ModelError, match="calibrate again"):
        affectfusion.load(profile=Profile([Sample("neutral", {"geometry#another": np.ones(3)})]))
    (tmp_path / "b").write_text("someone's notes")
    with pytest.raises(ModelError, match="not a profile"):
        affectfusion.load(profile=tmp_path / "b")
    with pytest.raises(UsageError, match="not as `calibrate` wrote it"):
        profile.save(tmp_path / "b")


def test_a_correction_costs_the_other_emotions_little(corpora, recognizer, tmp_path):
    """One correction once turned ten of these eleven clips of anger and fear into sadness."""
    folder, model = corpora / "ravdess/Actor_02", recognizer.model
    table = table_of(
        tmp_path / "t.csv", [(folder / "01-01-04-01-02-02-02.mp4", "sadness")], ("file", "label")
    )
    fits = [
        AdaptedModel(model, profile, AdaptationSettings())
        for profile in (Profile(), affectfusion.calibrate(table))
    ]

    def labels(path):
        segment = max(
            load_segments(Clip(path, ""), model.needs()), key=lambda segment: segment.speech_s
        )
        features = model.features(segment)
        fused = [fit.predict(features, {}, speaking=True)[1][0] for fit in fits]
        return [model.labels[probabilities.argmax()] for probabilities in fused]

    before, after = labels(folder / "01-01-04-01-02-02-02.mp4")
    assert before != "sadness" == after
    for path in folder.glob("01-01-0[56]-*"):
        before, after = labels(path)
        assert before == after or before not in ("anger", "fear")


def test_neutral_said_of_a_smile_is_no_baseline(clip, tmp_path):
    start = affectfusion.calibrate(clip("01", 1))
    table = table_of(tmp_path / "t.csv", [(clip("03", 1), "neutral")], ("file", "label"))
    affectfusion.calibrate(table, profile=start, output=tmp_path / "me.profile")
    grown = Profile.read(tmp_path / "me.profile")
    assert grown.samples[-1].correction and grown.baselines.keys() == start.baselines.keys()
    for name, baseline in start.baselines.items():
        np.testing.assert_array_equal(grown.baselines[name], baseline)
    row = max(
        affectfusion.load(profile=grown).score(clip("03", 1), extras="aus"),
        key=lambda r: r.end - r.start,
    )
    assert row.label == "neutral" and "the profile" in row.details["reason"]
