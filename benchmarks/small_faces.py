"""Measure how small a face can be and still be read, on clips that are scaled down.

It takes RAVDESS actors 1 to 8, and lifts the limit that this measures.
"""

import numpy as np

import affectfusion
from affectfusion.corpora import read_corpora
from affectfusion.media.pixels import resize_bilinear
from benchmarks.common import CORPORA, print_table, uar
from tests.kit import take

# The faces' heights to try, in pixels.
HEIGHTS = (96, 64, 48, 40, 32, 28, 24, 20, 16)
recognizer = affectfusion.load(settings={"occlusion": {"min_face_height_px": 0}})
clips = read_corpora(f"ravdess={CORPORA / 'ravdess'}")
clips = [clip for clip in clips if int(clip.speaker) <= 8 and clip.label in recognizer.labels][::2]


def face_in(frames):
    """Score frames at 3 fps, and return the overall row."""
    return recognizer.score(affectfusion.Arrays(frames=frames, fps=3)).overall


labels = []
for clip in clips:
    frames = take.__wrapped__(clip.path).frames
    whole = face_in(frames)
    sides = [round(len(frames[0]) * height / whole.box[3]) for height in HEIGHTS]
    smaller = [face_in([resize_bilinear(frame, side, side) for frame in frames]) for side in sides]
    labels.append([row.label or "" for row in (whole, *smaller)])

rows, labels = [], np.array(labels).T
for height, predicted in zip(("about 200", *HEIGHTS), labels, strict=True):
    read = predicted != ""
    truth = np.array([clip.label for clip in clips])[read]
    rows.append(
        (height, read.mean(), uar(truth, predicted[read]), (predicted == labels[0])[read].mean())
    )
print_table([f"{len(clips)} clips; face height, px", "read", "UAR", "same label as in full"], rows)
