"""CPU time for a minute of video once loaded, beside bare decoding and `fer`, in one run.

python -m benchmarks.speed [PYTHON_WITH_FER]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av
from threadpoolctl import threadpool_limits

import affectfusion
from affectfusion.media.recording import medium_of
from benchmarks.common import CLIP_360P, CLIP_720P, looped, print_table


def cpu_s(work, *arguments, **options):
    began = time.process_time()
    work(*arguments, **options)
    return time.process_time() - began


def decode(path):
    with av.open(path) as container:
        container.streams.video[0].thread_count = 1
        reformatter = av.video.reformatter.VideoReformatter()
        for frame in container.decode(video=0):
            reformatter.reformat(frame, format="bgr24", threads=1).to_ndarray()


threadpool_limits(1)
recognizer = affectfusion.load()
for name, clip in (("720p", CLIP_720P), ("480x360", CLIP_360P)):
    recognizer.score(clip)
    with tempfile.TemporaryDirectory() as folder:
        video = looped(clip, 60, Path(folder, clip.name))
        times = {
            "affectfusion": cpu_s(recognizer.score, video),
            "affectfusion --fps 30": cpu_s(recognizer.score, video, fps=30),
            "affectfusion --with aus": cpu_s(recognizer.score, video, extras="aus"),
            "bare decoding to BGR": cpu_s(decode, video),
            "the video's length": medium_of(video).stated_duration_s(),
        }
        if len(sys.argv) > 1:
            command = [sys.argv[1], Path(__file__).with_name("fer_time.py"), video]
            printed = subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL)
            times["fer, every frame"], times["fer, 10 fps"] = map(float, printed.split()[-2:])
    rows = [(what, own, own / times["affectfusion"]) for what, own in times.items()]
    print_table([name, "CPU seconds", "times the default"], rows)
