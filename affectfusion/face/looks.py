"""How a face looks, to tell apart the few people of one recording. It is no face recognition:
another day's light may give another look. tools/fit_looks.py makes the stored arrays."""

from collections.abc import Mapping
from functools import cache

import numpy as np

from affectfusion.core.arrays import Array, unit
from affectfusion.core.shipped import PERCEPTION
from affectfusion.face.alignment import crop_region
from affectfusion.face.average import MIRROR
from affectfusion.face.regions import cut_out
from affectfusion.face.sighting import Sighting
from affectfusion.media.pixels import sampled

_SIZE = 64
# From the logarithms of red, green and blue to lightness and two tints, each in its usual range.
_OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [1, -1, 0], [0.5, 0.5, -1]]).T / [0.25, 0.06, 0.06]
_COLOURLESS = 0.12
_ONE_SIDE_DEGREES = 20


def look(face: Sighting) -> Array:
    """A unit vector that changes little with expression, pose, size and mirroring."""
    stored = _stored()
    found = texture(face, stored["corners"], stored["shares"])
    light = unit((found[:, 0] - stored["light_mean"]) @ stored["light_axes"])
    tints = found[:, 1:].ravel()
    colour = unit((tints - stored["colour_mean"]) @ stored["colour_axes"])
    return unit(np.concatenate([light, colour * (tints.std() > _COLOURLESS)]))


def texture(face: Sighting, corners: Array, shares: Array) -> Array:
    """Lightness and tints against the skin's own, (places, 3), with the face's halves averaged.

    A place lies between three `corners` of the mesh's left half, by its `shares`.
    """
    region = crop_region(face.points)
    region = region._replace(side=1.3 * region.side)
    picture, matrix = cut_out(face.frame_rgb, region, _SIZE), region.matrix(_SIZE)
    points = (face.points[:, :2] - matrix[:, 2]) @ np.linalg.inv(matrix[:, :2]).T - 0.5
    x, y = (points[np.stack([corners, MIRROR[corners]])] * shares[..., None]).sum(axis=2).T
    left = np.clip(0.5 + face.pose[0] / (2 * _ONE_SIDE_DEGREES), 0, 1)
    found = np.array([left, 1 - left]) @ np.log(sampled(picture, x, y) + 12.0) @ _OPPONENTS
    return np.tanh(found - np.median(found, axis=0))


@cache
def _stored() -> Mapping[str, Array]:
    stored = dict(np.load(PERCEPTION / "looks.npz"))
    return {name: v if name == "corners" else v.astype(np.float32) for name, v in stored.items()}
