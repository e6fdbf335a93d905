"""What other systems do, by their documents and with fakes; and inputs that are too large."""

import errno
import mimetypes
import os
import resource
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, nullcontext
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import av
import openpyxl
import pytest
from fastapi.testclient import TestClient
from openpyxl.worksheet.cell_range import CellRange

import affectfusion
from affectfusion import AffectFusionError
from affectfusion.core.outputs import output_lock
from affectfusion.media import camera
from affectfusion.media.microphone import open_microphone
from affectfusion.results.live_log import append_rows, live_log
from affectfusion.sample import PORTRAIT, SPEECH
from affectfusion.studio.app import create_app
from affectfusion.studio.workspace import Workspace
from tests.doomed import attempt
from tests.kit import COMMAND, read_csv
from tests.studies import results_of


@pytest.mark.parametrize(
    "arguments",
    [
        *(
            f"score a.opus --segments huge.{kind}"
            for kind in "csv xlsx srt rttm eaf TextGrid".split()
        ),
        "score a.opus --profile huge.profile",
        "score a.opus --cues huge.json",
        "analyse huge.csv -o out",
        "analyse huge.jsonl -o out",
        "analyse r.csv --events huge.tsv -o out",
        "report a.opus --results huge.csv -o a.html",
        "review a.opus --results r.csv --corrections huge.csv --no-browser --port 0",
        "train huge.csv -o model",
        "train r.csv --config huge.toml -o model",
    ],
)
def test_a_huge_input_is_refused_unread(tmp_path, arguments):
    (tmp_path / "a.opus").symlink_to(SPEECH)
    results_of(tmp_path / "r.csv", ("a.opus", "1"))
    (name,) = (word for word in arguments.split() if word.startswith("huge"))
    with (tmp_path / name).open("wb") as sparse:
        sparse.truncate(2**41)
    status, printed, _ = attempt(tmp_path, arguments.split())
    (tmp_path / name).unlink()
    assert status == 2 and name in printed and ("limit" in printed or "not fit" in printed)


def test_a_small_file_that_would_fill_the_memory_is_refused(tmp_path):
    results = results_of(tmp_path / "r.csv", ("a.mp4", "1"), ("a.mp4", "2"))
    book = openpyxl.Workbook()
    book.active.merged_cells.ranges.add(CellRange("C1:XFD1048576"))
    book.save(tmp_path / "e.xlsx")
    with pytest.raises(AffectFusionError, match="limit of 500,000 merged cells"):
        affectfusion.analyse(results, events=tmp_path / "e.xlsx")
    results.write_text(results.read_text().replace(",29.9,30.0,", ",29.9,1e12,"))
    with pytest.raises(AffectFusionError, match="limit of 31 days"):
        affectfusion.analyse(results)


def test_a_camera_that_answers_eagain_is_asked_again(sample, monkeypatch):
    class Impatient:
        """As FFmpeg's avfoundation, which has no picture on every other call."""

        def __init__(self, container):
            self.streams, self._packets = container.streams, container.demux(video=0)

        def demux(self, stream):
            yield next(self._packets)
            raise av.BlockingIOError(errno.EAGAIN, "Resource temporarily unavailable")

        def __enter__(self): ...
        def __exit__(self, *_): ...

    with av.open(sample) as container:
        monkeypatch.setattr(camera, "_open_container", lambda _: Impatient(container))
        with camera.open_camera(0, time.monotonic) as frames:
            assert len(list(islice(frames, 20))) == 20


def test_a_non_blocking_pipe_is_read_to_its_end(recognizer):
    content, (reading, writing) = SPEECH.read_bytes(), os.pipe()
    os.set_blocking(reading, False)
    os.write(writing, content[:5000])
    late = threading.Timer(0.3, lambda: (os.write(writing, content[5000:]), os.close(writing)))
    late.start()
    with os.fdopen(reading, "rb") as pipe:
        assert recognizer.score(pipe).overall.span == recognizer.score(SPEECH).overall.span
    late.join()


def test_a_non_blocking_pipe_gets_every_row(sample):
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    command = [
        *COMMAND,
        "score",
        sample,
        "--per",
        "frame",
        "--with",
        "embeddings",
        "--print",
        "csv",
    ]
    with subprocess.Popen(command, stdout=writing) as process, os.fdopen(reading, "rb") as pipe:
        os.close(writing)
        pipe.peek(1)
        time.sleep(0.5)  # So that the pipe is full.
        assert len(pipe.read().splitlines()) > 60 and process.wait() == 0


def test_scripts_are_served_as_scripts_whatever_the_registry_says(recognizer, tmp_path):
    mimetypes.add_type("text/plain", ".js")
    workspace = Workspace(recognizer, tmp_path / "kept", tmp_path, tmp_path / "me.profile")
    client = TestClient(create_app(workspace))
    for path in ("/main.js", "/page/main.js"):
        assert client.get(path).headers["content-type"].startswith("text/javascript")
    workspace.files.end()


@pytest.fixture
def in_excel(monkeypatch):
    """Files that can be read, but neither written nor replaced, as Windows has it."""
    opened, real_open, real_replace = set(), Path.open, Path.replace

    def check(path):
        if Path(path) in opened:
            raise PermissionError(errno.EACCES, "Permission denied")

    def fake_open(path, mode="r", *arguments, **options):
        if set(mode) & set("wa+"):
            check(path)
        return real_open(path, mode, *arguments, **options)

    monkeypatch.setattr(Path, "open", fake_open)
    monkeypatch.setattr(Path, "replace", lambda old, new: check(new) or real_replace(old, new))
    return opened


def test_an_output_that_is_open_in_excel_is_refused_before_the_work(recognizer, tmp_path, in_excel):
    recognizer.score_into(results := tmp_path / "r.csv", PORTRAIT, jobs=1)
    in_excel.add(results)
    with pytest.raises(AffectFusionError, match="open in Excel"):
        recognizer.score_into(results, SPEECH, progress=lambda *_: pytest.fail("It began."))


def test_a_batch_goes_on_while_its_output_is_open_in_excel(recognizer, tmp_path, in_excel):
    results, files, steps = tmp_path / "r.csv", [PORTRAIT, SPEECH], []

    def look(*_):
        in_excel.update([results] * results.exists())

    with pytest.raises(AffectFusionError, match=r"close it. The same command then saves"):
        recognizer.score_into(results, files, jobs=1, progress=look)
    in_excel.clear()
    recognizer.score_into(results, files, jobs=1, progress=lambda *step: steps.append(step))
    assert len(affectfusion.read(results).files) == 2 and len(steps) == 1


def test_a_live_log_that_is_open_in_excel_loses_no_rows(recognizer, tmp_path, in_excel):
    rows, path = recognizer.score(PORTRAIT), tmp_path / "log.csv"
    with live_log(path, rows.columns) as append:
        for is_open in (False, True, False, True):
            (in_excel.add if is_open else in_excel.discard)(path)
            append(rows[0])
    assert [len(read_csv(file)) for file in (path, *tmp_path.glob("log-rest-*"))] == [3, 1]


@pytest.mark.parametrize("name", ["log.csv", "log.jsonl"])
def test_a_full_disk_leaves_no_half_row_in_a_live_log(tmp_path, name):
    append_rows(path := tmp_path / name, [{"label": "anger"}])
    before = path.read_bytes()
    soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(AffectFusionError, match="cannot be written"), ExitStack() as limit:
        limit.callback(resource.setrlimit, resource.RLIMIT_FSIZE, (soft, hard))
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 3, hard))
        append_rows(path, [{"label": "happiness"}])
    assert path.read_bytes() == before


def test_a_lock_from_another_host_is_kept_and_named(tmp_path):
    with subprocess.Popen([sys.executable, "-c", ""]) as ended:
        pass
    (lock := tmp_path / ".r.csv.lock").write_text(f"{ended.pid}\nnode-17\n")
    with (
        pytest.raises(AffectFusionError, match="on node-17 is writing"),
        output_lock(tmp_path / "r.csv"),
    ):
        pass
    assert lock.exists()


@pytest.fixture
def microphones(monkeypatch):
    """A sounddevice without private names, with devices as on Windows. Gives those opened."""
    listed = [
        (name, driver) for driver in (0, 1) for name in ("Jabra (USB)", "Webcam (USB)", "Line")
    ]
    devices = [
        {
            "index": index,
            "name": name,
            "hostapi": driver,
            "max_input_channels": 1,
            "default_samplerate": 16_000,
        }
        for index, (name, driver) in enumerate(listed)
    ]
    opened = []
    fake = SimpleNamespace(
        query_devices=lambda number=None, kind=None: devices[number] if kind else devices,
        query_hostapis=lambda number: {"name": ["MME", "Windows WASAPI"][number]},
        default=SimpleNamespace(hostapi=0),
        InputStream=lambda rate, size, number, *_, **__: nullcontext(opened.append(number)),
        PortAudioError=OSError,
    )
    monkeypatch.setitem(sys.modules, "sounddevice", fake)
    return opened


def test_a_part_of_a_name_finds_one_microphone_or_lists_those_it_fits(microphones):
    for name in ("jabra", "webcam wasapi"):
        with open_microphone(name, time.monotonic):
            pass
    assert microphones == [0, 4]
    for name, cause in (("usb", r"0 \(Jabra.*1 \(Webcam"), ("Zoom", 'none is called "Zoom"')):
        with pytest.raises(AffectFusionError, match=cause), open_microphone(name, time.monotonic):
            pass
