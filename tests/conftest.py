"""The fixtures that all tests share, and the summary of what a run skipped."""

import importlib.util
import os
import shutil
import signal
import subprocess
from collections import Counter

import pytest
from hypothesis import settings

import affectfusion
from affectfusion.sample import write_sample
from tests.browsers import open_page, playwright, serve  # noqa: F401
from tests.kit import CORPORA, table_of, take

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")

# A shell starts a background job with SIGINT ignored, and child processes inherit that, so they
# would not hear the Ctrl-C that tests send. They do not inherit a handler, even one that is idle.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    signal.signal(signal.SIGINT, lambda number, frame: None)

# The folders of CORPORA that tests read.
CORPUS_FOLDERS = (
    "ami animals common-voice crema-d emodb javanese librispeech london ravdess ravdess-720p "
    "sounds speechocean wild-video"
).split()
# The Debian packages of the programs that need more than a package of their own name.
DEBIAN_PACKAGES = {
    "Xvfb": "xvfb xdotool",
    "pulseaudio": "pulseaudio pulseaudio-utils libasound2-plugins",
    "pacat": "pulseaudio-utils",
}
BROWSERS = ("chromium", "firefox-esr")
# The slowest test files, without "test_". They run first, so that two workers finish together.
SLOW_FILES = "outputs batches page interface evaluation demos finetuning cache ordinary".split()


def _skip_for_lack_of(what, remedy):
    """Skip the test, or fail it if the run insists on every test, as .ci/run does."""
    __tracebackhide__ = True
    stop = pytest.fail if os.environ.get("AFFECTFUSION_TEST_ALL") else pytest.skip
    stop(f"no {what}\n{remedy}")


@pytest.fixture(scope="session")
def require():
    """A function that skips the test unless the programs and Python modules are installed."""

    def check(*, programs=(), modules=()):
        for name in programs:
            if not shutil.which(name):
                kind = "browser" if name in BROWSERS else "program"
                packages = DEBIAN_PACKAGES.get(name, name)
                _skip_for_lack_of(f"{kind} {name}", f"On Debian: apt-get install {packages}")
        for name in modules:
            if not importlib.util.find_spec(name):
                _skip_for_lack_of(
                    f"package {name}", "Run: .venv/bin/pip install -e '.[test,train]'"
                )

    return check


@pytest.fixture(scope="session", autouse=True)
def private_user_folders(tmp_path_factory):
    """Keep the tests out of the user's cache, state and data folders."""
    for name in ("AFFECTFUSION_CACHE", "XDG_STATE_HOME", "XDG_DATA_HOME"):
        os.environ[name] = str(tmp_path_factory.mktemp("user"))


@pytest.fixture(scope="session")
def corpora():
    """The folder of real recordings. A test that asks for it skips if any corpus is missing."""
    missing = [name for name in CORPUS_FOLDERS if not (CORPORA / name).is_dir()]
    if missing:
        what = "corpora" if missing == CORPUS_FOLDERS else ", ".join(missing)
        _skip_for_lack_of(
            f"{what} in {CORPORA}",
            "See docs/development.md#the-corpora for the sources. Set CORPORA to their folder.",
        )
    return CORPORA


@pytest.fixture
def ffmpeg(require):
    """A function that runs ffmpeg and returns its standard output. Strings are split at spaces."""
    require(programs=["ffmpeg"])

    def run(*arguments):
        command = ["ffmpeg", "-v", "error"]
        for argument in arguments:
            command += argument.split() if isinstance(argument, str) else [argument]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, timeout=60).stdout

    return run


@pytest.fixture(scope="session")
def recognizer():
    """The shipped model."""
    return affectfusion.load()


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """The synthetic recording, which needs no corpus."""
    path = tmp_path_factory.mktemp("sample") / "sample.mp4"
    write_sample(path)
    return path


@pytest.fixture(scope="session")
def happy(corpora):
    """A real, plainly happy face and voice at 30 fps."""
    return take(corpora / "crema-d/video/1001_DFA_HAP_XX.flv")


@pytest.fixture(scope="session")
def other(corpora):
    """Another real person, at the same size as `happy`."""
    wide = take(corpora / "ravdess-720p/01-01-01-01-01-01-01.mp4", 360)
    return wide.each(lambda frame: frame[:, 80:560].copy())


@pytest.fixture(scope="session")
def ravdess_clips(corpora):
    """Six actors, four emotions, two clips of each, as (file, label, speaker)."""
    emotions = {"01": "neutral", "03": "happy", "05": "angry", "08": "surprised"}
    return [
        (corpora / f"ravdess/Actor_0{actor}/01-01-{code}-01-0{line}-01-0{actor}.mp4", label, actor)
        for actor in range(1, 7)
        for code, label in emotions.items()
        for line in (1, 2)
    ]


@pytest.fixture(scope="session")
def small_corpus(ravdess_clips, tmp_path_factory):
    """A training table of `ravdess_clips`, with each actor's sex."""
    rows = [
        (file, label, actor, "male" if actor % 2 else "female")
        for file, label, actor in ravdess_clips
    ]
    path = tmp_path_factory.mktemp("small") / "labels.csv"
    return table_of(path, rows, ("file", "label", "speaker", "sex"))


def pytest_collection_modifyitems(items):
    """Put the slowest files first."""
    items.sort(key=lambda item: item.path.stem.removeprefix("test_") not in SLOW_FILES)


def pytest_terminal_summary(terminalreporter):
    """End the run with each cause of skipped tests, how many it stopped, and its remedy."""
    counts = Counter()
    for report in terminalreporter.stats.get("skipped", []):
        _, _, reason = report.longrepr
        counts[reason.removeprefix("Skipped: ")] += 1
    if not counts:
        return
    terminalreporter.section("what was skipped, and how to run it", yellow=True)
    for reason, count in counts.most_common():
        cause, _, remedy = reason.partition("\n")
        terminalreporter.line(f"{count:4} skipped: {cause}")
        if remedy:
            terminalreporter.line(f"     {remedy}")
