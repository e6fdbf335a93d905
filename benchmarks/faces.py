"""Measure the face branch away from the studio: on RAF-DB's pictures, and on calm people talking.

python -m benchmarks.faces RAF_DB_TRAIN_FOLDER [--model FOLDER] [--per-class N]

RAF-DB (Li et al., 2017) has a folder of tightly cropped faces for each class. An unread face counts
as wrong. That the talkers of `wild-video` are calm is our assumption.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np

import affectfusion
from benchmarks.common import CORPORA, print_table

# The labels of RAF-DB's folders, which are numbered from 1.
RAF_DB_LABELS = ("surprise", "fear", "disgust", "happiness", "sadness", "anger", "neutral")
# The kinds of clip in `wild-video` that show one calm person talking.
CALM_TALKERS = ("address", "witness")


def sample_classes(folder, per_class):
    """Return each label's pictures: all, or a seeded sample that any larger sample contains."""
    samples = {}
    for number, label in enumerate(RAF_DB_LABELS, 1):
        paths = sorted((folder / str(number)).glob("*.jpg"))
        if not paths:
            raise SystemExit(f'{folder} has no pictures in "{number}". Give RAF-DB\'s "train".')
        order = np.random.default_rng(number).permutation(len(paths))
        samples[label] = [paths[index] for index in order[:per_class]]
    return samples


def print_recall(recognizer, samples):
    """Print each class's share read, recall and confusions, and their unweighted means."""
    rows = []
    for label, paths in samples.items():
        counts = Counter(recognizer.score(path).label for path in paths)
        read, recall = 1 - counts[None] / len(paths), counts[label] / len(paths)
        confusions = [counts[given] / len(paths) for given in recognizer.labels]
        rows.append((label, len(paths), read, recall, *confusions))
    means = np.mean([row[2:] for row in rows], axis=0)
    rows.append(("mean (UAR)", sum(map(len, samples.values())), *means))
    given = [f"as {label}" for label in recognizer.labels]
    print_table(["RAF-DB", "pictures", "read", "recall", *given], rows)


def print_calm_talk(recognizer):
    """Print for how much of their time in view the calm talkers' faces alone are neutral.

    The clips are scored with their sound, which sets the segments and tells who is speaking.
    """

    def summary(name, seconds):
        read, neutral = 1 - seconds[None] / seconds.total(), seconds["neutral"] / seconds.total()
        emotions = [label for label, _ in seconds.most_common() if label not in (None, "neutral")]
        return name, read, neutral, ", ".join(emotions)

    rows = []
    for kind in CALM_TALKERS:
        totals = Counter()
        for path in sorted(CORPORA.glob(f"wild-video/{kind}-*.mp4")):
            seconds = Counter()
            for row in recognizer.score(path):
                if row.box:
                    seconds[row.face_label] += row.end - row.start
            rows.append(summary(path.stem, seconds))
            totals += seconds
        rows.append(summary(f"all {kind}", totals))
    print_table(["face alone", "read", "neutral", "other labels, commonest first"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("raf_db", type=Path, help="RAF-DB's train folder")
    parser.add_argument("--model", help="a model's folder or name; else the shipped one")
    parser.add_argument("--per-class", type=int, help="how many pictures of each class; else all")
    arguments = parser.parse_args()
    recognizer = affectfusion.load(arguments.model)
    print_recall(recognizer, sample_classes(arguments.raf_db, arguments.per_class))
    print()
    print_calm_talk(recognizer)
