"""Ctrl-C ends a command without a traceback, at whatever moment of its start it comes.

Each test makes the command send SIGINT to itself at an exact point, so none depends on timing.
"""

import os
import signal
import subprocess
import sys

import pytest

from affectfusion.sample import PORTRAIT
from tests.kit import run

# This runs the entry point, and calls `act` at the first call of a function whose qualified name
# and file match. It uses the tracing hook, because the command itself needs the profiling hook.
SCRIPT = """
import signal, sys

def interrupt():
    signal.raise_signal(signal.SIGINT)

def interrupt_in_finalizer():
    class Garbage:
        def __del__(self):
            interrupt()
    Garbage()

def interrupt_as_extension_modules_see_it():
    try:
        interrupt()
    except KeyboardInterrupt as error:
        raise ImportError("initialization failed") from error

act, file, function = globals()[sys.argv.pop(1)], sys.argv.pop(1), sys.argv.pop(1)

def trace(frame, event, argument):
    code = frame.f_code
    if code.co_qualname == function and file in code.co_filename.replace("\\\\", "/"):
        sys.settrace(None)
        print("interrupted", flush=True)
        act()

from affectfusion.cli import main
sys.settrace(trace)
main()
"""


def interrupt_at(file, function, *arguments, act="interrupt", **options):
    """Run a command that is interrupted on entering a function, and return the ended process."""
    command = [sys.executable, "-c", SCRIPT, act, file, function, *map(str, arguments)]
    process = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert process.stdout.startswith("interrupted"), f"{function} in {file} was never called"
    return process


@pytest.mark.parametrize(
    ("file", "function", "act"),
    [
        ("typer/__init__", "<module>", "interrupt"),
        ("typer/main", "get_command", "interrupt"),
        ("numpy/__init__", "<module>", "interrupt_as_extension_modules_see_it"),
        ("numpy/__init__", "<module>", "interrupt_in_finalizer"),
        ("cli/score", "score", "interrupt_in_finalizer"),
    ],
)
def test_ctrl_c_while_a_command_loads_ends_it_in_silence(file, function, act):
    process = interrupt_at(file, function, "score", PORTRAIT, act=act)
    assert (process.returncode, process.stdout, process.stderr) == (130, "interrupted\n", "")


@pytest.mark.parametrize(
    ("command", "file", "function"),
    [
        ("review", "asyncio/selector_events", "BaseSelectorEventLoop._make_self_pipe"),
        ("review", "uvicorn/server", "Server.startup"),
        ("studio", "asyncio/runners", "Runner.run"),
    ],
)
def test_ctrl_c_once_the_address_is_printed_ends_a_server_cleanly(
    command, file, function, recognizer, tmp_path
):
    arguments = [command, "--no-browser", "--port", 0]
    if command == "review":
        recognizer.score(PORTRAIT).save(tmp_path / "results.csv")
        arguments += [PORTRAIT, "--results", tmp_path / "results.csv"]
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    process = interrupt_at(file, function, *arguments, env=environment)
    address, where_results_go = process.stderr.splitlines()
    assert process.returncode == 0 and "Ctrl-C ends it" in address and "esults" in where_results_go
    assert not list(tmp_path.glob("affectfusion-media-*"))


def test_a_command_that_was_started_with_ctrl_c_ignored_goes_on():
    previous_handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        process = interrupt_at("typer/main", "get_command", "--version")
    finally:
        signal.signal(signal.SIGINT, previous_handler)
    assert process.returncode == 0 and len(process.stdout.splitlines()) == 2


# As a sitecustomize module, this presses Ctrl-C while the first worker's interpreter starts. A
# terminal sends it to the whole process group, which here holds only the command and its workers.
WORKER_START = """
import contextlib, os, signal, sys

if any("popen_loky" in argument for argument in sys.orig_argv):
    with contextlib.suppress(FileExistsError):
        os.mkdir("interrupted")
        os.killpg(0, signal.SIGINT)
"""


def test_ctrl_c_while_workers_start_prints_no_traceback(sample, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(WORKER_START)
    search_path = os.pathsep.join([str(tmp_path), *sys.path])
    options = {"env": {**os.environ, "PYTHONPATH": search_path}, "start_new_session": True}
    process = run("score", sample, PORTRAIT, "--jobs", 2, cwd=tmp_path, **options)
    assert process.returncode == 130 and "Traceback" not in process.stderr, process.stderr
