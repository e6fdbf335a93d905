"""The default model's stacker."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from affectfusion import AffectFusionError
from affectfusion.core.arrays import softmax
from affectfusion.corpora.clip import Clip
from affectfusion.model.fitting_settings import FittingSettings
from affectfusion.training.config import Config
from affectfusion.training.fitting.branch_stacking import fit_branch_stacker

LABELS = ["neutral", "happiness", "anger"]


def fused(recognizer, face, voice):
    """The shipped stacker's result where each expert of a branch says the same."""
    model = recognizer.model

    def confidences(shares, lacking=()):
        known = [label for label in model.labels if label not in lacking]
        rest = (1 - sum(shares.values())) / (len(known) - len(shares))
        return [shares.get(label, rest) if label in known else np.nan for label in model.labels]

    rows = [confidences(face)] * 2 + [confidences(voice, ["surprise"])] * 2
    results = model.fuse(np.array(rows), speaking=True)
    return [dict(zip(model.labels, row, strict=True)) for row in results]


def test_a_calm_voice_leaves_a_faint_smile_ahead_and_a_blank_face_neutral(recognizer):
    both, face, voice = fused(recognizer, {"happiness": 0.35, "neutral": 0.3}, {"neutral": 0.95})
    assert face["happiness"] < 0.6 and max(voice, key=voice.get) == "neutral"
    assert max(both, key=both.get) == "happiness"
    both, *_ = fused(recognizer, {"happiness": 0.2, "neutral": 0.5}, {"neutral": 0.95})
    assert max(both, key=both.get) == "neutral"


@pytest.mark.parametrize("heard", ["happiness", "fear", "neutral"])
def test_the_voice_does_not_veto_the_surprise_that_it_cannot_read(recognizer, heard):
    both, _, voice = fused(recognizer, {"surprise": 0.8}, {heard: 0.9})
    assert max(both, key=both.get) == "surprise" != max(voice, key=voice.get)


def held_out(seed):
    """Pictures, acted speech and calm speech, as one face expert and one voice expert read them."""
    rng, clips, rows = np.random.default_rng(seed), [], []
    for corpus, expert, classes in (("faces", 0, 3), ("acted", 1, 3), ("calm", 1, 1)):
        for index in range(600):
            label = LABELS[index % classes]
            clips.append(Clip(Path(), label, corpus=corpus, digest=f"{corpus}{index}"))
            rows.append(np.full((2, 3), np.nan))
            rows[-1][expert] = softmax(2 * np.eye(3)[index % classes] + rng.normal(size=3))
    return np.array(rows), clips


def fitted(confidences, clips, **stacker):
    config = Config(experts={"any": {}}, stacker={"kind": "branches", **stacker})
    return fit_branch_stacker(
        confidences, clips, ["face", "voice"], LABELS, config, FittingSettings()
    )


@pytest.mark.parametrize("share", [0.7, 0.97])
def test_the_set_share_of_new_calm_speech_is_neutral(share):
    stacker, (confidences, _) = fitted(*held_out(0), calm=share), held_out(1)
    assert np.mean(stacker(confidences[1200:]).argmax(axis=1) == 0) == pytest.approx(
        share, abs=0.04
    )


def test_a_speaking_bias_counts_only_in_speech_and_only_for_its_branch():
    plain = fitted(*held_out(0))
    biased = fitted(*held_out(0), speaking_bias={"face": {"anger": -1}})
    unsure, absent = [0.3, 0.3, 0.4], [np.nan] * 3
    face, voice = np.array([[unsure, absent]]), np.array([[absent, unsure]])
    assert biased(face) == pytest.approx(plain(face))
    assert biased(voice, speaking=True) == pytest.approx(plain(voice))
    expected = softmax(np.log(plain(face)) + np.array([0, 0, -1]))
    assert biased(face, speaking=True) == pytest.approx(expected)


@pytest.mark.parametrize("verdict", ["happiness", "neutral"])
def test_disagreement_is_settled_as_raters_settled_it(verdict):
    confidences, clips = held_out(0)

    def rated(clip):
        calm = clip.label == "happiness"
        voice, both = ("neutral", verdict) if calm else (clip.label, clip.label)
        return replace(
            clip, perceived={"face": {clip.label: 1}, "voice": {voice: 1}, "both": {both: 1}}
        )

    stacker = fitted(confidences, [rated(c) if c.corpus == "acted" else c for c in clips])
    assert LABELS[stacker(np.array([[[0.1, 0.8, 0.1], [0.8, 0.1, 0.1]]])).argmax()] == verdict


def test_branches_without_a_common_label_are_refused():
    confidences, clips = held_out(0)
    rows = [
        index
        for index, clip in enumerate(clips)
        if (clip.corpus == "faces") == (clip.label != "neutral")
    ]
    with pytest.raises(AffectFusionError, match="labels that its branches have in common"):
        fitted(confidences[rows], [clips[index] for index in rows])
