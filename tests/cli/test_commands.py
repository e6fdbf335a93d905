import json
import os
import shutil
import socket
import subprocess
import sys

import pytest

from affectfusion.sample import PORTRAIT
from tests.kit import COMMAND, read_csv, run


def test_bad_files_get_error_rows_and_the_rest_are_scored(sample, tmp_path):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "text.mp4").write_text("words\n" * 500)
    (tmp_path / "notes.txt").write_text("words\n" * 500)
    (tmp_path / "text.jpg").write_text("words")
    (tmp_path / "nothing").mkdir()
    causes = {
        "empty.mp4": "is empty",
        "missing.wav": "no such file",
        "text.mp4": "not a video, sound or picture",
        "notes.txt": "not a video, sound or picture",
        "text.jpg": "not a picture",
        "nothing": "holds no video",
    }
    result = run(
        "score", *causes, sample, "-o", "rows.csv", "--per", "file", "--jobs", 1, cwd=tmp_path
    )
    assert result.returncode == 1 and "Traceback" not in result.stderr
    *bad, good = read_csv(tmp_path / "rows.csv")
    assert [(row["file"], row["status"], row["label"]) for row in bad] == [
        (n, "error", "") for n in causes
    ]
    assert all(causes[row["file"]] in row["error"] for row in bad)
    assert good["status"] == "ok"


def test_a_good_run_prints_a_table_and_no_noise(recognizer, sample, tmp_path):
    shutil.copy(sample, path := tmp_path / "[red]a.mp4")
    result = run("score", path.name, cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    assert "[red]a.mp4" in result.stdout and recognizer.score(path)[0].label in result.stdout


def test_json_lines_have_null_for_what_is_missing():
    row = json.loads(run("score", PORTRAIT, "--print", "jsonl").stdout)
    assert (row["status"], row["voice_label"], row["error"]) == ("face_only", None, None)


def test_the_demo_is_computed_and_says_that_it_is_synthetic(recognizer, tmp_path):
    result = run("demo", "--keep", tmp_path / "a.mp4")
    assert result.returncode == 0 and "synthetic" in result.stdout
    for row in recognizer.score(tmp_path / "a.mp4"):
        assert f"{row.confidence:.2f}" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["-o", "a.xlsx"], "suffix picks"),
        (["--model", "nowhere"], "no manifest"),
        (["--with", "x"], '"x"'),
    ],
)
def test_wrong_usage_exits_with_2(arguments, words, tmp_path):
    result = run("score", PORTRAIT, *arguments, cwd=tmp_path)
    assert result.returncode == 2 and words in result.stderr and "Traceback" not in result.stderr


def imports_of(*arguments):
    result = run(*arguments, env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"})
    assert result.returncode == 0
    return {line.split("|")[-1].strip() for line in result.stderr.splitlines()}


def test_help_loads_no_model_and_scoring_no_training_code(sample):
    assert not imports_of("--help") & {"numpy", "onnxruntime"}
    scoring = imports_of("score", sample)
    assert "onnxruntime" in scoring and not scoring & {"torch", "sklearn", "librosa", "pandas"}


def test_scoring_opens_no_internet_socket_even_from_native_code(require, sample, tmp_path):
    require(programs=["strace"])

    def traced(*command):
        log = tmp_path / "calls"
        strace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=%network", "-o", log]
        environment = {**os.environ, "HOME": str(tmp_path)}
        environment.pop("ORT_DISABLE_TELEMETRY")
        subprocess.run([*strace, *command], check=True, capture_output=True, env=environment)
        return "AF_INET" in log.read_text()

    with socket.create_server(("127.0.0.1", 0)) as server:
        assert traced(
            sys.executable, "-c", f"import socket; socket.create_connection({server.getsockname()})"
        )
    assert not traced(*COMMAND, "score", sample, PORTRAIT, "--with", "aus", "--jobs", "2")
