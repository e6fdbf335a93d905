"""Measure `analyse`'s time and memory on large tables, and the false positive rate of synchrony.

python -m benchmarks.analysis [size] [chance]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas

from affectfusion import analysis
from affectfusion.face.action_units import ACTION_UNITS
from benchmarks.common import print_table
from tests.studies import LABELS, rows_of, wandering


def dyads(folder, count, step):
    """Write results, events and codes for `count` ten-minute dyads, with rows of `step` seconds.

    Each has twenty events and two coders. Rows shorter than a second also get action units.
    """
    rng, files = np.random.default_rng(0), [f"dyad{index}.mp4" for index in range(count)]
    units = [f"{unit}_r" for unit in ACTION_UNITS]
    for index, file in enumerate(files):
        people = [rows_of(wandering(rng, round(600 / step)), file, person, step) for person in "12"]
        rows = pandas.concat(people).sort_values("start", kind="stable")
        if step < 1:
            rows = rows.assign(
                **{n: rng.random(len(rows)) for n in [*units, "yaw", "pitch", "roll"]}
            )
            rows["reason"] = "The face shows raised cheeks and a smile, and the voice is loud."
        rows.round(6).to_csv(folder / "r.csv", mode="a", header=not index, index=False)
    starts = np.arange(20) * 30.0 + 5
    events = pandas.DataFrame({"onset": starts, "duration": 5, "trial_type": ["a", "b"] * 10})
    events.to_csv(folder / "e.csv", index=False)
    codes = [
        (file, person, coder, start, start + 30, rng.choice(LABELS))
        for file in files
        for person in "12"
        for coder in "AB"
        for start in starts
    ]
    columns = ["file", "person", "coder", "start", "end", "label"]
    pandas.DataFrame(codes, columns=columns).to_csv(folder / "c.csv", index=False)


def size():
    """Print `analyse`'s wall time and peak memory for a hundred thousand and a million rows."""
    rows = []
    for count, step in ((9, 0.1), (90, 0.1), (250, 3), (2500, 3)):
        with tempfile.TemporaryDirectory() as folder:
            dyads(Path(folder), count, step)
            command = "analyse r.csv --events e.csv --codes c.csv -o out".split()
            began = time.perf_counter()
            process = subprocess.Popen([sys.executable, "-m", "affectfusion", *command], cwd=folder)
            _, status, usage = os.wait4(process.pid, 0)
            assert status == 0
            rows.append(
                (
                    count,
                    round(1200 / step) * count,
                    time.perf_counter() - began,
                    usage.ru_maxrss // 1024,
                )
            )
    print_table(["dyads", "rows", "seconds", "MB"], rows)


def chance(count=400):
    """Print how often `count` pairs of independent series get a synchrony p under 0.05."""
    rng, rows = np.random.default_rng(1), []
    for name, seconds, memory, shape in (
        ("quick", 60, 0.8, None),
        ("slow", 60, 0.98, None),
        ("slow", 300, 0.98, None),
        ("rare bursts", 120, 0.95, lambda values: np.maximum(values - 0.25, 0)),
        ("one value a segment, cut together", 120, 0.0, lambda values: values[::30].repeat(30)),
    ):
        series = (wandering(rng, 10 * seconds, memory) for _ in range(2 * count))
        tables = [
            rows_of(shape(values) if shape else values, f"{index // 2}.mp4", str(1 + index % 2))
            for index, values in enumerate(series)
        ]
        synchrony = analysis.synchrony(pandas.concat(tables), measures=["valence"])
        rows.append((name, seconds, float((synchrony.p.dropna() < 0.05).mean())))
    print_table([f"{count} independent pairs", "seconds", "p under 0.05"], rows)


if __name__ == "__main__":
    for part in [part for part in (size, chance) if part.__name__ in sys.argv] or (size, chance):
        part()
