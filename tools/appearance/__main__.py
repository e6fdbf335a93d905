"""Make weights/perception/appearance.onnx and unwrapping.npz, in twenty minutes on one core.

python -m tools.appearance CORPORA_FOLDER FAIRFACE_TRAIN_FOLDER FER_FOLDER GRID_TALKER_FOLDER
"""

import csv
import sys
from itertools import chain, groupby
from pathlib import Path

import numpy as np
import torch

from affectfusion.core.shipped import PERCEPTION
from affectfusion.training.networks.export import export
from tools.appearance import heads
from tools.appearance.network import AppearanceNetwork, fit_convolutions, fit_projections
from tools.appearance.textures import Faces, Nuisances, half_face_layout

EMOTIONS = ("neutral", "happiness", "surprise", "sadness", "anger", "disgust", "fear")
# The number of contrastive training steps.
STEPS = 800


def expressive_faces(corpora, fer):
    """Load FER+'s training faces with the rarer emotions and an eighth of the rest, with votes."""
    with (corpora / "ferplus/fer2013new.csv").open() as file:
        rows = [
            row for row in csv.DictReader(file) if row["Usage"] == "Training" and row["Image name"]
        ]
    examples = []
    for index, row in enumerate(rows):
        votes = [float(row[emotion]) for emotion in EMOTIONS]
        if sum(votes[2:]) > 6 or index % 8 == 0:
            path = (fer / "FER2013Train" / row["Image name"]).with_suffix(".jpg")
            examples += [(head, votes) for head in heads.portraits([path], 1.35)]
    return Faces.of(head for head, _ in examples), torch.tensor([votes for _, votes in examples])


def filmed_people(corpora, grid):
    """Load one `Faces` for each Javanese actor, and one for the GRID talker."""
    clips = sorted(corpora.glob("javanese/*.mp4"))
    people = [list(paths) for _, paths in groupby(clips, lambda path: path.name[:2])]
    people.append(sorted(grid.glob("*.mpg"))[::25])
    return [Faces.of(chain(*map(heads.tracklet, paths))) for paths in people]


def main(corpora, fairface, fer, grid):
    """Write the unwrapping layout, then train and export the appearance embedding network."""
    torch.manual_seed(0)
    np.savez_compressed(PERCEPTION / "unwrapping.npz", **half_face_layout()._asdict())
    portraits = Faces.of(heads.portraits(sorted(fairface.glob("*.jpg")), 1.15))
    nuisances = Nuisances(portraits, *expressive_faces(corpora, fer), filmed_people(corpora, grid))
    network, clearest = AppearanceNetwork(), portraits.clearest()
    fit_convolutions(network, clearest, nuisances, STEPS)
    fit_projections(network, clearest, nuisances)
    (PERCEPTION / "appearance.onnx").write_bytes(export(network))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
