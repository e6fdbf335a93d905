"""Time whole commands: a cold start, two jobs against one, and long recordings against short.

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

from affectfusion.media.pixels import resize_bilinear
from affectfusion.media.recording import Recording
from affectfusion.media.writing import VideoWriter
from benchmarks.common import CLIP_360P, CLIP_720P, CORPORA, looped


def score(*arguments, python=sys.executable):
    """Run `score`, and return its wall seconds and two peaks of its processes' memory, in MB.

    The first peak counts shared libraries in every process, and the second counts them once.
    """
    began, peak, peak_unshared = time.monotonic(), 0, 0
    # With -P, each Python imports its own release, and not the one in the working directory.
    command = [python, "-P", "-m", "affectfusion", "score", *arguments]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            used = [member.memory_info() for member in [process, *process.children(recursive=True)]]
            total, shared = sum(usage.rss for usage in used), [usage.shared for usage in used]
            peak, peak_unshared = (
                max(peak, total),
                max(peak_unshared, total - sum(shared) + max(shared)),
            )
            process.wait(0.5)
    assert process.returncode == 0
    return time.monotonic() - began, peak / 1e6, peak_unshared / 1e6


def start(folder):
    """Print the median time to score one short clip in a new process."""
    pythons = [sys.executable, *filter(None, [options.old])]
    rounds = [[score(CLIP_720P, python=python)[0] for python in pythons] for _ in range(7)]
    seconds = [f"{np.median(times_s):.2f} s" for times_s in zip(*rounds, strict=True)]
    print("One 3-second 720p clip from a cold process:", ", the other release ".join(seconds))


def _against_one_job(name, files, folder):
    """Compare two jobs with one, in three pairs of runs, because a machine's speed drifts."""
    runs = np.array(
        [[score(*files, "--jobs", n, "-o", folder / f"{n}.csv") for n in "12"] for _ in range(3)]
    )
    seconds, megabytes = runs[..., 0], runs[..., 1].max(axis=0)
    (one_job_s, two_jobs_s), ratios = (
        np.median(seconds, axis=0),
        np.sort(seconds[:, 1] / seconds[:, 0]),
    )
    same = (folder / "1.csv").read_bytes() == (folder / "2.csv").read_bytes()
    print(f"{name}: {one_job_s:.1f} s and {megabytes[0]:.0f} MB,", end=" ")
    print(f"and with two jobs {two_jobs_s:.1f} s and {megabytes[1]:.0f} MB.", end=" ")
    print(f"Ratios {ratios.round(3)}. Same rows: {same}", flush=True)


def _call(path):
    """Write half a minute of four people at 1080p, with a meeting's sound."""
    clips = [sorted((CORPORA / "javanese").glob(f"0{n}-*.mp4")) for n in (1, 2, 4, 5)]
    tiles = [
        (frame for clip in actor_clips for frame in Recording(clip, sound=False))
        for actor_clips in clips
    ]
    encoding = {"preset": "veryfast", "bf": "3"}
    with VideoWriter(path, CORPORA / "ami/trn03.opus", encoding=encoding) as writer:
        for index, *frames in zip(range(900), *tiles, strict=False):
            a, b, c, d = (resize_bilinear(frame.rgb(), 960, 540) for frame in frames)
            writer.add(index / 30, np.vstack([np.hstack([a, b]), np.hstack([c, d])]))
    return path


def batch(folder):
    """Compare two jobs with one on a batch of four files."""
    first = looped(CLIP_720P, 60, folder / "0.mp4")
    files = [first, *(shutil.copy(first, folder / f"{n}.mp4") for n in range(1, 4))]
    _against_one_job("Four files of a minute", files, folder)


def cores(folder):
    """Compare two jobs with one on single long files."""
    for name, clip in (("720p", CLIP_720P), ("480x360", CLIP_360P)):
        video = looped(clip, 600, folder / clip.name)
        _against_one_job(f"Ten minutes of {name}", [video], folder)
    video = looped(_call(folder / "call.mp4"), 180, folder / "long.mp4")
    _against_one_job("Three minutes of four faces", [video], folder)


def length(folder):
    """Print time and memory for recordings whose lengths differ tenfold."""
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
options = parser.parse_args()
for name in options.parts or parts:
    with tempfile.TemporaryDirectory() as temporary:
        parts[name](Path(temporary))
