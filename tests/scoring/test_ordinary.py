"""The default model on recordings that nobody acted, and on ones that are cut or recorded badly."""

from collections import Counter

import numpy as np
import pytest

from affectfusion.media.recording import read_sound
from tests.kit import sound_only, still, take


@pytest.mark.parametrize(("corpus", "least"), [("common-voice", 0.8), ("ami", 0.5)])
def test_ordinary_speech_is_mostly_neutral(recognizer, corpora, corpus, least):
    seconds = Counter()
    for row in recognizer.score(corpora / corpus):
        if row.label:
            seconds[row.label] += row.end - row.start
    assert seconds["neutral"] >= least * seconds.total()


def test_the_demo_is_neutral(recognizer, sample):
    assert {row.label for row in recognizer.score(sample)} == {"neutral"}


def test_clipping_leaves_anger_anger(recognizer, corpora, tmp_path):
    loud = (read_sound(corpora / "emodb/03a01Wa.opus") * 10 ** (25 / 20)).clip(-1, 1)
    assert recognizer.score(sound_only(loud).save(tmp_path / "a.wav")).label == "anger"


def test_a_calm_voice_leaves_a_happy_face_happy(recognizer, corpora, happy, tmp_path):
    calm = read_sound(corpora / "crema-d/video/1001_DFA_NEU_XX.flv")
    (tmp_path / "who.csv").write_text("start,end,speaker\n0,9,1\n")
    (row,) = recognizer.score(
        happy.heard(calm).save(tmp_path / "a.mp4"), segments=tmp_path / "who.csv"
    )
    assert (row.face_label, row.voice_label, row.label) == ("happiness", "neutral", "happiness")


@pytest.mark.parametrize("step_s", [0.1, 0.5, 2.0])
def test_a_grid_changes_neither_the_finding_nor_the_totals(
    recognizer, corpora, happy, tmp_path, step_s
):
    calm = take(corpora / "crema-d/video/1001_DFA_NEU_XX.flv")
    path = happy.then(happy).then(calm).save(tmp_path / "a.mp4")
    whole, steps = (
        recognizer.score(path, extras="quality,aus", every=every) for every in (None, step_s)
    )
    assert steps.overall.probabilities == pytest.approx(whole.overall.probabilities, abs=0.05)
    assert steps.overall.details["speech_s"] == pytest.approx(whole.overall.details["speech_s"])
    assert steps.overall.events == whole.overall.events
    # The descriptions are still each step's own.
    assert len({row.details.get("AU25_r") for row in steps}) > len(steps) / 2


@pytest.mark.parametrize("start_s", [1.0, 2.5], ids=["inside a window", "across two"])
def test_a_smile_of_one_second_gets_rows_of_its_own(recognizer, corpora, happy, tmp_path, start_s):
    calm = take(corpora / "crema-d/video/1001_DFA_NEU_XX.flv").frames[0]
    made = still(calm, start_s).then(still(happy.frames[-1], 1)).then(still(calm, 3)).silent()
    rows = recognizer.score(made.save(tmp_path / "a.mp4"))
    smiles = [row for row in rows if row.label == "happiness"]
    assert (smiles[0].start, smiles[-1].end) == pytest.approx((start_s, start_s + 1), abs=0.11)
    assert np.array_equal([row.end for row in rows][:-1], [row.start for row in rows][1:])
