"""Talking faces with known emotions, made by giving labelled faces the mouths of calm talkers.

They teach the network and the heads to read the brows, eyes and nose when the mouth is busy with
speech.
"""

import numpy as np
from scipy.ndimage import gaussian_filter

from affectfusion.face.alignment import CROP_SIZE
from affectfusion.face.average import AVERAGE_MESH, normalise_proportions
from affectfusion.face.landmarks import NOSE_BASE
from tools.face_network.faces import HAPPINESS

# The ellipse around the mouth in an aligned crop, in pixels, and the width of its soft edge.
_MOUTH_ROW, _MOUTH_COLUMN = 78, 48
_MOUTH_HALF_HEIGHT, _MOUTH_HALF_WIDTH = 17, 27
_FEATHER_PX = 3
# Detail that is coarser than this, in pixels, is light and skin tone, which the face keeps.
_LIGHT_SCALE_PX = 10
# The blur that makes a mouth of FairFace as soft as FER+'s faces, in pixels.
_FERPLUS_BLUR_PX = 0.9
# The share of faces, the most symmetric ones, that count as frontal. A turned mouth would not fit.
_FRONTAL_SHARE = 0.6
# A talker's movement fades in over this many head sizes below the nose.
_FADE_IN = 0.1
# A mesh gets between this share of a talker's movement and all of it.
_MIN_MOVEMENT = 0.3


def give_talking_mouths(faces, talkers, rng):
    """Return FER+'s frontal faces, but for the smiling ones, each with a random talker's mouth."""
    faces = _frontal(faces.take(faces.aligned & (faces.votes[:, HAPPINESS] < 0.2)))
    mouths = rng.choice(_frontal(talkers).crop, len(faces.crop))
    rows, columns = np.mgrid[:CROP_SIZE, :CROP_SIZE]
    distances = np.hypot(
        (rows - _MOUTH_ROW) / _MOUTH_HALF_HEIGHT, (columns - _MOUTH_COLUMN) / _MOUTH_HALF_WIDTH
    )
    mask = gaussian_filter((distances < 1).astype(np.float32), _FEATHER_PX)
    crops = [_paste(mouth, crop, mask) for mouth, crop in zip(mouths, faces.crop, strict=True)]
    return faces._replace(crop=np.array(crops))


def move_mouths(meshes, talkers, rng):
    """Move the lips and jaw of (faces, 478, 3) meshes, each as a random talker's are moved."""
    below_nose = AVERAGE_MESH[:, 1] - AVERAGE_MESH[NOSE_BASE, 1]
    mask = (below_nose / _FADE_IN).clip(0, 1)[:, None]
    movements = rng.choice(normalise_proportions(talkers.mesh) - AVERAGE_MESH, len(meshes))
    shares = rng.uniform(_MIN_MOVEMENT, 1, (len(meshes), 1, 1)).astype(np.float32)
    return normalise_proportions(meshes) + shares * mask * movements


def _paste(mouth, crop, mask):
    mouth = gaussian_filter(mouth.astype(np.float32), _FERPLUS_BLUR_PX)
    light = gaussian_filter(crop.astype(np.float32), _LIGHT_SCALE_PX)
    relit = mouth * light / (gaussian_filter(mouth, _LIGHT_SCALE_PX) + 1)
    return (mask * relit + (1 - mask) * crop).clip(0, 255).astype(np.uint8)


def _frontal(faces):
    """Select the faces whose middles are most like their own mirror images."""
    middles = faces.crop[:, 16:84, 20:76].astype(np.float32)
    asymmetry = (middles - middles[..., ::-1]).std((1, 2)) / (middles.std((1, 2)) + 1)
    return faces.take(asymmetry < np.quantile(asymmetry, _FRONTAL_SHARE))
