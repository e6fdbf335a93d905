"""Measure the CPU time for a minute of recording once loaded, beside that of bare decoding.

python -m benchmarks.speed [--old PYTHON_WITH_ANOTHER_RELEASE] [--fer PYTHON_WITH_FER]
"""

import argparse
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

from affectfusion.media.pixels import resize_bilinear
from affectfusion.media.recording import Recording
from affectfusion.media.writing import VideoWriter
from benchmarks.common import CLIP_360P, CLIP_720P, CORPORA, looped, print_table

# How long each process runs before the next one's turn, in seconds.
TURN_S = 0.2
os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
parser = argparse.ArgumentParser()
parser.add_argument("--old")
parser.add_argument("--fer")
options = parser.parse_args()


def cpu_s(*commands):
    """Run timing scripts side by side, and return the CPU seconds that they print at their end.

    Once loaded they take short turns on one core, so that all meet the machine in the same state.
    Run one after another, they would differ by a tenth.
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    processes = []
    for python, script, *arguments in commands:
        command = [python, Path(__file__).with_name(script).absolute(), *arguments]
        processes.append(process := psutil.Popen(command, **pipes, text=True))
        next(line for line in process.stdout if line == "loaded\n")
        process.suspend()
        print(file=process.stdin, flush=True)
    while running := [process for process in processes if process.poll() is None]:
        for process in running:
            process.resume()
            with suppress(psutil.TimeoutExpired):
                process.wait(TURN_S)
                continue
            process.suspend()
    return [float(word) for process in processes for word in process.stdout.readlines()[-1].split()]


def enlarged(clip, path):
    """Re-encode a clip at 1080p."""
    with VideoWriter(path, clip, encoding={"b": "12M", "bf": "2"}) as writer:
        for frame in Recording(clip, sound=False):
            writer.add(frame.time_s, resize_bilinear(frame.rgb(), 1920, 1080))
    return path


with tempfile.TemporaryDirectory() as temporary:
    folder, columns = Path(temporary), {}
    clips = {
        "720p": CLIP_720P,
        "1080p": enlarged(CLIP_720P, folder / "a.mp4"),
        "480x360": CLIP_360P,
        "real talk": CORPORA / "wild-video/witness-1.mp4",
    }
    for name, clip in {**clips, "sound alone": CORPORA / "ami/trn03.opus"}.items():
        video = looped(clip, 60, folder / f"long{clip.suffix}") if name in clips else clip
        timer, files = (sys.executable, "timed.py"), (clip, video)
        runs = {"affectfusion": (*timer, "score", *files), "decoding": (*timer, "decode", *files)}
        if options.old:
            runs["other release"] = options.old, "timed.py", "score", *files
        all_variants = name in ("720p", "480x360")
        if all_variants:
            runs |= {"--with aus": (*timer, "aus", *files), "--fps 30": (*timer, "30", *files)}
        seconds = columns[name] = dict(zip(runs, cpu_s(*runs.values()), strict=True))
        if all_variants and options.fer:
            seconds["fer, every frame"], seconds["fer, 10 fps"] = cpu_s(
                (options.fer, "fer_time.py", video)
            )
rows = [
    (what, *(seconds.get(what, "") for seconds in columns.values())) for what in columns["720p"]
]
print_table(["CPU seconds a minute", *columns], rows)
