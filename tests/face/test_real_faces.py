"""The face branch on real video: speech is no emotion, and weeping is no smile."""

from collections import Counter

import numpy as np
import pytest


@pytest.fixture(scope="module")
def tears(recognizer, corpora):
    """The frames of a woman who weeps for the first seconds, and laughs from 12 s."""
    rows = recognizer.score(corpora / "wild-video/tears.mp4", per="frame")
    read = [row for row in rows if row.face_label]
    return [row for row in read if row.start < 2.5], [row for row in read if 12 < row.start < 15]


def test_calm_talkers_have_neutral_faces(recognizer, corpora):
    seconds = Counter()
    for path in corpora.glob("wild-video/address-*.mp4"):
        for row in recognizer.score(path):
            seconds[row.face_label] += row.end - row.start
    assert seconds["neutral"] >= 0.7 * seconds.total() > 0


def test_a_smile_in_speech_is_happiness(recognizer, corpora):
    row = recognizer.score(corpora / "crema-d/video/1001_DFA_HAP_XX.flv").overall
    assert row.voice_label and row.face_label == "happiness"


def test_weeping_is_sadness_and_laughing_happiness(tears):
    weeping, laughing = (Counter(row.face_label for row in rows) for rows in tears)
    assert weeping["sadness"] > 0.8 * weeping.total() > 0
    assert laughing["happiness"] > 0.8 * laughing.total() > 0


def test_weeping_does_not_pull_the_lip_corners_as_laughing_does(tears):
    weeping, laughing = (np.mean([row.details["AU12_r"] for row in rows]) for rows in tears)
    assert weeping < 2 and laughing > 3
