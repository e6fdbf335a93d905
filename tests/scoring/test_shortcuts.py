"""What is done for speed changes no row."""

import os
import subprocess
import sys
import threading
import time
from contextlib import closing
from dataclasses import replace

import av
import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from affectfusion import Arrays
from affectfusion.core import prefetch
from affectfusion.core.graphs import Graph
from affectfusion.core.prefetch import prefetch_inline, prefetch_on_thread
from affectfusion.media.events import Sound, frame_slot
from affectfusion.media.pixels import downscale, to_rgbx, warp_affine
from affectfusion.media.recording import Recording, read_sound
from affectfusion.sample import SPEECH
from affectfusion.scoring import stages
from affectfusion.segments.audio_buffer import AudioBuffer
from affectfusion.segments.face_pipeline import FacePipeline
from affectfusion.segments.settings import EngineSettings


def analysed_pixels(path, **options):
    frames = list(Recording(path, sound=False, **options))
    first = {frame_slot(frame.time_s, 10): frame for frame in reversed(frames)}
    return {frame.time_s: frame.rgb().tobytes() for frame in first.values()}, frames


@pytest.mark.parametrize(
    ("name", "options", "skips"),
    [
        ("a.mp4", "-c:v libx264 -x264-params bframes=3:b-adapt=0", True),
        ("a.ts", "-c:v libx264 -x264-params bframes=5:b-adapt=0:open-gop=1:keyint=20", True),
        ("a.mov", "-c:v libx265 -preset ultrafast", True),
        ("a.mkv", "-c:v libx265 -preset ultrafast -x265-params temporal-layers=1", False),
        ("a.avi", "-c:v libx264", False),
        ("a.mts", "-c:v libx264 -flags +ildct", False),
    ],
)
def test_only_frames_that_nobody_needs_are_skipped(name, options, skips, require, sample, tmp_path):
    require(programs=["ffmpeg"])
    command = ["ffmpeg", "-i", sample, "-t", "2", "-r", "30", "-s", "160x160", *options.split()]
    subprocess.run([*command, path := tmp_path / name], check=True, capture_output=True)
    (expected, every), (actual, few) = analysed_pixels(path), analysed_pixels(path, fps=10)
    assert actual == expected and few[-1].time_s == every[-1].time_s
    assert (len(few) < 0.85 * len(every)) == skips


def pipeline_processes():
    children = psutil.Process().children()
    return [
        child
        for child in children
        if prefetch_inline.__module__ in (child.as_dict(["cmdline"])["cmdline"] or ())
    ]


@pytest.fixture
def spreading(require, sample, tmp_path, monkeypatch):
    """A video that counts as long."""
    require(programs=["ffmpeg"])
    monkeypatch.setattr(stages, "_MIN_SPREAD_DURATION_S", 0)
    command = ["ffmpeg", "-stream_loop", "3", "-i", sample, "-c", "copy", tmp_path / "a.mkv"]
    subprocess.run(command, check=True, capture_output=True)
    return tmp_path / "a.mkv"


def test_more_cores_give_the_same_rows_and_damage(recognizer, spreading):
    spreading.write_bytes(content := spreading.read_bytes()[: spreading.stat().st_size // 3])
    children = []
    serial = recognizer.score(spreading, extras="aus")
    parallel = recognizer.score(
        spreading, extras="aus", jobs=2, progress=lambda *_: children.extend(pipeline_processes())
    )
    assert (
        serial == parallel
        and "truncated" in parallel[-1].error
        and children
        and not pipeline_processes()
    )
    with spreading.open("rb") as file:
        for recording in (content, f"/dev/fd/{file.fileno()}"):
            rows = recognizer.score(recording, extras="aus", jobs=2)
            assert [replace(row, file=str(spreading)) for row in rows] == list(serial)


@pytest.mark.parametrize(("spare_pixels", "apart"), [(0, True), (-1, False)])
def test_a_large_video_stays_in_one_process(
    recognizer, spreading, monkeypatch, spare_pixels, apart
):
    with av.open(spreading) as video:
        frame = next(video.decode(video=0))
    monkeypatch.setattr(stages, "_MAX_PROCESS_PIXELS", frame.width * frame.height + spare_pixels)
    children = []
    parallel = recognizer.score(
        spreading, jobs=2, progress=lambda *_: children.extend(pipeline_processes())
    )
    assert parallel == recognizer.score(spreading) and bool(children) == apart


@pytest.mark.parametrize("large_pixels", [0, stages._MAX_PROCESS_PIXELS])
def test_more_cores_give_each_of_several_faces_the_same_rows(
    recognizer, happy, other, tmp_path, monkeypatch, large_pixels
):
    monkeypatch.setattr(stages, "_MIN_SPREAD_DURATION_S", 0)
    monkeypatch.setattr(stages, "_MAX_PROCESS_PIXELS", large_pixels)
    path = happy.beside(other).save(tmp_path / "two.mp4")
    serial, parallel = (recognizer.score(path, jobs=jobs) for jobs in (1, 2))
    assert serial == parallel and len({row.person for row in parallel}) == 2


def test_only_frames_that_are_analysed_keep_their_pictures(sample):
    frames = list(Recording(sample, sound=False))
    subsampled = list(FacePipeline([], 5, EngineSettings()).subsample(frames))
    assert [frame.time_s for frame in subsampled] == [frame.time_s for frame in frames]
    slots = [frame_slot(frame.time_s, 5) for frame in subsampled if frame.rgbx]
    assert slots == list(range(slots[-1] + 1)) and len(slots) < len(frames)


def test_more_cores_find_the_same_stretches_lost(recognizer, spreading):
    content = bytearray(spreading.read_bytes())
    start, stop = len(content) // 8, len(content) // 4
    content[start:stop] = bytes(stop - start)
    spreading.write_bytes(content[: len(content) // 2])
    serial, parallel = (recognizer.score(spreading, jobs=jobs) for jobs in (1, 2))
    assert serial == parallel and sum(bool(row.error) for row in parallel) >= 2


def test_a_pipeline_process_that_dies_leaves_the_rows_so_far(recognizer, spreading):
    def kill(*_):
        for child in pipeline_processes():
            child.kill()

    rows = recognizer.score(spreading, jobs=2, progress=kill)
    assert rows[0].label and "died" in rows[-1].error


@pytest.mark.parametrize("stage", [prefetch_inline, prefetch_on_thread])
def test_a_stage_runs_only_so_far_ahead_and_ends_with_its_reader(stage):
    made, before = [], threading.active_count()
    with closing(stage((made.append(n) for n in range(10**9)), lambda _: 0.25)) as items:
        next(items)
    assert len(made) <= 5 and threading.active_count() == before


@pytest.mark.skipif(sys.platform != "linux", reason="a thread has its own priority only on Linux")
@pytest.mark.parametrize("busy", [0, 1])
def test_the_stage_with_less_to_do_gives_way(busy, monkeypatch):
    def stage(items, index):
        for priorities in items:
            until_s = time.thread_time() + 0.005 * (index == busy)
            while time.thread_time() < until_s:
                pass
            yield (*priorities, os.nice(0))

    monkeypatch.setattr(prefetch, "_TRIAL_S", 0.1)
    rival, usual, items = prefetch.PriorityBalancer(), os.nice(0), [()] * 50
    for index in range(2):
        items = prefetch_on_thread(rival(stage(items, index)), lambda _: 1)
    first, *between, last = items
    assert first == (usual, usual) and len(between) == 48
    assert (last[busy], last[1 - busy], os.nice(0)) == (usual, min(usual + 10, 19), usual)


@given(st.sampled_from([prefetch_inline, prefetch_on_thread]), st.lists(st.floats(0, 2)))
def test_a_stage_gives_all_that_came_before_an_error(stage, weights):
    def source():
        yield from weights
        raise ValueError

    received = []
    with pytest.raises(ValueError):
        received.extend(stage(source(), float))
    assert received == weights


def test_frames_that_share_a_buffer_are_each_read(recognizer, happy):
    def refilled(buffer):
        for frame in happy.frames:
            buffer[:] = frame
            yield buffer

    separate, shared = (
        recognizer.score(Arrays(frames=frames, fps=30), jobs=2)
        for frames in (happy.frames, refilled(happy.frames[0].copy()))
    )
    assert separate == shared


@given(st.integers(1, 9000), st.sampled_from([-0.3, -0.05, 0.03, 0.2]))
def test_what_is_heard_does_not_depend_on_how_sound_is_cut_up(size, jump_s):
    speech = read_sound(SPEECH)[:32_000]

    def buffered(step):
        buffer = AudioBuffer(EngineSettings().vad)
        for start_s, part in ((0, speech[:16_000]), (1 + jump_s, speech[16_000:])):
            for at in range(0, len(part), step):
                buffer.add(Sound(start_s + at / 16_000, part[at : at + step]))
        return buffer.samples(0, 99).tolist(), buffer.activity(0, 99)[0].tolist()

    assert buffered(max(size, 100)) == buffered(320)


@given(st.integers(1, 9), st.integers(1, 9), st.integers(0, 999))
def test_the_warp_is_bilinear_up_to_every_edge(height, width, seed):
    from scipy.ndimage import map_coordinates

    rng = np.random.default_rng(seed)
    picture = rng.integers(256, size=(height, width, 3), dtype=np.uint8)
    matrix = rng.integers(-64, 64, (2, 3)) / 32
    x, y = matrix @ np.vstack([np.indices((8, 8)).reshape(2, -1)[::-1], np.ones(64)])
    planes = picture.astype(float).transpose(2, 0, 1)
    exact = [map_coordinates(plane, [y, x], order=1, mode="nearest") for plane in planes]
    assert np.abs(warp_affine(picture, matrix, 8, 8).reshape(-1, 3).T - exact).max() <= 0.5 + 1e-6
    assert (downscale(to_rgbx(picture), 1)[..., :3] == picture).all()


def test_live_input_reads_few_crops_twice(recognizer, happy, monkeypatch):
    graph, run, crops = recognizer.model.networks["face"].graph, Graph.__call__, []

    def counting(called_graph, values):
        crops.extend(values if called_graph is graph else [])
        return run(called_graph, values)

    monkeypatch.setattr(Graph, "__call__", counting)
    rows = list(recognizer.stream(happy.events()))
    assert len(crops) <= len(happy.frames) / 3 + 1 + 8 * sum(row.final for row in rows)


def test_a_sitecustomize_that_prints_leaves_the_second_process_working(
    recognizer, spreading, tmp_path, monkeypatch
):
    script = "import os\nprint('Welcome')\nos.write(1, b'to the cluster')\n"
    (tmp_path / "sitecustomize.py").write_text(script)
    monkeypatch.syspath_prepend(tmp_path)
    assert recognizer.score(spreading, jobs=2) == recognizer.score(spreading)
