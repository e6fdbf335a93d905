"""No command destroys a file that is not its own, however it is used and however it ends."""

import os
import random
import shutil
import signal
import subprocess
import time

import psutil
import pytest
from pympi import Eaf

import affectfusion
from affectfusion import AffectFusionError
from affectfusion.core.outputs import output_lock
from affectfusion.model.folder import load_model
from affectfusion.personal.profile import Profile
from affectfusion.sample import PORTRAIT, SPEECH
from affectfusion.studio.profile_editor import ProfileEditor
from tests.doomed import attempt
from tests.kit import COMMAND, read_csv, table_of


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "work").mkdir()
    return folder


@pytest.fixture(scope="module")
def commands(corpora, ravdess_clips, tmp_path_factory):
    """Each writing command with its output, and two different inputs."""
    place = tmp_path_factory.mktemp("inputs")
    faces = sorted(corpora.glob("ravdess/Actor_01/01-01-0[13]-01-01-01-01.mp4"))
    clips = [clip for clip in ravdess_clips if clip[1] in ("neutral", "happy") and clip[2] < 5]
    tables = [table_of(place / f"{n}.csv", clips[n::2]) for n in range(2)]
    (place / "small.toml").write_text("[experts.geometry]\n[stacker]\nfolds = 2")
    return {
        "score": (["-o", "out.csv"], faces),
        "report": (["-o", "out.html"], faces),
        "render": (["-o", "out.mp4"], faces),
        "calibrate": (["-o", "out.profile"], faces),
        "train": (["-o", "out", "--jobs", 1, "--config", place / "small.toml"], tables),
        "evaluate": (["-o", "out", "--jobs", 1], tables),
        "train-cues": (
            ["-o", "out.json", "--jobs", 1],
            [table_of(place / f"c{n}.csv", clips[n : n + 4]) for n in range(2)],
        ),
    }


ALL = ["score", "report", "render", "calibrate", "train", "evaluate", "train-cues"]
ONLY_FROM_THE_SAME = ("calibrate", "train", "train-cues")


def files_of(folder):
    return {
        p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()
    }


@pytest.mark.parametrize("name", ALL)
def test_a_command_replaces_only_its_own_and_survives_any_end(commands, folder, name):
    options, inputs = commands[name]

    def run(which, *more, **how):
        status, printed, touches = attempt(folder, [name, inputs[which], *options, *more], **how)
        assert "Traceback" not in printed, printed
        return status, printed, touches

    assert run(0)[0] == 0
    versions = [files_of(folder)]
    for path in versions[0]:
        (folder / path).chmod(0o600)
    force = ["--overwrite"] * (name in ONLY_FROM_THE_SAME)
    if force:
        assert run(0)[0] == 0
        status, printed, _ = run(1)
        assert status == 2 and "from other inputs" in printed and files_of(folder) == versions[0]
    status, _, touches = run(1, *force)
    versions.append(files_of(folder))
    assert status == 0 and versions[0] != versions[1]
    assert {(folder / path).stat().st_mode & 0o777 for path in versions[1]} == {0o600}

    chance = random.Random(name)
    ends = [signal.SIGKILL, signal.SIGINT, signal.SIGHUP]
    for turn, how in enumerate([*chance.sample(ends, 3), None]):
        moment = {"at": chance.randint(touches // 3, touches), "how": how}
        status, printed, _ = run(turn % 2, *force, **(moment if how else {"disk_bytes": 1000}))
        assert status != 2 or "cannot be" in printed, printed
        now = files_of(folder)
        for path in versions[0].keys() & versions[1].keys():
            # A sidecar or a report may for a moment vouch for both versions.
            whole = [files[path].partition(b"affectfusion-seal")[0] for files in versions]
            assert now[path].partition(b"affectfusion-seal")[0] in whole
        assert name != "train" or load_model(folder / "out").labels
    assert run(1, *force)[0] == 0 and files_of(folder) == versions[1]

    edited = folder / next(p for p in sorted(versions[1]) if p.count(".") == 1)
    edited.write_bytes(content := b" " + edited.read_bytes())
    status, printed, _ = run(1)
    assert status == 2 and "--overwrite" in printed and edited.read_bytes() == content


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["score", SPEECH, "-o", "labels.csv"], "not as `score` wrote it"),
        (["live", "--replay", SPEECH, "--no-window", "-o", "labels.csv"], "exists"),
        (["render", SPEECH, "-o", "b.mp4"], "not as `render` wrote it"),
        (["demo", "--keep", "b.mp4"], "not as `demo` wrote it"),
        (["calibrate", SPEECH, "-o", "b.mp4"], "not as `calibrate` wrote it"),
        (["score", SPEECH, "-o", "notes.csv"], "notes.csv.json exists"),
        (["render", "b.mp4", "-o", "b.mp4", "--overwrite"], "also an input"),
        (["evaluate", "predictions.csv", "-o", ".", "--overwrite"], "also an input"),
    ],
)
def test_a_users_file_is_refused_before_the_work(sample, folder, arguments, words):
    shutil.copy(sample, folder / "b.mp4")
    (folder / "notes.csv.json").write_text('{"mine": true}')
    for name in ("labels.csv", "predictions.csv"):
        table_of(folder / name, [("b.mp4", "anger", "Ana")])
    before = files_of(folder)
    status, printed, _ = attempt(folder, arguments)
    assert status == 2 and words in printed and files_of(folder) == before


def test_a_live_log_is_kept_from_score_and_from_a_second_session(recognizer, folder):
    live = ["live", "--replay", str(SPEECH), "--no-window", "-o", "a.csv"]
    with subprocess.Popen([*COMMAND, *live], cwd=folder, stdout=subprocess.PIPE) as first:
        first.stdout.readline()
        status, printed, _ = attempt(folder, [*live, "--overwrite"])
        assert status == 2 and "another run is writing" in printed
        first.communicate()
    with pytest.raises(AffectFusionError, match="not as `score` wrote it"):
        recognizer.score_into(folder / "a.csv", SPEECH)
    assert [row["status"] for row in read_csv(folder / "a.csv")] == ["voice_only"] * 2


def test_two_runs_cannot_share_an_output(folder):
    with output_lock(folder / "a.csv"):
        status, printed, _ = attempt(folder, ["score", SPEECH, "-o", "a.csv"])
    assert status == 2 and "another run is writing" in printed and not files_of(folder)


def test_results_give_way_only_to_ones_worth_having(recognizer, sample, folder):
    recognizer.score_into(output := folder / "a.csv", [SPEECH, PORTRAIT], jobs=1)
    finished = files_of(folder)
    (failed,) = recognizer.score_into(output, "typo")
    assert "no such file" in failed.error and files_of(folder) == finished

    def interrupt(task, done, total):
        if done > 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        recognizer.score_into(output, [PORTRAIT, sample], jobs=1, progress=interrupt)
    assert files_of(folder).items() > finished.items()
    recognizer.score_into(output, [PORTRAIT, sample, "typo"], jobs=1)
    assert list(affectfusion.read(output).files) == [str(PORTRAIT), str(sample), "typo"]
    assert files_of(folder).keys() == finished.keys()


def test_an_edit_during_the_run_is_kept(recognizer, folder):
    recognizer.score_into(output := folder / "a.csv", PORTRAIT)
    with pytest.raises(AffectFusionError, match="--overwrite"):
        recognizer.score_into(output, SPEECH, progress=lambda *_: output.write_text("my notes"))
    assert output.read_text() == "my notes"


def test_a_tier_added_by_hand_is_kept(recognizer, folder):
    recognizer.score_into(path := folder / "a.eaf", SPEECH)
    document = Eaf(str(path))
    document.add_tier("my coding")
    document.to_file(str(path))
    for replace in (
        recognizer.score(SPEECH).save,
        lambda path: recognizer.score_into(path, SPEECH),
    ):
        with pytest.raises(AffectFusionError, match="overwrite=True"):
            replace(path)
    assert "my coding" in path.read_text()
    recognizer.score(SPEECH).save(path, overwrite=True)
    assert "my coding" not in path.read_text()


def test_a_link_stays_a_link_and_deleted_results_can_be_made_again(recognizer, folder):
    timeline = recognizer.score(PORTRAIT)
    (folder / "a.csv").symlink_to("kept.csv")
    for _ in range(2):
        timeline.save(folder / "a.csv")
    assert (folder / "a.csv").is_symlink() and affectfusion.read(folder / "kept.csv") == timeline
    (folder / "a.csv").unlink()
    recognizer.score_into(folder / "a.csv", PORTRAIT)
    assert affectfusion.read(folder / "a.csv").about["model"] == recognizer.model.identity


@pytest.mark.parametrize("jobs", [1, 2])
def test_ctrl_c_in_long_recordings_saves_what_was_scored(happy, folder, jobs):
    made = happy.then(happy).then(happy).save(folder / "short.ts")
    for number in range(jobs):
        (folder / f"{number}.ts").write_bytes(made.read_bytes() * 100)
    command = [
        *COMMAND,
        "score",
        "0.ts",
        *["1.ts"] * (jobs - 1),
        "-o",
        "a.csv",
        "--jobs",
        str(jobs),
    ]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
        while len(at_work(process.pid, 4 * made.stat().st_size)) < jobs:
            assert process.poll() is None
            time.sleep(0.1)
        os.kill(process.pid, signal.SIGINT)
        assert "Interrupted" in process.communicate()[1] and process.returncode == 130
    saved = affectfusion.read(folder / "a.csv").files
    assert len(saved) == jobs
    for *rows, last in saved.values():
        assert rows[0].label == "happiness" and "interrupted" in last.error


def at_work(pid, position):
    """The recordings that a command has read so far into."""
    family = [psutil.Process(pid), *psutil.Process(pid).children()]
    opened = [file for process in family for file in process.open_files()]
    return {
        f.path for f in opened if f.path.endswith(".ts") and position < f.position < 9 * position
    }


def test_calibrate_and_the_studio_add_to_one_profile(recognizer, folder):
    path = folder / "me.profile"
    first = affectfusion.calibrate(PORTRAIT, output=path)
    studio = ProfileEditor(recognizer.model, first, path, recognizer.settings.profile_samples)
    stale = affectfusion.calibrate(PORTRAIT, profile=path)
    added = affectfusion.calibrate(SPEECH, profile=path, output=path)
    studio.learn(first.samples[0], None, replaces=None)
    assert len(Profile.read(path).samples) == len(added.samples) + 1 > 2
    for lose in (stale.save, lambda path: affectfusion.calibrate(PORTRAIT, output=path)):
        with pytest.raises(AffectFusionError, match="added to since"):
            lose(path)


def test_a_killed_live_session_loses_no_earlier_log(folder):
    live = ["live", "--replay", PORTRAIT, "--no-window", "-o", "a.csv", "--overwrite"]
    earlier = "file,label\nyesterday,anger\n"
    (folder / "a.csv").write_text(earlier)
    status, _, touches = attempt(folder, live)
    assert status == 0
    for at in random.Random(0).sample(range(1, touches), 2):
        (folder / "a.csv").write_text(earlier)
        assert attempt(folder, live, at=at)[0] == -signal.SIGKILL
        assert [row["label"] for row in read_csv(folder / "a.csv")] in (["anger"], ["neutral"])
