"""The training pictures, each aligned once by the engine."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from PIL import Image

from affectfusion.corpora import read_corpora
from affectfusion.face.alignment import CROP_SIZE, crop_region
from affectfusion.media.pictures import read_picture
from affectfusion.people.tracker import FaceTracker

# The classes of FER+'s votes. The first seven are the shipped model's labels.
CLASSES = ("neutral", "happiness", "sadness", "anger", "fear", "disgust", "surprise", "contempt")
LABELS = CLASSES[:7]
NEUTRAL, HAPPINESS = 0, 1
# The `split` of FairFace's pictures, which nobody labelled for emotion.
UNLABELLED = "fairface"


class Faces(NamedTuple):
    """A table of faces, as arrays with one row for each.

    Attributes
    ----------
    path
        The picture.
    split
        FER+'s "train", "valid" or "test", or `UNLABELLED`.
    votes : (faces, 8) array
        FER+'s shares of votes for `CLASSES`, or NaN.
    crop : (faces, 96, 96) array
        The aligned grey crop or, for a picture of FER+ in which no face is found, the picture.
    mesh, region : (faces, 478, 3) and (faces, 4) arrays
        The frontal mesh and the crop's `Region`. The mesh is NaN where no face is found.
    """

    path: np.ndarray
    split: np.ndarray
    votes: np.ndarray
    crop: np.ndarray
    mesh: np.ndarray
    region: np.ndarray

    @property
    def aligned(self):
        """Whether each has a mesh."""
        return np.isfinite(self.mesh[:, 0, 0])

    def take(self, rows):
        """Select rows, by their indices or by a mask."""
        return Faces(*(column[rows] for column in self))


def load_faces(fer, fairface, work):
    """Align FER+ and FairFace's training pictures, or load them from the folder `work`."""
    if fairface.name != "train":
        raise SystemExit(
            f"{fairface}: give FairFace's `train`. `val` is kept for comparing groups."
        )
    path = work / "faces.npz"
    if not path.exists():
        pictures = [
            (clip.path, clip.columns["split"], [clip.votes[name] for name in CLASSES])
            for clip in read_corpora(f"ferplus={fer}")
        ]
        no_votes = [math.nan] * len(CLASSES)
        pictures += [(path, UNLABELLED, no_votes) for path in sorted(fairface.glob("*.jpg"))]
        rows = Parallel(n_jobs=-1)(delayed(_align)(*picture) for picture in pictures)
        faces = Faces(*map(np.array, zip(*rows, strict=True)))
        np.savez(path, **faces.take(faces.aligned | (faces.split != UNLABELLED))._asdict())
    return Faces(**np.load(path))


def embed_crops(network, crops):
    """Run a face network on (n, 96, 96) crops, in batches that fit the processor's cache."""
    return np.concatenate([network(crops[start : start + 8]) for start in range(0, len(crops), 8)])


def _align(path: Path, split, votes):
    """Make a picture's row. A face under half the picture's side is a bystander's, or false."""
    picture = read_picture(path)
    for face in FaceTracker().update(0.0, picture).values():
        region = crop_region(face.points)
        if region.side > len(picture) / 2 and abs(region.angle) < math.pi / 4:
            return str(path), split, np.float32(votes), face.crop, face.mesh, region
    whole = Image.fromarray(picture).convert("L").resize((CROP_SIZE, CROP_SIZE))
    no_mesh = np.full((478, 3), np.nan, np.float32)
    return str(path), split, np.float32(votes), np.array(whole), no_mesh, [math.nan] * 4
