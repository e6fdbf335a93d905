"""Appearance embeddings, for re-identification of a person within one recording.

This is not face recognition: hair and clothes count, and another day gives another embedding.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from affectfusion.core.arrays import Array, l2_normalise
from affectfusion.core.shipped import perception_graph
from affectfusion.face.action_units import au_intensities, landmark_offsets
from affectfusion.face.alignment import HEAD_CROP_SIZE
from affectfusion.face.observation import FaceObservation
from affectfusion.face.unwrapping import blend_halves, opponent_colours, unwrap_halves

# The length of the texture network's output.
_TEXTURE_WIDTH = 512
# The number of random Fourier features in each kernel mean embedding.
_KERNEL_WIDTH = 64

# A grid of points at which colours are sampled, in head sizes from the head's centre. Each point is
# the complex number x + iy, so that a multiplication rotates it.
_X, _Y = np.meshgrid(np.arange(-2, 2.1, 0.2), np.arange(-2, 3.8, 0.2))
_GRID = _X + 1j * _Y
# This is 1 on an ellipse around the head, and 0 at that ellipse's centre.
_ELLIPTIC_RADIUS = np.hypot(_X / 1.15, (_Y + 0.4) / 1.5)
_SKIN_POINTS = _GRID[(np.abs(_X) < 0.7) & (np.abs(_Y) < 0.7)]
_HAIR_POINTS = _GRID[(_ELLIPTIC_RADIUS > 0.7) & (_ELLIPTIC_RADIUS < 1.05) & (_Y < -0.6)]
_CLOTHES_POINTS = _GRID[_Y > 2.2]

# For each opponent colour channel, the share of the skin's value that is attributed to the light.
# It is subtracted from the colours of hair and clothes.
_ILLUMINANT_SHARE = np.array([0.7, 0.5, 0.5])
# A kernel's bandwidth is the difference at which two values begin to count as different.
# These are for the three opponent colour channels.
_COLOUR_BANDWIDTHS = np.array([0.5, 0.12, 0.15])
# These are for yaw and pitch in degrees, and for the logarithms of head size and of brightness.
_CONDITION_BANDWIDTHS = np.array([15, 15, 0.6, 0.5])
# This is for action unit intensities.
_EXPRESSION_BANDWIDTH = 4
# The head size, in pixels, above which a larger face gives the network no more detail.
_SHARP_SIZE_PX = 35
# A face's clarity runs from 0 to 1, and is 1 if it is frontal and that large. This is the angle
# from frontal, in degrees, at which clarity has fallen to 1/e.
_CLARITY_FALLOFF_DEG = 25


class _Block(NamedTuple):
    """A slice of the embedding: its length, and the weight of its inner product in a similarity."""

    width: int
    weight: float


# The embedding's blocks, in order. Strangers look alike under the same conditions and with the same
# expression, above all when frontal and sharp, and one person looks different under other
# conditions. So the last three blocks count against a match. The "in view" blocks subtract the
# usual similarity of hair (0.8) and of clothes (0.7), so that only a departure from it counts.
_BLOCKS = {
    "texture": _Block(_TEXTURE_WIDTH, 1.0),
    "hair": _Block(_KERNEL_WIDTH, 0.12),
    "hair in view": _Block(1, -0.12 * 0.8),
    "clothes": _Block(_KERNEL_WIDTH, 0.2),
    "clothes in view": _Block(1, -0.2 * 0.7),
    "conditions": _Block(_KERNEL_WIDTH, -0.28),
    "expression": _Block(_KERNEL_WIDTH, -0.15),
    "clarity": _Block(1, -0.15),
}
# The weight of each of the embedding's dimensions.
_WEIGHTS = np.concatenate(
    [np.full(block.width, block.weight, np.float32) for block in _BLOCKS.values()]
)


def appearance_embedding(face: FaceObservation) -> Array:
    """Describe a face's texture, the hair and clothes around it, and how it was filmed.

    The unwrapped texture goes through a network that tools/appearance trains. The similarity is
    linear in each embedding, so the similarity to a tracklet's mean is the mean similarity.

    Returns
    -------
    (771,) array
        To be compared by `appearance_similarity`, and not by cosine.
    """
    blocks = [_embed_texture(face)]

    skin_colours = _sample_colours(face, _SKIN_POINTS, face.head_region.angle)
    skin = np.median(skin_colours, axis=0) if len(skin_colours) else np.zeros(3)
    # The shoulders do not follow a tilt of the head, but do follow a picture that lies on its side.
    quarter_turns = round(face.head_region.angle / (np.pi / 2))
    blocks += _embed_colours(face, _HAIR_POINTS, face.head_region.angle, skin)
    blocks += _embed_colours(face, _CLOTHES_POINTS, quarter_turns * np.pi / 2, skin)

    yaw, pitch, _ = face.pose
    brightness, _, _ = skin
    size = min(face.head_size, _SHARP_SIZE_PX)
    conditions = np.array([[abs(yaw), pitch, np.log(size), brightness]]) / _CONDITION_BANDWIDTHS
    expression = au_intensities(landmark_offsets(face.mesh[None])) / _EXPRESSION_BANDWIDTH
    clarity = np.exp(-(yaw**2 + pitch**2) / _CLARITY_FALLOFF_DEG**2) * size / _SHARP_SIZE_PX
    blocks += [_kernel_mean(conditions), _kernel_mean(expression), np.array([clarity])]
    return np.concatenate(blocks, dtype=np.float32)


def appearance_similarity(first: Array, second: Array) -> Array:
    """Compare (m, 771) embeddings with (n, 771) others, giving (m, n) weighted inner products."""
    return (first * _WEIGHTS) @ second.T


def _embed_texture(face: FaceObservation) -> Array:
    """Run the network on the face's unwrapped texture, giving a (512,) unit vector."""
    crop_to_frame = face.head_region.matrix(HEAD_CROP_SIZE)
    linear, translation = crop_to_frame[:, :2], crop_to_frame[:, 2]
    points_in_crop = (face.points[:, :2] - translation) @ np.linalg.inv(linear).T
    yaw, _, _ = face.pose
    texture = blend_halves(unwrap_halves(face.head_crop, points_in_crop), yaw)
    return l2_normalise(perception_graph("appearance.onnx")(texture[None])[0])


def _embed_colours(face: FaceObservation, grid: Array, angle: float, skin: Array) -> list[Array]:
    """Give two blocks for hair or clothes: their colours, and the share of `grid` in the frame."""
    colours = (_sample_colours(face, grid, angle) - _ILLUMINANT_SHARE * skin) / _COLOUR_BANDWIDTHS
    in_view = len(colours) / len(grid)
    return [in_view * _kernel_mean(colours), np.array([in_view])]


def _sample_colours(face: FaceObservation, grid: Array, angle: float) -> Array:
    """Sample (n, 3) opponent colours at the points of `grid` that lie within the frame.

    The grid is centred on the head, scaled to it, and rotated clockwise by `angle` radians.
    """
    centre = face.head_region.x + 1j * face.head_region.y
    pixels = centre + grid * face.head_size * np.exp(1j * angle)
    x, y = pixels.real, pixels.imag
    height, width = face.frame_rgb.shape[:2]
    inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
    return opponent_colours(face.frame_rgb[y[inside].astype(int), x[inside].astype(int), :3])


def _kernel_mean(points: Array) -> Array:
    """Compute the normalised kernel mean embedding of (n, dimensions) points.

    The inner product of two sets' embeddings approximates their normalised mean Gaussian kernel
    (random Fourier features; Rahimi and Recht, 2007).
    """
    phases = points @ _random_frequencies(points.shape[1])
    return l2_normalise(np.concatenate([np.cos(phases).sum(axis=0), np.sin(phases).sum(axis=0)]))


@cache
def _random_frequencies(dimensions: int) -> Array:
    # RandomState, unlike default_rng, gives the same numbers in every release of NumPy.
    return np.random.RandomState(0).normal(size=(dimensions, _KERNEL_WIDTH // 2))
