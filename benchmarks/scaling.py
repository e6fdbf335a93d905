"""Whole commands: a cold start, two jobs against one, and an hour against six minutes.

python -m benchmarks.scaling [start] [jobs] [length]
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.common import CLIP_360P, CLIP_720P, looped


def score(*arguments):
    """Wall seconds and peak megabytes."""
    began = time.monotonic()
    command = [sys.executable, "-m", "affectfusion", "score", *arguments]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0
    return time.monotonic() - began, usage.ru_maxrss / 1024


def start(folder):
    seconds = statistics.median(score(CLIP_720P)[0] for _ in range(5))
    print(f"One 3-second 720p clip from a cold process: {seconds:.2f} s")


def jobs(folder):
    first = looped(CLIP_720P, 60, folder / "0.mp4")
    files = [first, *(shutil.copy(first, folder / f"{n}.mp4") for n in range(1, 4))]
    one, two = (score(*files, "--jobs", n, "-o", folder / f"{n}.csv")[0] for n in "12")
    same = (folder / "1.csv").read_bytes() == (folder / "2.csv").read_bytes()
    print(f"One job {one:.1f} s, two {two:.1f} s: {one / two:.2f} times. Same rows: {same}")


def length(folder):
    short, long = (
        score(looped(CLIP_360P, 60 * minutes, folder / "a.flv"), "-o", folder / "a.csv")
        for minutes in (6, 60)
    )
    print(f"6 minutes: {short[0]:.0f} s, {short[1]:.0f} MB. 60: {long[0]:.0f} s, {long[1]:.0f} MB.")
    print(f"Ratios: time {long[0] / short[0]:.2f}, memory {long[1] / short[1]:.3f}")


for name in sys.argv[1:] or ["start", "jobs", "length"]:
    with tempfile.TemporaryDirectory() as temporary:
        {"start": start, "jobs": jobs, "length": length}[name](Path(temporary))
