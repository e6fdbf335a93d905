"""Older and younger copies of a face's features, so that the heads learn to ignore age.

Without them, the lines of an old face at rest are read as disgust or fear.
"""

from pathlib import Path

import numpy as np
import pandas

from affectfusion.face.action_units import ACTION_UNITS, au_intensities, landmark_offsets
from affectfusion.training.data.features import SegmentFeatures
from tools.face_network.faces import UNLABELLED

# FairFace's groups of age that are compared, and how many faces of each.
_YOUNG = ("20-29", "30-39")
_OLD = ("50-59", "60-69", "more than 70")
_FACES_PER_GROUP = 1500
# The young smile more in FairFace, so only faces under this intensity of AU12 are compared.
_MAX_SMILE = 1.0
# A copy is moved by a normally distributed multiple of the difference, with this deviation.
_DEVIATION = 2.0


def young_and_old(faces, table):
    """Select young and old faces of FairFace that do not smile, by its table of labels."""
    labels = pandas.read_csv(table)
    age_by_name = dict(zip((Path(file).name for file in labels.file), labels.age, strict=True))
    faces = faces.take(faces.split == UNLABELLED)
    ages = np.array([age_by_name[Path(path).name] for path in faces.path])
    smiles = au_intensities(landmark_offsets(faces.mesh))[:, list(ACTION_UNITS).index("AU12")]
    return [
        faces.take(np.flatnonzero(np.isin(ages, group) & (smiles < _MAX_SMILE))[:_FACES_PER_GROUP])
        for group in (_YOUNG, _OLD)
    ]


def age_difference(young, old):
    """Give each expert's mean features of the old `SegmentFeatures`, less those of the young."""

    def mean(segments, name):
        return np.mean([segment.features[name] for segment in segments], axis=0)

    return {name: mean(old, name) - mean(young, name) for name in young[0].features}


def change_age(segment, difference, rng):
    """Copy `SegmentFeatures`, moved along the `age_difference` by a random amount."""
    amount = rng.normal(scale=_DEVIATION)
    moved = {
        name: features + amount * difference[name]
        for name, features in segment.features.items()
        if features is not None
    }
    return SegmentFeatures(segment.share, moved)
