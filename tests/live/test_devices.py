"""The window under Xvfb, the microphone through PortAudio and PulseAudio, and a camera's stream."""

import json
import os
import subprocess
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import ImageGrab

import affectfusion
from affectfusion.media.events import Frame
from affectfusion.views.colours import label_colours
from affectfusion.views.drawing import rgb
from tests.kit import COMMAND, read_csv, run, take


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return result


@pytest.fixture
def started():
    """Start processes that are ended after the test."""
    processes = []

    def start(*command, **options):
        processes.append(subprocess.Popen(list(map(str, command)), text=True, **options))
        return processes[-1]

    yield start
    for process in processes:
        process.terminate()
        process.wait()


@pytest.fixture
def camera(happy):
    """A network camera on loopback, which sends the real clip while `plugged` is set."""
    pictures = [cv2.imencode(".jpg", frame[..., ::-1])[1].tobytes() for frame in happy.frames[::2]]

    class Stream(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if server.plugged.is_set() else 503)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=next")
            self.end_headers()
            for step in range(3000):
                if not server.plugged.is_set():
                    return
                self.wfile.write(
                    b"--next\r\nContent-Type: image/jpeg\r\n\r\n"
                    + pictures[step % len(pictures)]
                    + b"\r\n"
                )
                time.sleep(1 / 15)

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Stream)
    server.plugged, server.url = threading.Event(), f"http://127.0.0.1:{server.server_port}/"
    server.handle_error = lambda *_: None
    server.plugged.set()
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.plugged.clear()
    server.shutdown()


def test_the_window_shows_the_label_and_q_closes_it(require, started, camera, tmp_path):
    require(programs=["Xvfb", "xdotool"])
    screen = started(
        "Xvfb", "-displayfd", 1, "-screen", 0, "1280x720x24", "-noreset", stdout=subprocess.PIPE
    )
    display = f":{screen.stdout.readline().strip()}"
    environment = {**os.environ, "DISPLAY": display}
    options = ["--camera", camera.url, "--microphone", "off", "-o", tmp_path / "a.csv"]
    live = started(*COMMAND, "live", *options, env=environment)
    yellow = rgb(label_colours(["happiness"])["happiness"])
    # The line under the label takes the label's colour.
    wait_until(
        lambda: (
            (np.asarray(ImageGrab.grab(xdisplay=display))[100:160, 900:1200] == yellow)
            .all(axis=2)
            .sum()
            > 1000
        )
    )
    subprocess.run(["xdotool", "mousemove", "400", "300", "key", "q"], env=environment, check=True)
    assert live.wait(60) == 0
    assert read_csv(tmp_path / "a.csv")[-1]["label"] == "happiness"


def test_without_a_screen_or_any_device_it_says_what_to_do(sample):
    environment = {key: value for key, value in os.environ.items() if key != "DISPLAY"}
    result = run("live", "--replay", sample, env=environment)
    assert result.returncode == 2 and "--no-window" in result.stderr
    result = run("live", "--no-window", "--camera", 97, "--microphone", "no such microphone")
    assert (
        result.returncode == 1
        and "--list-devices" in result.stderr
        and "Traceback" not in result.stderr
    )


def test_an_unplugged_camera_is_reported_and_taken_up_again(camera):
    with affectfusion.Devices(camera.url, microphone=False) as devices:
        assert isinstance(wait_until(lambda: devices.newest_frame), Frame)
        camera.plugged.clear()
        wait_until(lambda: "camera" in devices.notices and devices.newest_frame is None)
        camera.plugged.set()
        assert wait_until(lambda: devices.newest_frame).rgb().shape == (360, 480, 3)
        assert not devices.notices and not devices.failure


def test_a_microphone_goes_on_without_the_camera(require, started, recognizer, corpora, tmp_path):
    require(programs=["pulseaudio", "pacat"])
    (tmp_path / "alsa.conf").write_text(
        "pcm.!default { type pulse }\nctl.!default { type pulse }\n"
    )
    angry = take(corpora / "crema-d/video/1001_DFA_ANG_XX.flv")
    (tmp_path / "speech.raw").write_bytes(np.tile(np.pad(angry.sound, 8000), 40).tobytes())
    with tempfile.TemporaryDirectory() as home:  # A socket's path must be short.
        environment = {
            **os.environ,
            **dict.fromkeys(["HOME", "XDG_RUNTIME_DIR"], home),
            "PULSE_SERVER": f"unix:{home}/socket",
            "ALSA_CONFIG_PATH": str(tmp_path / "alsa.conf"),
        }
        modules = [
            "-L",
            "module-null-sink",
            "-L",
            f"module-native-protocol-unix socket={home}/socket",
        ]
        started(
            "pulseaudio",
            "-n",
            "--exit-idle-time=-1",
            *modules,
            env=environment,
            stderr=subprocess.DEVNULL,
        )
        wait_until(Path(home, "socket").exists)
        form = ["--format=float32le", "--rate=16000", "--channels=1", "--latency-msec=100"]
        started("pacat", *form, tmp_path / "speech.raw", env=environment)
        assert "default" in run("live", "--list-devices", env=environment).stdout
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        live = started(*COMMAND, "live", "--no-window", "--camera", 97, env=environment, **pipes)
        rows = (json.loads(line) for line, _ in zip(live.stdout, range(200), strict=False))
        labelled = (row for row in rows if row["final"] and row["label"])
        labels = {(row["status"], row["label"]) for row, _ in zip(labelled, range(3), strict=False)}
        live.terminate()
        *_, expected = recognizer.stream(angry.events(), only="voice")
        assert expected.label == "anger" and ("voice_only", "anger") in labels
        assert "Going on without the camera" in live.communicate()[1]
