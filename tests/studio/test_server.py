import os
import struct
import time
from pathlib import Path

import numpy as np
import pytest
from fastapi import WebSocketDisconnect
from fastapi.testclient import TestClient

import affectfusion
from affectfusion.personal.profile import Profile
from affectfusion.sample import PORTRAIT
from affectfusion.serving.guard import Guard
from affectfusion.serving.server import _load_token
from affectfusion.studio.app import create_app
from affectfusion.studio.files import UploadQueue
from affectfusion.studio.session import LiveSession
from affectfusion.studio.workspace import Workspace
from tests.kit import read_csv

HOME, LIVE = "http://127.0.0.1:8765", "ws://127.0.0.1:8765/secret/live"


@pytest.fixture
def workspace(recognizer, tmp_path):
    (tmp_path / "scratch").mkdir()
    workspace = Workspace(
        recognizer, tmp_path / "kept", tmp_path / "scratch", tmp_path / "a/me.profile"
    )
    yield workspace
    workspace.files.end()


@pytest.fixture
def client(workspace):
    guard = Guard(create_app(workspace, max_upload_bytes=100_000), "secret")
    return TestClient(guard, f"{HOME}/secret/")


def upload(client, name, content, **options):
    """Upload a file, wait until it is scored or has failed, and return its entry in the list."""
    assert client.post("files", params={"name": name, **options}, content=content).is_success
    while (entry := client.get("state").json()["files"][-1])["state"] in ("waiting", "scoring"):
        time.sleep(0.02)
    return entry


class Tab:
    """A session that is played recordings, one after another, as fast as it can take them."""

    def __init__(self, workspace):
        self.session, self.played = LiveSession(workspace), None
        self.session._frame_size = (480, 360)

    def play(self, clip):
        since_s = self.played.seconds if self.played else 0
        self.played = self.played.then(clip) if self.played else clip
        self.session.sync_profile()
        analysis = self.session.analysis
        for event in (event for event in self.played.events() if event.time_s >= since_s):
            rows = list(analysis.stream.push(event))
            analysis.view.update(rows, analysis.stream.segmenter.faces.visible_meshes)
            for row in rows:
                self.session._on_prediction(row)
        return self

    def correct(self, label):
        return self.session.teach(label, 1.5, None)

    def __getitem__(self, name):
        return self.session.scene_message()[name]


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "site.example:8765"},
        {"origin": "http://site.example"},
        {"origin": "http://127.0.0.1:9"},
        {"origin": "null"},
    ],
)
def test_other_hosts_and_origins_are_refused(client, headers):
    assert client.get("state", headers={"origin": HOME}).status_code == 200
    assert client.get("state", headers=headers).status_code == 403
    assert client.post("files?name=a.jpg", headers=headers).status_code == 403
    with pytest.raises(WebSocketDisconnect), client.websocket_connect(LIVE, headers=dict(headers)):
        pass


def test_other_users_lack_the_token_and_cannot_read_what_is_kept(client, workspace):
    for path in ("/", "/state", "/personal.profile", "/secre/state", "/secrets/state", "/é/"):
        assert client.get(HOME + path).status_code == 403
    with pytest.raises(WebSocketDisconnect), client.websocket_connect(LIVE.replace("/secret", "")):
        pass
    ticket = f"{HOME}/{client.app.ticket}"
    assert [client.get(ticket).status_code for _ in range(2)] == [200, 403]
    assert _load_token() == _load_token() and len(_load_token()) > 40
    for path in (workspace.folder, Path(os.environ["XDG_STATE_HOME"], "affectfusion/token")):
        assert not path.stat().st_mode & 0o077


def test_uploads_are_limited_and_erased_whatever_happens(client, workspace):
    good = [upload(client, "../<b>.jpg", PORTRAIT.read_bytes()) for _ in range(2)]
    assert [entry["name"] for entry in good] == ["_b_.jpg", "_b_.jpg (2)"]
    page = client.get(f"review/{good[0]['key']}/0/").text
    assert "Person 1" in page and "<b>" not in page
    assert upload(client, "notes.mp4", b"words")["error"].startswith("not a video")
    assert client.post("files?name=a.mp4", content=bytes(100_001)).status_code == 413
    assert client.post("files?name=a.mp4", content=iter([bytes(60_000)] * 2)).status_code == 413
    client.post("files/close", params={"name": good[0]["name"]})
    client.post("files/delete", params={"name": good[1]["name"]})
    assert not list(workspace.scratch.iterdir())
    assert [path.name for path in (workspace.folder / "files").iterdir()] == ["_b_.jpg"]


def test_the_queue_removes_nothing_of_the_users(recognizer, tmp_path):
    interview, empty = tmp_path / "files/interview", tmp_path / "files/later"
    interview.mkdir(parents=True)
    empty.mkdir()
    (interview / "photo.jpg").write_bytes(PORTRAIT.read_bytes())
    recognizer.score_into(interview / "results.csv", interview, jobs=1)
    queue = UploadQueue(tmp_path / "files", tmp_path)
    queue.delete("interview")
    queue.end()
    assert [path.name for path in interview.iterdir()] == ["photo.jpg"] and empty.is_dir()


@pytest.mark.parametrize(
    "message", [b"x", struct.pack("<dd", 0, 0) + b"no picture", struct.pack("<ddf", 1, 1e9, 0)]
)
def test_a_malformed_message_ends_only_its_own_session(client, message):
    with client.websocket_connect(LIVE) as socket, pytest.raises(WebSocketDisconnect):
        socket.send_bytes(message)
        for _ in range(50):
            socket.receive_json()
    assert client.get("about").status_code == 200


def test_a_correction_that_the_page_gave_up_on_is_not_learned(client):
    with client.websocket_connect(LIVE) as socket:
        socket.send_json({"label": "fear", "seconds": 3, "until": 1})
        messages = iter(socket.receive_json, None)
        answer = next(message for message in messages if message["type"] == "taught")
    assert "too late" in answer["error"]


def test_a_dropped_file_gets_the_profile_only_if_it_shows_its_owner(client, workspace):
    workspace.profile_editor.profile = affectfusion.calibrate(PORTRAIT)
    for shows_owner in (False, True):
        key = upload(client, "a.jpg", PORTRAIT.read_bytes(), own=shows_owner)["key"]
        assert ("profiled" in client.get(f"review/{key}/0/results.csv").text) == shows_owner


def test_a_stranger_cannot_teach_the_profile_until_it_is_reset(workspace, happy, other):
    assert Tab(workspace).play(happy).correct("fear") == {"learned": ["face", "voice"]}
    stranger = Tab(workspace).play(other)
    assert stranger["profiled"] is False and Tab(workspace).play(happy)["profiled"]
    with pytest.raises(affectfusion.AffectFusionError, match="someone else's"):
        stranger.correct("fear")
    workspace.profile_editor.reset()
    assert stranger.correct("anger") and stranger["profiled"]
    workspace.profile_editor.undo()
    workspace.profile_editor.undo()
    assert [sample.label for sample in workspace.profile_editor.profile.samples] == ["fear"]
    assert stranger.play(other)["profiled"] is False


def test_without_a_profile_whoever_is_left_may_teach(workspace, happy, other):
    farther = other.each(lambda frame: np.pad(frame[::2, ::2], [(90, 90), (120, 120), (0, 0)]))
    empty = happy.each(lambda frame: frame * 0).silent()
    tab = Tab(workspace).play(happy.beside(farther)).play(empty.then(empty).beside(farther))
    assert tab["person"] == "2" and tab.correct("fear") and tab["profiled"]


def test_a_correction_counts_once_in_every_tab_and_only_if_it_was_saved(workspace, happy, tmp_path):
    first, second = Tab(workspace).play(happy), Tab(workspace).play(happy)
    (tmp_path / "a").write_text("a file in the folder's place")
    with pytest.raises(affectfusion.AffectFusionError, match="cannot be written"):
        first.correct("anger")
    (tmp_path / "a").unlink()
    for label in ("disgust", "fear", "fear"):
        first.correct(label)
    assert [sample.label for sample in Profile.read(tmp_path / "a/me.profile").samples] == ["fear"]
    assert second.play(happy)["fused"]["fear"] > 0.1
    workspace.profile_editor.enabled = False
    assert second.play(happy)["fused"]["fear"] < 0.03 and second["profiled"] is None
    first.play(happy).play(happy)
    (table,) = workspace.live_folder.glob("*.corrections.csv")
    assert {row["label"] for row in read_csv(table)} == {"fear"}
    workspace.profile_editor.undo()
    assert not read_csv(table) and not Profile.read(tmp_path / "a/me.profile").samples
