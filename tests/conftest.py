import importlib.util
import os
import shutil

import pytest
from hypothesis import settings

import affectfusion
from affectfusion.sample import write_sample
from tests.browsers import open_page, playwright, serve  # noqa: F401
from tests.kit import CORPORA, table_of, take

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


def _missing(what):
    """Skip, unless the run insists on every test, as .ci/run does."""
    (pytest.fail if os.environ.get("AFFECTFUSION_TEST_ALL") else pytest.skip)(what)


@pytest.fixture(scope="session")
def require():
    def check(*, programs=(), modules=()):
        for name in programs:
            if not shutil.which(name):
                _missing(f"needs the program {name}")
        for name in modules:
            if not importlib.util.find_spec(name):
                _missing(f"needs the package {name}")

    return check


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    for name in ("AFFECTFUSION_CACHE", "XDG_STATE_HOME", "XDG_DATA_HOME"):
        os.environ[name] = str(tmp_path_factory.mktemp("own"))


@pytest.fixture(scope="session")
def corpora():
    if not CORPORA.is_dir():
        _missing(f"needs real recordings in {CORPORA}; see docs/development.md")
    return CORPORA


@pytest.fixture(scope="session")
def recognizer():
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
    """Another real person, at the same size."""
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
    rows = [(*clip, "male" if clip[2] % 2 else "female") for clip in ravdess_clips]
    path = tmp_path_factory.mktemp("small") / "labels.csv"
    return table_of(path, rows, ("file", "label", "speaker", "sex"))


def pytest_collection_modifyitems(items):
    """The slowest files go first, so that the two workers finish together."""
    slow = "outputs batches page interface evaluation demos finetuning cache ordinary".split()
    items.sort(key=lambda item: item.path.stem.removeprefix("test_") not in slow)
