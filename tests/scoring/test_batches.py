import json
import os
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest

import affectfusion
from affectfusion.core.workers import WorkerDied, Workers
from tests.kit import COMMAND, Take, read_csv, run, take


@pytest.fixture(scope="module")
def folder(sample, tmp_path_factory):
    folder = tmp_path_factory.mktemp("batch")
    whole = take(sample)
    first = Take(whole.frames[:50], whole.times[:50], whole.sound[:40_000]).save(folder / "0.mp4")
    for number in range(1, 8):
        shutil.copy(first, folder / f"{number}.mp4")
    return folder


@pytest.fixture(scope="module")
def expected(folder, tmp_path_factory):
    output = tmp_path_factory.mktemp("expected") / "rows.csv"
    assert run("score", folder, "-o", output, "--jobs", 1).returncode == 0
    return read_csv(output)


def start(folder, output, *options):
    """Begin a batch, and return once its first file is saved."""
    command = [*COMMAND, "score", str(folder), "-o", str(output), *options]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    while not output.exists():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.01)
    return process


def sidecar(output):
    return json.loads(output.with_name(f"{output.name}.json").read_text())


def test_two_jobs_give_the_rows_of_one(folder, expected, recognizer, tmp_path):
    output = tmp_path / "rows.csv"
    assert run("score", folder, "-o", output, "--jobs", 2).returncode == 0
    assert read_csv(output) == expected
    about = sidecar(output)
    assert (about["model"], about["affectfusion"]) == (
        recognizer.model.identity,
        affectfusion.__version__,
    )
    assert (about["settings"]["fps"], about["finished"]) == (10, 8)
    assert {path.name for path in tmp_path.iterdir()} == {"rows.csv", "rows.csv.json"}


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_rerun_continues_with_nothing_lost_or_doubled(folder, expected, tmp_path, how):
    output, journal = tmp_path / "rows.csv", tmp_path / "rows.csv.partial"
    process = start(folder, output, "--jobs", "1")
    process.send_signal(how)
    assert "Traceback" not in process.communicate()[1]
    assert 0 < len(read_csv(output)) < len(expected)
    # A marked row shows that the rerun reuses it, and a torn line that it survives one.
    journal.write_bytes(
        journal.read_bytes().replace(b'"person": "1"', b'"person": "kept"', 1) + b"abc [{"
    )
    assert run("score", folder, "-o", output, "--jobs", 1).returncode == 0
    assert read_csv(output) == [{**expected[0], "person": "kept"}, *expected[1:]]


def test_results_of_other_settings_are_not_mixed_in(folder, tmp_path):
    output = tmp_path / "rows.csv"
    process = start(folder, output, "--jobs", "1")
    process.kill()
    process.communicate()
    assert run("score", folder, "-o", output, "--only", "voice", "--jobs", 1).returncode == 0
    assert {row["status"] for row in read_csv(output)} == {"voice_only"}


def test_a_worker_that_dies_costs_one_row(folder, expected, tmp_path):
    output = tmp_path / "rows.csv"
    process = start(folder, output, "--jobs", "2")
    workers = [
        p for p in psutil.Process(process.pid).children() if "popen_loky" in str(p.cmdline())
    ]
    time.sleep(0.1)
    workers[0].kill()
    process.communicate()
    rows = read_csv(output)
    failed = [row for row in rows if row["status"] == "error"]
    # Killed between two files, it costs none.
    assert len(failed) == process.returncode <= 1 and all("died" in row["error"] for row in failed)
    lost = {row["file"] for row in failed}
    assert [r for r in rows if r["file"] not in lost] == [
        r for r in expected if r["file"] not in lost
    ]


def test_a_death_is_charged_to_its_own_job():
    jobs = [signal.SIGCHLD, signal.SIGKILL, signal.SIGWINCH, signal.SIGCONT]
    results = dict(Workers(2).map(signal.raise_signal, jobs))
    assert len(results) == 4
    assert [job for job in jobs if isinstance(results[job], WorkerDied)] == [signal.SIGKILL]


def test_an_input_is_never_overwritten(folder, tmp_path):
    table = tmp_path / "turns.csv"
    table.write_text("start,end\n0,1\n")
    result = run("score", folder, "--segments", table, "-o", table)
    assert result.returncode == 2 and "also an input" in result.stderr
    assert table.read_text() == "start,end\n0,1\n"


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler and two workers on loopback: its address, and the workers' processes."""
    about = tmp_path / "scheduler.json"
    common = [
        "--host",
        "127.0.0.1",
        "--scheduler-file",
        about,
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
    ]
    commands = [
        ["dask_scheduler", "--port", "0"],
        *[["dask_worker", "--nthreads", "1", "--no-nanny"]] * 2,
    ]
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", f"distributed.cli.{name}", *arguments, *common],
            stderr=subprocess.DEVNULL,
        )
        for name, *arguments in commands
    ]
    try:
        from distributed import Client

        with Client(scheduler_file=str(about), set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_same_rows_and_features_though_a_worker_is_killed(
    folder, expected, cluster, small_corpus, tmp_path, monkeypatch
):
    address, workers = cluster
    process = start(folder, tmp_path / "rows.csv", "--cluster", address)
    os.kill(workers[0].pid, signal.SIGKILL)
    assert process.wait(200) == 0, process.stderr.read()
    assert read_csv(tmp_path / "rows.csv") == expected

    local = affectfusion.evaluate(small_corpus)
    monkeypatch.setenv("AFFECTFUSION_CACHE", str(tmp_path / "cold"))
    remote = affectfusion.evaluate(small_corpus, cluster=address)
    assert remote["fused"]["confusion"] == local["fused"]["confusion"]
    assert remote["fused"]["ece"] == pytest.approx(local["fused"]["ece"], abs=1e-4)
