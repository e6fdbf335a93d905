"""Two real 30 fps clips side by side, one of them heard: who gets the voice?

python -m benchmarks.speakers [PAIRS]
"""

import random
import sys
from collections import Counter

import numpy as np

from affectfusion.corpora import read_corpora
from affectfusion.segments.segmenter import Segmenter
from benchmarks.common import CORPORA, print_table
from tests.kit import still, take


def beside(talker, listener, on_left):
    pair, width = talker.beside(listener), talker.frames[0].shape[1]
    return pair if on_left else pair.each(lambda frame: np.roll(frame, -width, axis=1))


count = int(sys.argv[1]) if len(sys.argv) > 1 else 60
clips, rng = read_corpora(CORPORA / "javanese/labels.csv"), random.Random(1)
right, stable = Counter(), Counter()
for index in range(count):
    first = rng.choice(clips)
    second = rng.choice([clip for clip in clips if clip.speaker != first.speaker])
    heard, other = take.__wrapped__(first.path), take.__wrapped__(second.path)
    # Some clips open with black frames, so the still face is a later one.
    left, width = index % 2 == 0, heard.frames[0].shape[1]
    quiet = beside(heard, still(other.frames[len(other.frames) // 2], 1), left)
    cases = {
        "the other is still": quiet,
        "they take turns": quiet.then(beside(other, still(heard.frames[-5], 1), not left)),
        "both mouths move": beside(heard, other, left),
    }
    for name, made in cases.items():
        segments = list(Segmenter([]).run(made.events()))
        stable[name] += {segment.person for segment in segments} - {"offscreen"} == {"1", "2"}
        # Each clip's speech must go mostly to its own face.
        turns = [(0, heard.seconds, left), (heard.seconds, 99, not left)][: 1 + ("turns" in name)]
        verdicts = []
        for start, end, on_left in turns:
            shares = Counter()
            for s in segments:
                if s.has("speech"):
                    side = s.has("box") and (
                        "left" if s.tracks["box"].values[0, 0] < width else "right"
                    )
                    shares[side] += max(min(s.end_s, end) - max(s.start_s, start), 0)
            verdicts.append(
                [p for p, _ in shares.most_common(1)] == ["left" if on_left else "right"]
            )
        right[name] += all(verdicts)
rows = [(name, stable[name] / count, right[name] / count) for name in cases]
print_table([f"{count} pairs", "two stable people", "voice on the right one"], rows)
