"""CPU time for a minute of recording once loaded, beside bare decoding, in one run.

python -m benchmarks.speed [--old PYTHON_WITH_ANOTHER_RELEASE] [--fer PYTHON_WITH_FER]
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from affectfusion.media.pixels import resized
from affectfusion.media.recording import Recording
from affectfusion.media.writing import VideoWriter
from benchmarks.common import CLIP_360P, CLIP_720P, CORPORA, looped, print_table

ROUNDS = 3
parser = argparse.ArgumentParser()
parser.add_argument("--old")
parser.add_argument("--fer")
given = parser.parse_args()


def cpu_s(python, script, *arguments):
    command = [python, Path(__file__).with_name(script).absolute(), *arguments]
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    printed = subprocess.check_output(command, stderr=subprocess.DEVNULL, env=environment)
    return [float(word) for word in printed.splitlines()[-1].split()]


def enlarged(clip, path):
    with VideoWriter(path, clip, encoding={"b": "12M", "bf": "2"}) as writer:
        for frame in Recording(clip, sound=False):
            writer.add(frame.time_s, resized(frame.rgb(), 1920, 1080))
    return path


with tempfile.TemporaryDirectory() as temporary:
    folder, columns = Path(temporary), {}
    clips = {
        "720p": CLIP_720P,
        "1080p": enlarged(CLIP_720P, folder / "a.mp4"),
        "480x360": CLIP_360P,
    }
    for name, clip in {**clips, "sound alone": CORPORA / "ami/trn03.opus"}.items():
        video = looped(clip, 60, folder / f"long{clip.suffix}") if name in clips else clip
        runs = {"affectfusion": (sys.executable, "score"), "decoding": (sys.executable, "decode")}
        runs |= {"other release": (given.old, "score")} if given.old else {}
        times = [
            [cpu_s(python, "timed.py", work, clip, video)[0] for python, work in runs.values()]
            for _ in range(ROUNDS if name in ("720p", "480x360") else 1)
        ]
        own = columns[name] = dict(
            zip(runs, map(statistics.median, zip(*times, strict=True)), strict=True)
        )
        if name in ("720p", "480x360"):
            own["--with aus"] = cpu_s(sys.executable, "timed.py", "aus", clip, video)[0]
            own["--fps 30"] = cpu_s(sys.executable, "timed.py", "30", clip, video)[0]
            if given.fer:
                own["fer, every frame"], own["fer, 10 fps"] = cpu_s(given.fer, "fer_time.py", video)
rows = [(what, *(own.get(what, "") for own in columns.values())) for what in columns["720p"]]
print_table(["CPU seconds a minute", *columns], rows)
