"""Appearance embeddings, for re-identification within one recording.

This is no face recognition: hair and clothes count, and another day gives another embedding.
"""

from functools import cache

import numpy as np

from affectfusion.core.arrays import Array, unit
from affectfusion.core.shipped import perception_graph
from affectfusion.face.action_units import intensities, measures
from affectfusion.face.alignment import HEAD_CROP_SIZE
from affectfusion.face.observation import FaceObservation
from affectfusion.face.unwrapping import half_faces, opponent_colours, visible_half

_TEXTURE_WIDTH, _KERNEL_WIDTH = 512, 64
# Places across and down from the head's centre, in head sizes.
_ACROSS, _DOWN = np.meshgrid(np.arange(-2, 2.1, 0.2), np.arange(-2, 3.8, 0.2))
_FROM_CENTRE = np.hypot(_ACROSS / 1.15, (_DOWN + 0.4) / 1.5)
_PLACES = _ACROSS + 1j * _DOWN
_SKIN = _PLACES[(np.abs(_ACROSS) < 0.7) & (np.abs(_DOWN) < 0.7)]
_HAIR = _PLACES[(_FROM_CENTRE > 0.7) & (_FROM_CENTRE < 1.05) & (_DOWN < -0.6)]
_CLOTHES = _PLACES[_DOWN > 2.2]
# In opponent colours: the share of the skin's that is taken to be the light's, and the difference
# at which two colours begin to count as different.
_OF_THE_LIGHT, _COLOUR_BANDWIDTHS = np.array([0.7, 0.5, 0.5]), np.array([0.5, 0.12, 0.15])
# Likewise for yaw and pitch in degrees, and for the logarithms of size and brightness.
_CONDITION_BANDWIDTHS = np.array([15, 15, 0.6, 0.5])
# And for the intensities of action units.
_EXPRESSION_BANDWIDTH = 4
# Above this head size in pixels, a larger face shows the network nothing more.
_SHARP_SIZE = 35
# Clarity falls to a third at this angle of the head.
_FRONTAL_DEGREES = 25

# Each part of an embedding, with its length and its weight in a similarity. Strangers look alike
# under the same conditions and with the same expression, above all when frontal and sharp, and one
# person looks different under others. So those count against a match. Hair and clothes count by how
# far they pass or fall short of their usual similarity.
_PARTS = {
    "texture": (_TEXTURE_WIDTH, 1.0),
    "hair": (_KERNEL_WIDTH, 0.12),
    "hair in view": (1, -0.12 * 0.8),
    "clothes": (_KERNEL_WIDTH, 0.2),
    "clothes in view": (1, -0.2 * 0.7),
    "conditions": (_KERNEL_WIDTH, -0.28),
    "expression": (_KERNEL_WIDTH, -0.15),
    "clarity": (1, -0.15),
}
_WEIGHTS = np.concatenate([np.full(*part) for part in _PARTS.values()]).astype(np.float32)


def appearance_embedding(face: FaceObservation) -> Array:
    """Describe a face's texture, the hair and clothes around it, and how it was filmed.

    The texture goes through a network that tools/appearance trains. Every similarity is linear in
    the embeddings, so the mean of a tracklet's embeddings stands for all of them.

    Returns
    -------
    (n,) array
        To be compared by `appearance_similarity`.
    """
    matrix = face.head.matrix(HEAD_CROP_SIZE)
    points = (face.points[:, :2] - matrix[:, 2]) @ np.linalg.inv(matrix[:, :2]).T
    yaw, pitch, _ = face.pose
    texture = visible_half(half_faces(face.head_crop, points), yaw)
    parts = [unit(perception_graph("appearance.onnx")(texture[None])[0])]
    skin_colours = _colours_at(face, _SKIN)
    skin = np.median(skin_colours, axis=0) if len(skin_colours) else np.zeros(3)
    for places in (_HAIR, _CLOTHES):
        colours = (_colours_at(face, places) - _OF_THE_LIGHT * skin) / _COLOUR_BANDWIDTHS
        in_view = len(colours) / len(places)
        parts += [in_view * _kernel_mean(colours), np.array([in_view])]
    size = min(face.head_size, _SHARP_SIZE)
    conditions = np.array([[abs(yaw), pitch, np.log(size), skin[0]]]) / _CONDITION_BANDWIDTHS
    expression = intensities(measures(face.mesh[None])) / _EXPRESSION_BANDWIDTH
    clarity = np.exp(-(yaw**2 + pitch**2) / _FRONTAL_DEGREES**2) * size / _SHARP_SIZE
    return np.concatenate(
        [*parts, _kernel_mean(conditions), _kernel_mean(expression), [clarity]], dtype=np.float32
    )


def appearance_similarity(first: Array, second: Array) -> Array:
    """Compare (m, width) embeddings with (n, width) others, giving (m, n) similarities."""
    return (first * _WEIGHTS) @ second.T


def _colours_at(face: FaceObservation, places: Array) -> Array:
    """The opponent colours of those `places`, as complex numbers, that lie within the frame."""
    region = face.head
    # The shoulders do not follow a tilt of the head, only a picture that lies on its side.
    quarter_turns = round(region.angle / (np.pi / 2))
    angle = quarter_turns * np.pi / 2 if places is _CLOTHES else region.angle
    at = region.x + 1j * region.y + places * face.head_size * np.exp(1j * angle)
    height, width = face.frame_rgb.shape[:2]
    at = at[(at.real >= 0) & (at.real < width) & (at.imag >= 0) & (at.imag < height)]
    return opponent_colours(face.frame_rgb[at.imag.astype(int), at.real.astype(int), :3])


def _kernel_mean(points: Array) -> Array:
    """A unit vector for a set of points, such that two sets' inner product is about their mean
    Gaussian kernel (random Fourier features; Rahimi and Recht, 2007)."""
    phases = points @ _frequencies(points.shape[1])
    return unit(np.concatenate([np.cos(phases).sum(axis=0), np.sin(phases).sum(axis=0)]))


@cache
def _frequencies(dimensions: int) -> Array:
    # NumPy keeps this generator's numbers the same in every release.
    return np.random.RandomState(0).normal(size=(dimensions, _KERNEL_WIDTH // 2))
