"""Measure display rate, update rate, latency and memory of a 720p replay in the real window.

xvfb-run -s "-screen 0 1280x720x24" python -m benchmarks.live [MINUTES]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

import affectfusion
from affectfusion.live import window
from affectfusion.live.analysis import AnalysisThread
from affectfusion.live.painter import Painter
from affectfusion.live.wording import Wording
from benchmarks.common import CLIP_720P, looped, print_table

threadpool_limits(1)
seconds = 60 * float(sys.argv[1] if len(sys.argv) > 1 else 20)
recognizer, process = affectfusion.load(), psutil.Process()
frames, updates = [], []
with tempfile.TemporaryDirectory() as folder:
    feed = affectfusion.Replay(looped(CLIP_720P, seconds, Path(folder, "a.mp4")))

    def shown(frame, scene):
        if frame and (not frames or frame.time_s != frames[-1]):
            frames.append(frame.time_s)
        if scene.person and (not updates or scene.time_s != updates[-1][0]):
            # The delay runs from the capture of a prediction's newest frame until it is shown.
            delay = feed.clock() - newest[scene.time_s]
            updates.append((scene.time_s, delay, process.memory_info().rss / 1e6))

    newest = {}
    analysis = AnalysisThread(recognizer.task(), feed, lambda prediction: None)
    provisional = analysis.stream.scorer.score_provisional

    def record_newest_frame(candidate):
        segment = candidate.segment
        if segment.has("box"):
            newest[segment.end_s] = segment.tracks["box"].times_s[-1]
        return provisional(candidate)

    analysis.stream.scorer.score_provisional = record_newest_frame
    with analysis:
        window.run_window(
            analysis, Painter(recognizer.labels, Wording.read(), mirrored=False), on_draw=shown
        )

rows, quarter = [], frames[-1] / 4
for start in np.arange(4) * quarter:
    _, delays, memory = np.array([row for row in updates if start <= row[0] < start + quarter]).T
    count = sum(start <= time_s < start + quarter for time_s in frames)
    late = round(1000 * np.percentile(delays, 95))
    rows.append((round(start), count / quarter, len(delays) / quarter, late, round(memory.max())))
print_table(["from s", "frames/s", "predictions/s", "95% within ms", "MB"], rows)
print(f"Frames dropped before analysis: {feed.dropped_frames}")
