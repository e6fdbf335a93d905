import struct
import tempfile

import pytest
from fastapi import WebSocketDisconnect
from fastapi.testclient import TestClient

import affectfusion
from affectfusion.sample import PORTRAIT
from affectfusion.scoring.recognizer import Recognizer
from affectfusion.studio.app import create_app
from affectfusion.studio.session import Session
from affectfusion.studio.workspace import Workspace

HOME = "http://127.0.0.1:8765"


@pytest.fixture
def client(recognizer):
    return TestClient(create_app(Workspace(recognizer), largest_upload=100_000), HOME)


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
    assert client.get("/results.csv", headers={"origin": HOME}).status_code == 200
    assert client.get("/results.csv", headers=headers).status_code == 403
    assert client.post("/report?name=a.jpg", headers=headers).status_code == 403
    with (
        pytest.raises(WebSocketDisconnect),
        client.websocket_connect("ws://127.0.0.1:8765/live", headers=dict(headers)),
    ):
        pass


def test_uploads_are_limited_and_deleted_whatever_happens(client, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    good = client.post("/report", params={"name": "../<b>.jpg"}, content=PORTRAIT.read_bytes())
    assert good.status_code == 200 and "Person 1" in good.text and "<b>" not in good.text
    bad = client.post("/report?name=notes.mp4", content=b"words")
    assert bad.status_code == 422 and bad.json()["detail"].startswith("notes.mp4: not a video")
    assert client.post("/report?name=a.mp4", content=bytes(100_001)).status_code == 413
    assert client.post("/report?name=a.mp4", content=iter([bytes(60_000)] * 2)).status_code == 413
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "message", [b"x", struct.pack("<dd", 0, 0) + b"no picture", struct.pack("<ddf", 1, 1e9, 0)]
)
def test_a_malformed_message_ends_only_its_own_session(client, message):
    with (
        client.websocket_connect("ws://127.0.0.1:8765/live") as socket,
        pytest.raises(WebSocketDisconnect),
    ):
        socket.send_bytes(message)
        for _ in range(50):
            socket.receive_json()
    assert client.get("/about").status_code == 200


def test_a_dropped_file_gets_the_profile_only_if_it_shows_its_owner():
    personal = affectfusion.load(profile=affectfusion.calibrate(PORTRAIT))
    client = TestClient(create_app(Workspace(personal)), HOME)
    for own in (False, True):
        page = client.post(f"/report?name=a.jpg&own={own}", content=PORTRAIT.read_bytes()).text
        assert ("profile was applied" in page) == own


def test_a_stranger_cannot_teach_the_profile_even_after_a_reconnect(recognizer, happy, other):
    workspace = Workspace(recognizer)

    def correct(made):
        session = Session(workspace)
        session._size = (480, 360)
        stream, view = session.analysis.stream, session.analysis.view
        for event in made.events():
            view.update(list(stream.push(event)), stream.segmenter.faces.in_view)
        profiled = session.state()["profiled"]
        return profiled, session.teach("fear", 1.5)

    assert correct(happy) == (None, 1)
    with pytest.raises(affectfusion.AffectFusionError, match="someone else's"):
        correct(other)
    assert correct(happy) == (True, 2)


def test_an_upload_has_no_name_that_a_hang_up_could_leave_behind(client, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    listed, score = [], Recognizer.score

    def looking(*given, **options):
        listed.append(list(tmp_path.iterdir()))
        return score(*given, **options)

    monkeypatch.setattr(Recognizer, "score", looking)
    assert client.post("/report?name=a.jpg", content=PORTRAIT.read_bytes()).status_code == 200
    assert listed == [[]]
