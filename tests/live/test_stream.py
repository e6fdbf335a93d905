import json
import math
import signal
import subprocess

import numpy as np
import pytest

import affectfusion
from affectfusion.core.errors import UsageError
from affectfusion.live.painter import Painter
from affectfusion.live.view import LiveView, Scene
from affectfusion.live.wording import Wording
from affectfusion.media import feed
from affectfusion.media.events import Frame, Sound
from affectfusion.media.recording import Recording
from affectfusion.results.prediction import Prediction
from affectfusion.scoring.settings import LiveLabelSettings
from tests.kit import COMMAND, read_csv, run


@pytest.mark.parametrize("real", [False, True])
def test_a_replays_final_rows_equal_those_of_score(recognizer, sample, request, monkeypatch, real):
    path = (
        request.getfixturevalue("corpora") / "crema-d/video/1001_DFA_ANG_XX.flv" if real else sample
    )
    # However busy the machine is, nothing is dropped.
    monkeypatch.setattr(feed, "STALE_S", math.inf)
    monkeypatch.setattr(feed, "_MAX_FRAMES", math.inf)
    rows = list(recognizer.stream(affectfusion.Replay(path), extras="aus"))
    assert [row for row in rows if row.final] == list(recognizer.score(path, extras="aus"))


def test_labels_come_five_times_a_second_during_speech(recognizer, sample):
    rows = list(recognizer.stream(Recording(sample, short_audio_blocks=True)))
    assert np.diff([row.end for row in rows if not row.final]).max() < 0.26
    before_the_pause = rows[: [row.final for row in rows].index(True)]
    assert len({row.confidence for row in before_the_pause if row.voice}) > 4


def test_a_feed_that_is_not_read_stays_bounded_and_keeps_the_newest():
    source = feed.Feed()
    for step in range(9000):
        source.put(Frame(step / 30, 0, list))
        source.put(Sound(step / 30, np.zeros(533)))
    source.end()
    events = list(source)
    frames = [event.time_s for event in events if isinstance(event, Frame)]
    assert len(events) < 1100 and frames[-1] == 8999 / 30 and frames[-1] - frames[0] <= 0.31


def test_ctrl_c_keeps_the_output(sample, tmp_path):
    command = [*COMMAND, "live", "--replay", sample, "--no-window", "-o", tmp_path / "a.csv"]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    while (row := json.loads(process.stdout.readline()))["end"] < 1:
        assert row["final"] is False
    process.send_signal(signal.SIGINT)
    printed, messages = process.communicate()
    assert process.returncode == 0 and "Traceback" not in messages
    last = json.loads(printed.splitlines()[-1])
    assert last["final"] and read_csv(tmp_path / "a.csv")[-1]["label"] == last["label"]
    assert run("live", "--replay", sample, "--no-window", "-o", tmp_path / "a.csv").returncode == 2


def show(view, time_s, *people):
    """Update the view with people as (number, face size, probability), and return its scene."""
    rows = [
        Prediction(
            "",
            str(n),
            0,
            time_s,
            {"a": p, "b": 0.3},
            {"face": {"a": p}},
            box=(0, 0, size, size),
            final=False,
        )
        for n, size, p in people
    ]
    meshes = {str(n): np.zeros((478, 3)) for n, _, _ in people}
    view.update([], meshes)
    view.update(rows or [Prediction("", None, 0, time_s, final=False)], meshes)
    return view.scene


def test_an_exhibit_follows_the_largest_face_and_forgets_each_visitor():
    view = LiveView(LiveLabelSettings())
    show(view, 0.2, (1, 100, 0.7), (2, 60, 0.7))
    scene = show(view, 0.4, (1, 100, 0.7), (2, 110, 0.7))
    assert (scene.person, scene.label, len(scene.history)) == ("1", "a", 2)
    scene = show(view, 0.6, (1, 100, 0.7), (2, 200, 0.32))
    assert (scene.person, scene.label, len(scene.history)) == ("2", None, 1)
    assert show(view, 1.0).person == "2"
    assert show(view, 3.0).person is None
    assert len(show(view, 3.2, (2, 200, 0.7)).history) == 1


def test_the_window_mirrors_and_translates(tmp_path):
    picture = np.zeros((500, 800, 3), np.uint8)
    picture[:, :400] = 255
    scene = Scene(1.0, "1", "anger", {"anger": 1.0})

    def painted(wording=None, mirrored=False):
        return Painter(["anger"], Wording.read(wording), mirrored=mirrored).paint(
            picture, scene, []
        )

    assert (painted()[300, 100, 0], painted(mirrored=True)[300, 100, 0]) == (255, 0)
    (tmp_path / "ru.toml").write_text('[words]\nanger = "гнев"', "utf-8")
    changed = (painted(tmp_path / "ru.toml") != painted()).any(axis=2)
    assert changed[52:125, 856:].any() and not changed[:, :850].any()
    (tmp_path / "ru.toml").write_text('[text]\nidel = "x"')
    with pytest.raises(UsageError, match='unknown key "idel"'):
        Wording.read(tmp_path / "ru.toml")


@pytest.mark.parametrize("shape", [(720, 1280), (500, 800), (641, 363), (2, 2), (5, 4000)])
def test_the_window_shows_a_picture_of_any_shape_in_its_own_colour(shape):
    picture = np.full((*shape, 3), (200, 120, 40), np.uint8)[::-1]
    painter = Painter(["anger"], Wording.read(), mirrored=False)
    middle = painter.paint(picture, Scene(1.0, "1"), [])[305, 424]
    assert middle.tolist() == pytest.approx([200, 120, 40], abs=2)


def test_a_stream_refuses_to_split_channels(recognizer):
    with pytest.raises(affectfusion.AffectFusionError, match="mixes its channels"):
        recognizer.stream([], channels="split")
