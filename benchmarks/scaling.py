"""Whole commands: a cold start, two jobs against one, and a long recording against a short one.

python -m benchmarks.scaling [start] [batch] [cores] [length] [--old PYTHON_WITH_ANOTHER_RELEASE]
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from affectfusion.media.pixels import resized
from affectfusion.media.recording import Recording
from affectfusion.media.writing import VideoWriter
from benchmarks.common import CLIP_360P, CLIP_720P, CORPORA, looped


def score(*arguments, python=sys.executable):
    """Wall seconds, and the peak of the megabytes of all its processes: with the libraries that
    they share counted in each, and counted once. With -P, each Python imports its own release."""
    began, peak, once = time.monotonic(), 0, 0
    command = [python, "-P", "-m", "affectfusion", "score", *arguments]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            used = [one.memory_info() for one in [process, *process.children(recursive=True)]]
            total, shared = sum(one.rss for one in used), [one.shared for one in used]
            peak, once = max(peak, total), max(once, total - sum(shared) + max(shared))
            process.wait(0.5)
    assert process.returncode == 0
    return time.monotonic() - began, peak / 1e6, once / 1e6


def start(folder):
    pythons = [sys.executable, *filter(None, [given.old])]
    rounds = [[score(CLIP_720P, python=python)[0] for python in pythons] for _ in range(7)]
    seconds = [f"{np.median(own):.2f} s" for own in zip(*rounds, strict=True)]
    print("One 3-second 720p clip from a cold process:", ", the other release ".join(seconds))


def _against_one_job(name, files, folder):
    """In three pairs of runs, since a machine's pace drifts."""
    runs = np.array(
        [[score(*files, "--jobs", n, "-o", folder / f"{n}.csv") for n in "12"] for _ in range(3)]
    )
    seconds, megabytes = runs[..., 0], runs[..., 1].max(axis=0)
    (one, two), ratios = np.median(seconds, axis=0), np.sort(seconds[:, 1] / seconds[:, 0])
    same = (folder / "1.csv").read_bytes() == (folder / "2.csv").read_bytes()
    print(f"{name}: {one:.1f} s and {megabytes[0]:.0f} MB,", end=" ")
    print(f"and with two jobs {two:.1f} s and {megabytes[1]:.0f} MB.", end=" ")
    print(f"Ratios {ratios.round(3)}. Same rows: {same}", flush=True)


def _call(path):
    """Half a minute of four people at 1080p, with a meeting's sound."""
    clips = [sorted((CORPORA / "javanese").glob(f"0{n}-*.mp4")) for n in (1, 2, 4, 5)]
    tiles = [(frame for clip in own for frame in Recording(clip, sound=False)) for own in clips]
    encoding = {"preset": "veryfast", "bf": "3"}
    with VideoWriter(path, CORPORA / "ami/trn03.opus", encoding=encoding) as writer:
        for index, *frames in zip(range(900), *tiles, strict=False):
            a, b, c, d = (resized(frame.rgb(), 960, 540) for frame in frames)
            writer.add(index / 30, np.vstack([np.hstack([a, b]), np.hstack([c, d])]))
    return path


def batch(folder):
    first = looped(CLIP_720P, 60, folder / "0.mp4")
    files = [first, *(shutil.copy(first, folder / f"{n}.mp4") for n in range(1, 4))]
    _against_one_job("Four files of a minute", files, folder)


def cores(folder):
    for name, clip in (("720p", CLIP_720P), ("480x360", CLIP_360P)):
        video = looped(clip, 600, folder / clip.name)
        _against_one_job(f"Ten minutes of {name}", [video], folder)
    video = looped(_call(folder / "call.mp4"), 180, folder / "long.mp4")
    _against_one_job("Three minutes of four faces", [video], folder)


def length(folder):
    for clip, minutes, per in (
        (CLIP_360P, 60, "segment"),
        (CLIP_360P, 60, "frame"),
        (_call(folder / "call.mp4"), 30, "segment"),
    ):
        video, output = folder / f"a{clip.suffix}", folder / "a.csv"
        for long in (minutes / 10, minutes):
            seconds, peak, once = score(looped(clip, 60 * long, video), "--per", per, "-o", output)
            print(f"{long:g} minutes of {clip.name}, per {per}: {seconds:.0f} s,", end=" ")
            print(f"{peak:.0f} MB, or {once:.0f} with libraries counted once.", flush=True)


parts = {part.__name__: part for part in (start, batch, cores, length)}
parser = argparse.ArgumentParser()
parser.add_argument("parts", nargs="*")
parser.add_argument("--old")
given = parser.parse_args()
for name in given.parts or parts:
    with tempfile.TemporaryDirectory() as temporary:
        parts[name](Path(temporary))
