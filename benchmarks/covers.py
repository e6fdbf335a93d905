"""Measure robustness to occlusion and to rotation by quarter turns, on the London faces."""

import tempfile
from pathlib import Path

import cv2
import numpy as np

import affectfusion
from affectfusion.corpora import read_corpora
from affectfusion.face import landmarks as at
from affectfusion.face.alignment import face_box
from affectfusion.media.pictures import read_picture
from affectfusion.people.tracker import FaceTracker
from benchmarks.common import CORPORA, print_table

# Left, top, right and bottom as shares of the face's box, and a colour; None is the skin's own.
COVERS = {
    "a blue mask": ((-0.05, 0.5, 1.05, 1.05), (156, 196, 228)),
    "a black scarf": ((-0.2, 0.62, 1.2, 1.3), (20, 20, 25)),
    "skin over the mouth": ((0.15, 0.66, 0.85, 0.95), None),
    "a dark band over the eyes": ((0.03, 0.18, 0.97, 0.42), (15, 15, 15)),
    "one side": ((-0.1, 0.0, 0.45, 1.0), (200, 200, 200)),
    "a patch over one eye": ((0.55, 0.17, 0.92, 0.42), (240, 240, 240)),
}
recognizer = affectfusion.load()
clips = read_corpora(CORPORA / "london/labels.csv")
pictures = [read_picture(clip.path) for clip in clips]


def covered(picture, shares, colour):
    """Draw a rectangle over the face, with corners given as `shares` of its box."""
    (face,) = FaceTracker().update(0.0, picture).values()
    points = face.points
    left, top, width, height = face_box(points)
    corners = (np.reshape(shares, (2, 2)) * [width, height] + [left, top]).astype(int)
    x, y, _ = points[at.CHEEKS[0]].astype(int)
    return cv2.rectangle(picture.copy(), *corners, colour or picture[y, x].tolist(), -1)


def shares_unread_and_right(labels):
    """Return the shares of all the pictures that got no label, and the one that they pose."""
    right = [label == clip.label for label, clip in zip(labels, clips, strict=True)]
    return labels.count(None) / len(labels), float(np.mean(right))


with tempfile.TemporaryDirectory() as folder:

    def label(picture):
        cv2.imwrite(path := str(Path(folder, "face.png")), picture[..., ::-1])
        return recognizer.score(path).label

    upright = [label(picture) for picture in pictures]
    rows = [("nothing", *shares_unread_and_right(upright))]
    for name, cover in COVERS.items():
        labels = [label(covered(picture, *cover)) for picture in pictures]
        rows.append((name, *shares_unread_and_right(labels)))
    print_table([f"{len(pictures)} faces under", "unread", "right"], rows)
    rows = [
        (
            90 * turns,
            float(np.mean(np.array([label(np.rot90(p, turns)) for p in pictures]) == upright)),
        )
        for turns in (1, 2, 3)
    ]
    print_table([f"{len(pictures)} faces turned by", "upright label"], rows)
