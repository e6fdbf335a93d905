"""Helpers for the benchmarks, which run from the repository's root: `python -m benchmarks.NAME`."""

import os
from collections.abc import Sequence
from pathlib import Path

import av
import numpy as np

CORPORA = Path(os.environ.get("CORPORA", Path(__file__).parents[2] / "shared" / "corpora"))
CLIP_720P = CORPORA / "ravdess-720p/01-01-01-01-01-01-01.mp4"
CLIP_360P = CORPORA / "crema-d/video/1001_DFA_HAP_XX.flv"


def looped(clip: Path, seconds: float, path: Path) -> Path:
    """Repeat a clip for about `seconds` by remuxing it, so that decoding costs what it did."""
    with av.open(clip) as source, av.open(path, "w") as target:
        streams = [source.streams.video[0], source.streams.audio[0]]
        copies = {
            stream: target.add_stream_from_template(stream, opaque=True) for stream in streams
        }
        times = [p.pts * p.time_base for p in source.demux(streams[0]) if p.pts is not None]
        period = float(max(times) - min(times)) * len(times) / (len(times) - 1)
        for repetition in range(round(seconds / period)):
            with av.open(clip) as again:
                for packet in again.demux([stream.index for stream in streams]):
                    is_video = packet.stream.type == "video"
                    if packet.size and (
                        is_video or 0 <= packet.pts * packet.time_base < period - 0.01
                    ):
                        shift = round(repetition * period / packet.time_base)
                        packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                        packet.stream = copies[source.streams[packet.stream.index]]
                        target.mux(packet)
    return path


def uar(truth: Sequence[str], predicted: Sequence[str | None]) -> float:
    """Return the unweighted average recall, in which None counts as wrong."""
    hits, labels = (
        np.array([a == b for a, b in zip(truth, predicted, strict=True)]),
        np.array(truth),
    )
    return float(np.mean([hits[labels == label].mean() for label in set(truth)]))


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Print a Markdown table, with floats to three decimals."""
    for row in [header, ["---"] * len(header), *rows]:
        cells = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
