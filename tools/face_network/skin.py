"""The skin network, which gives the teacher's answers about action units from a face's look.

It is the student's first layers, trained further without any emotion label. The units of the upper
face are read without the mouth, and the chin without the eyes, so that a unit cannot be guessed
from the emotion that the rest of the face shows. Only the smile is read from the whole face,
because weeping pulls the lips' corners just as far.
"""

import numpy as np
import torch
from scipy.ndimage import gaussian_filter
from scipy.stats import zscore
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler
from torch import nn

from affectfusion.face.action_units import (
    ACTION_UNITS,
    MAX_INTENSITY,
    au_activations,
    landmark_offsets,
)
from affectfusion.face.alignment import CROP_SIZE
from affectfusion.face.skin import SKIN_UNITS
from affectfusion.training.config import Finetune
from affectfusion.training.networks.base import Backbone
from affectfusion.training.networks.export import export
from affectfusion.training.networks.face import FaceNetwork, normalise_light
from affectfusion.training.networks.face_augmentation import augment_crops
from affectfusion.training.networks.loop import finetune
from tools.face_network import prompts
from tools.face_network.faces import NEUTRAL, embed_crops

# The face network's layers that are kept. Their output has 112 channels, for cells of 16 pixels.
_LAYER_COUNT = 15
_CHANNELS = 112
# The crop's rows down to the tip of the nose, and from there to the chin.
_UPPER_ROWS, _LOWER_ROWS = slice(0, 64), slice(48, 96)
# The features are 4 rows of cells for the upper part and 3 for the lower, by 3 columns.
_UPPER_WIDTH, _LOWER_WIDTH = 4 * 3 * _CHANNELS, 3 * 3 * _CHANNELS
# The features from which each unit is read, if not the upper part's.
_UNIT_FEATURES = {"AU12": slice(None), "AU17": slice(_UPPER_WIDTH, None)}
# A unit's target is the teacher's answer plus this share of the mesh's rule, both as z-scores.
_MESH_SHARE = 0.5
# The rows and columns between the brows.
_GLABELLA = np.s_[:, 12:30, 41:55]
# Resting faces are this share of the surely neutral ones: those whose meshes are nearest to the
# average. Their median has the intensity 0, and their deviation is as given.
_RESTING_SHARE = 0.2
_RESTING_DEVIATION = 0.8
# The deviation is smaller where more faces than those above this quantile would pass the scale.
_STRONGEST_QUANTILE = 0.995


class SkinNetwork(Backbone):
    """Map (n, 96, 96) grey crops to the (n, units) intensities of `SKIN_UNITS`."""

    width = _UPPER_WIDTH + _LOWER_WIDTH
    free_axis = {0: "crops"}

    def __init__(self, student):
        super().__init__()
        network = FaceNetwork(student.backbone)
        network.load_graph(student.graph)
        self.layers = network.layers[:_LAYER_COUNT]
        self.head = nn.Linear(self.width, len(SKIN_UNITS))

    def features(self, crops):
        """Give the upper part's cells and then the lower's, with left and right added up."""
        pictures, parts = normalise_light(crops), []
        for rows in (_UPPER_ROWS, _LOWER_ROWS):
            left, right = self.layers(pictures[:, :, rows]).split(3, dim=3)
            parts.append((left + right.flip(3)).flatten(1))
        return torch.cat(parts, dim=1)

    def forward(self, crops):
        return self.head(self.features(crops))

    def embed(self, batch, progress, rng):
        # The features are far larger than the output layer's learning rate allows for.
        return 0.05 * self.features(augment_crops(np.concatenate(batch), rng))

    def example_input(self):
        return torch.zeros(2, CROP_SIZE, CROP_SIZE)


def train_skin_network(student, lesson, epochs, checkpoint):
    """Train the skin network from the student's `Network`, and return it as ONNX."""
    network, crops = SkinNetwork(student), lesson.faces.crop
    activations = au_activations(landmark_offsets(lesson.faces.mesh))
    targets = _targets(lesson, activations)
    finetune(
        network,
        list(crops[:, None]),
        np.ones((len(crops), 1, 1), np.float32),  # With one class, only the scores are learned.
        Finetune(epochs=epochs, learning_rate=3e-4, batch_size=48),
        seed=0,
        checkpoint=checkpoint,
        report=lambda done, total: None,
        scores=targets,
    )
    movement = np.abs(activations).mean(axis=1)
    calm = lesson.faces.votes[:, NEUTRAL] > 0.7
    resting = calm & (movement < np.quantile(movement[calm], _RESTING_SHARE))
    with torch.no_grad():
        features = embed_crops(lambda batch: network.features(torch.tensor(batch).float()), crops)
        for index, unit in enumerate(SKIN_UNITS):
            weights, bias = _fit_unit(unit, features, targets[:, index], resting)
            network.head.weight[index], network.head.bias[index] = torch.tensor(weights), bias
    return export(network)


def _targets(lesson, activations):
    """Make the (faces, units) z-scores that the network is to give."""
    assert tuple(prompts.ACTION_UNITS) == SKIN_UNITS
    columns = [list(ACTION_UNITS).index(unit) for unit in SKIN_UNITS]
    measures = _MESH_SHARE * zscore(activations[:, columns])
    # The mesh follows lowered brows poorly, so the furrows between them take its place.
    measures[:, SKIN_UNITS.index("AU04")] = zscore(_furrow_depth(lesson.faces.crop))
    return zscore(lesson.answers + measures).astype(np.float32)


def _furrow_depth(crops):
    """Measure the darkest vertical line between the brows, on a logarithmic scale."""
    curvature = gaussian_filter(np.log(crops + np.float32(10)), (0, 2.5, 1), order=(0, 0, 2))
    return np.log(curvature[_GLABELLA].clip(0).mean(axis=1).max(axis=1) + 0.003)


def _fit_unit(unit, features, targets, resting):
    """Regress a unit on its own part of the face, and return weights and bias for intensities."""
    columns = _UNIT_FEATURES.get(unit, slice(_UPPER_WIDTH))
    scaler = StandardScaler()
    ridge = Ridge(alpha=len(features)).fit(scaler.fit_transform(features[:, columns]), targets)
    weights = np.zeros(features.shape[1])
    weights[columns] = ridge.coef_ / scaler.scale_
    at_rest = features[resting] @ weights
    zero = np.median(at_rest)
    strongest = np.quantile(features @ weights, _STRONGEST_QUANTILE) - zero
    gain = min(_RESTING_DEVIATION / at_rest.std(), MAX_INTENSITY / strongest)
    return gain * weights, -gain * zero
