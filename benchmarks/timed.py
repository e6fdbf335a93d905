"""Print the CPU seconds that WORK takes for a minute of RECORDING. speed.py runs this.

python timed.py WORK CLIP RECORDING

The short CLIP is done first and not timed, so that everything is loaded. Any release can run it.
"""

import sys
import time

import av

import affectfusion

work, clip, recording = sys.argv[1:]
recognizer = affectfusion.load()


def decode(path):
    """Decode the video to BGR, or the audio if there is no video."""
    with av.open(path) as container:
        stream = (container.streams.video or container.streams.audio)[0]
        stream.thread_count, reformatter = 1, av.video.reformatter.VideoReformatter()
        for frame in container.decode(stream):
            if stream.type == "video":
                reformatter.reformat(frame, format="bgr24", threads=1).to_ndarray()


def score(path):
    recognizer.score(path, **{"score": {}, "aus": {"extras": "aus"}, "30": {"fps": 30}}[work])


run = decode if work == "decode" else score
run(clip)
input("loaded\n")
began = time.process_time()
run(recording)
with av.open(recording) as container:
    print((time.process_time() - began) * 60 * av.time_base / container.duration)
